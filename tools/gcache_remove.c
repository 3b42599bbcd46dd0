// SPDX-License-Identifier: GPL-2.0
#include "drain.h"
#include "holder.h"

static const struct option options[] = {
	{ "drain", no_argument, NULL, 'D' },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_remove [OPTION]... NAME\n"
		"Stops the cache NAME. The SSD keeps its data, dirty data too, for gcache_load.\n\n"
		"      --drain           first write all dirty data to the origin\n"
		"  -v, --verbose\n",
	.short_options = "v",
	.options = options,
};

static int refuse_busy(const struct volume *volume)
{
	struct holder holder;

	holder_find(volume->info.number, &holder);
	return cli_fail("%s is in use: %s", volume->info.name, holder.text);
}

/* Holding the volume keeps a mount from making new dirty data behind the drain. */
static int drain_unused(struct volume *volume)
{
	struct device device;
	int result;

	device_from_number(&device, volume->info.number);
	if (volume_require_cache(volume) || device_open(&device, DEVICE_EXCLUSIVE))
		return -1;
	result = drain_volume(volume);
	device_close(&device);
	if (!result && volume->status.figure[GC_DIRTY_BYTES])
		return refuse_busy(volume);
	return result;
}

static int remove_volume(const char *name, bool drain)
{
	struct holder holder;
	struct volume volume;
	int error;

	if (volume_get(name, &volume))
		return -1;
	if (volume.info.open_count && holder_find(volume.info.number, &holder))
		return refuse_busy(&volume);
	if (drain && !volume.detached && drain_unused(&volume))
		return -1;
	volume_lock_all();
	error = mapper_remove(volume.info.name);
	if (error == -EBUSY)
		return refuse_busy(&volume);
	if (error)
		return cli_fail("cannot remove %s: %s", volume.info.name, strerror(-error));
	if (volume.status.figure[GC_DIRTY_BYTES] && volume.status.state != GC_STATE_RETIRED)
		cli_note("%s of dirty data stays on %s; do not use %s without it",
			 text_size(volume.status.figure[GC_DIRTY_BYTES]).text,
			 sysfs_path(volume.ssd).text, sysfs_path(volume.origin).text);
	return 0;
}

int main(int argc, char **argv)
{
	bool drain = false;
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0) {
		drain |= option == 'D';
		cli_verbose |= option == 'v';
	}
	cli_expect_operands(argc, argv, 1, 1, "NAME");
	return cli_finish(remove_volume(argv[optind], drain));
}
