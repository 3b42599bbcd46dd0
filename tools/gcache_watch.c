// SPDX-License-Identifier: GPL-2.0
#include "activate.h"
#include "ram.h"
#include "retire.h"

#define FIRST_RETRY_SECONDS 1
#define LAST_RETRY_SECONDS 300
#define POLL_SECONDS 1

static const struct option options[] = {
	{ "kernel-log", no_argument, NULL, 'k' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_watch [OPTION]... NAME\n"
		"Runs until the cache NAME is removed. If its SSD fails with nothing dirty,\n"
		"records that on this host, and lets writes go on to the origin.\n\n"
		"      --kernel-log      write messages to the kernel log\n",
	.options = options,
};

struct watch {
	struct volume volume;
	double retry_at, retry_interval;
};

/* A failed SSD is polled: its last dirty data may yet be overwritten, or /etc become writable. */
static void handle_failure(struct watch *watch)
{
	struct volume *volume = &watch->volume;

	if (cli_seconds() >= watch->retry_at && !volume->info.suspended) {
		if (!retire_volume(volume, false)) {
			cli_warn("the SSD of %s has failed with nothing dirty; going on without it",
				 volume->info.name);
			return;
		}
		watch->retry_at = cli_seconds() + watch->retry_interval;
		if (watch->retry_interval * 2 <= LAST_RETRY_SECONDS)
			watch->retry_interval *= 2;
	}
	cli_sleep(POLL_SECONDS);
}

/* Follows the device through a rename. False once it is gone. */
static bool look_again(struct volume *volume)
{
	struct mapper_info old = volume->info;
	char name[sizeof(old.name) + 2];
	int error;

	if (!sysfs_read(old.number, "dm/name", name, sizeof(name)))
		return false;
	error = volume_query(name, volume);
	if (error && error != -ENXIO && error != -EMEDIUMTYPE) {
		cli_sleep(POLL_SECONDS);
		return true;
	}
	return !error && !strcmp(volume->info.uuid, old.uuid);
}

int main(int argc, char **argv)
{
	struct watch watch = { .retry_interval = FIRST_RETRY_SECONDS };
	struct volume *volume = &watch.volume;

	while (cli_next_option(&cli, argc, argv) >= 0)
		cli_use_kernel_log();
	cli_expect_operands(argc, argv, 1, 1, "NAME");
	if (volume_get(argv[optind], volume))
		return EXIT_FAILURE;
	/* Writes to the volume wait for this process, so it must not wait for them. */
	ram_lock();
	activate_mark_watched(volume->info.number);
	do {
		if (volume->status.state == GC_STATE_SSD_FAILED) {
			handle_failure(&watch);
			continue;
		}
		watch.retry_at = 0;
		watch.retry_interval = FIRST_RETRY_SECONDS;
		if (mapper_wait(volume->info.name, volume->info.event))
			cli_sleep(POLL_SECONDS);
	} while (look_again(volume));
	return EXIT_SUCCESS;
}
