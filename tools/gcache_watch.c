// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cache/ram.h"
#include "ops/activate.h"
#include "ops/retire.h"
#include "ops/warm_socket.h"
#include "registry/records.h"
#include "registry/seen.h"

#define FIRST_RETRY_SECONDS 1
#define LAST_RETRY_SECONDS 300
#define POLL_SECONDS 1
#define NOTE_SECONDS 2

static const struct option options[] = {
	{ "kernel-log", no_argument, NULL, 'k' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_watch [OPTION]... NAME\n"
		"Runs until the cache NAME is removed. If its SSD fails with nothing dirty,\n"
		"records that on this host, and lets writes go on to the origin. Notes how\n"
		"far the cache has got, so that this host knows an old copy of it.\n\n"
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

static bool same_state(const struct gc_status *a, const struct gc_status *b)
{
	return !memcmp(a->uuid, b->uuid, GC_UUID_SIZE) && a->stat[GC_EPOCH] == b->stat[GC_EPOCH] &&
	       a->stat[GC_LOG_SEQUENCE] == b->stat[GC_LOG_SEQUENCE];
}

/* A note on the volume itself would change the state again, and go back with any old copy. */
static void keep_notes(struct volume *volume)
{
	struct gc_status noted = {};

	do {
		warm_socket_ensure();
		if (!volume->info.suspended && !same_state(&volume->status, &noted) &&
		    (records_lie_on(volume->info.number) || !seen_note_volume(volume)))
			noted = volume->status;
		cli_sleep(NOTE_SECONDS);
	} while (!cli_interrupted() && look_again(volume));
}

/* A note can wait for ever on the SSD or on /etc, so it has a process of its own. */
static void start_noting(struct volume *volume)
{
	pid_t parent = getpid(), child;

	signal(SIGCHLD, SIG_IGN);
	child = fork();
	if (child < 0)
		cli_warn("cannot start a process: %m; an old copy of %s may go unnoticed",
			 volume->info.name);
	if (child)
		return;
	cli_catch_interrupts();
	prctl(PR_SET_NAME, "gcache_note");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() == parent)
		keep_notes(volume);
	_exit(EXIT_SUCCESS);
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
	start_noting(volume);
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
