// SPDX-License-Identifier: GPL-2.0
#include "blockdev/holder.h"
#include "ops/drain.h"
#include "registry/intent.h"
#include "registry/seen.h"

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
	if (!result && volume->status.stat[GC_DIRTY_BYTES])
		return refuse_busy(volume);
	return result;
}

/* What the rest of a removal needs to know, as text for a run that has to finish it. */
struct removal {
	char name[128], ssd[32], uuid[40];
};

/* The stop has committed once more. */
static void note_last_state(const struct removal *removal)
{
	u8 uuid[GC_UUID_SIZE];
	struct device ssd;
	dev_t number;

	if (!sysfs_parse_device(removal->ssd, &number) || !text_parse_uuid(removal->uuid, uuid))
		return;
	device_from_number(&ssd, number);
	if (!device_open(&ssd, DEVICE_QUIET))
		seen_note_ssd(&ssd, uuid);
	device_close(&ssd);
}

static int stop(const char *operand, const struct volume *volume)
{
	struct removal removal = { .ssd = "-" };
	char detail[INTENT_DETAIL_SIZE];
	int error;

	TEXT_COPY(removal.uuid, text_uuid(volume->status.uuid).text);
	if (!volume->detached && volume->status.state == GC_STATE_OK)
		snprintf(removal.ssd, sizeof(removal.ssd), "%u:%u", major(volume->ssd),
			 minor(volume->ssd));
	snprintf(detail, sizeof(detail), "%s %s %s", removal.ssd, removal.uuid, volume->info.name);
	/* An SSD that has failed, or fails in the stop, keeps superblocks that are far behind. */
	seen_note_volume(volume);
	volume_lock_all();
	intent_begin("remove", operand, detail);
	error = mapper_remove(volume->info.name);
	if (!error) {
		note_last_state(&removal);
		return 0;
	}
	intent_end("remove", operand);
	if (error == -EBUSY)
		return refuse_busy(volume);
	return cli_fail("cannot remove %s: %s", volume->info.name, strerror(-error));
}

static bool finish_killed_run(const char *operand)
{
	char detail[INTENT_DETAIL_SIZE];
	struct removal removal = {};
	struct mapper_info info;

	if (!intent_is_pending("remove", operand, detail))
		return false;
	sscanf(detail, "%31s %39s %127[^\n]", removal.ssd, removal.uuid, removal.name);
	if (mapper_status(removal.name, &info, NULL, NULL) != -ENXIO)
		return false;
	volume_lock_all();
	note_last_state(&removal);
	intent_end("remove", operand);
	return true;
}

static int remove_volume(const char *name, bool drain)
{
	struct holder holder;
	struct volume volume;

	if (volume_clear_half_made(name) || finish_killed_run(name))
		return 0;
	if (volume_get(name, &volume))
		return -1;
	if (volume.info.open_count && holder_find(volume.info.number, &holder))
		return refuse_busy(&volume);
	if ((drain && !volume.detached && drain_unused(&volume)) || stop(name, &volume))
		return -1;
	if (volume.status.stat[GC_DIRTY_BYTES] && volume.status.state != GC_STATE_RETIRED)
		cli_note("%s of dirty data stays on %s; do not use %s without it",
			 text_size(volume.status.stat[GC_DIRTY_BYTES]).text,
			 sysfs_path(volume.ssd).text, sysfs_path(volume.origin).text);
	intent_end("remove", name);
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
