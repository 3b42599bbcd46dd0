// SPDX-License-Identifier: GPL-2.0
/* Lets an origin go on without a cache that cannot be loaded. */
#include "blockdev/origin_lock.h"
#include "registry/discovery.h"
#include "registry/intent.h"

#define ERASING "erasing"

enum {
	OPTION_DISCARD = 256,
	OPTION_FORGET
};

static struct cli cli = {
	.help = "Usage: gcache_release [--discard-dirty-data] [--forget] NAME\n"
		"Retires a cache that cannot be loaded, and makes /dev/mapper/NAME of its origin\n"
		"alone, now and at later boots.\n\n"
		"      --discard-dirty-data  go on although the SSD may hold data that the origin lacks\n"
		"      --forget              make no /dev/mapper/NAME, and treat the origin as an\n"
		"                            ordinary device from now on\n",
	.options =
		(const struct option[]){
			{ "discard-dirty-data", no_argument, NULL, OPTION_DISCARD },
			{ "forget", no_argument, NULL, OPTION_FORGET },
			{},
		},
};

struct release {
	const char *name;
	bool discard, forget;
	struct discovery discovery;
};

static int find_cache(struct release *release)
{
	struct discovery *discovery = &release->discovery;
	const char *name = release->name;
	struct volume volume;

	if (!discovery_run(name, discovery) || !discovery->listed)
		return cli_fail("%s has no cache named '%s'; 'gcache_assemble --list' shows those "
				"that it has",
				origins_path(), name);
	if (!volume_query(name, &volume) || volume_find_uuid(discovery->record.uuid, &volume))
		return cli_fail("%s is in use; unmount it and run 'gcache_remove %s' first",
				volume.info.name, volume.info.name);
	if (release->forget)
		return 0;
	if (discovery->twin_count)
		return discovery_refuse_twins(discovery);
	if (!discovery->origin)
		return cli_fail("the origin of %s, %s, is not here; assemble or connect it first",
				name, discovery_origin_text(discovery).text);
	return 0;
}

/* The volume is made after the retirement, when it is too late to refuse. */
static int check_volume_possible(const struct release *release)
{
	struct device origin;
	int result;

	device_from_number(&origin, release->discovery.origin);
	result = volume_check_name_free(release->name) ?: device_open(&origin, DEVICE_EXCLUSIVE);
	device_close(&origin);
	return result;
}

static int refuse_dirty(const struct release *release)
{
	const struct discovery *discovery = &release->discovery;

	if (discovery->ssd_is_old)
		return cli_fail(
			"%s is only an old copy of %s; the newest may hold dirty data that the origin lacks.\n"
			"If that is gone for good, add --discard-dirty-data.",
			discovery->ssd.path, release->name);
	if (discovery->other_ssd)
		return discovery_refuse_twins(discovery);
	if (discovery->has_ssd)
		return cli_fail("%s may hold dirty data that the origin lacks.\n"
				"Write that back with 'gcache_check --drain %s', or throw it away "
				"with --discard-dirty-data.",
				discovery->ssd.path, discovery->ssd.path);
	return cli_fail("the SSD of %s is missing, and may hold dirty data that the origin lacks.\n"
			"If it is dead for good, add --discard-dirty-data.",
			release->name);
}

static int erase_ssds(const struct release *release)
{
	struct device_list copies = discovery_list_copies(release->discovery.super.uuid);
	int result = 0;

	intent_begin("release", release->name, ERASING);
	for (size_t i = 0; i < copies.count; i++) {
		struct gc_super super;
		struct device ssd;

		/* It may be a second path to one that is erased by now. */
		if (!discovery_read_super(copies.devices[i], &super))
			continue;
		device_from_number(&ssd, copies.devices[i]);
		result |= device_open(&ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE) ?: ssd_erase(&ssd);
		device_close(&ssd);
	}
	free(copies.devices);
	return result;
}

/*
 * Makes sure that what the SSD holds is never used again. In the initramfs no record lasts:
 * gcache_assemble makes one when the system is up, and an SSD that is here is erased now.
 */
static int keep_ssd_out(struct release *release)
{
	struct discovery *discovery = &release->discovery;

	if (records_in_initramfs())
		return discovery->has_ssd && erase_ssds(release) && !release->discard ? -1 : 0;
	if (!release->forget)
		return records_retire(discovery->record.uuid, UINT64_MAX, NULL);
	discovery->record.flags |= ORIGIN_RETIRED | ORIGIN_RELEASED;
	origins_set(&discovery->record, "epoch", "");
	return records_put(&discovery->record);
}

static void report_loss(const struct release *release)
{
	const struct discovery *discovery = &release->discovery;
	struct device_path volume = sysfs_path(discovery->origin);

	if (!release->forget)
		snprintf(volume.text, sizeof(volume.text), "/dev/mapper/%s", release->name);
	cli_warn("whatever had not been written back is lost: any part of any file or directory\n"
		 "that was changed since the cache last had no dirty data, fsync or not.\n"
		 "Run 'fsck -f %s' (or xfs_repair) before you mount it, and compare\n"
		 "those files with your backups.",
		 discovery->origin ? volume.text : "ORIGIN");
}

/* Whether a run that was killed has done all but end. */
static bool is_done(const struct release *release)
{
	struct origins origins;
	struct volume volume;
	bool listed;

	if (!release->forget)
		return !volume_query(release->name, &volume) && volume.detached;
	listed = origins_read(&origins) || origins.bad_lines ||
		 origins_by_name(&origins, release->name);
	origins_close(&origins);
	return !listed;
}

static int release_cache(struct release *release)
{
	struct discovery *discovery = &release->discovery;
	char step[INTENT_DETAIL_SIZE];
	bool dirty, erased;

	volume_lock_all();
	if (intent_is_pending("release", release->name, step) && is_done(release))
		return 0;
	if (find_cache(release))
		return -1;
	if (release->forget && records_in_initramfs())
		return cli_fail("--forget would not outlast the initramfs; run it once booted");
	/* An SSD that a killed run has erased is not missing. */
	erased = records_in_initramfs() && !discovery->has_ssd && !strcmp(step, ERASING);
	dirty = discovery_may_be_dirty(discovery) && (release->discard || !erased);
	if (dirty && !release->discard)
		return refuse_dirty(release);
	origin_lock_preempt(discovery->origin);
	if (!release->forget && check_volume_possible(release))
		return -1;
	if (!*step)
		intent_begin("release", release->name, "recording");
	if (keep_ssd_out(release) || (!release->forget && discovery_create_bare(discovery)))
		return -1;
	if (dirty)
		report_loss(release);
	return 0;
}

int main(int argc, char **argv)
{
	struct release release = {};
	int option, result;

	while ((option = cli_next_option(&cli, argc, argv)) != -1) {
		release.discard |= option == OPTION_DISCARD;
		release.forget |= option == OPTION_FORGET;
	}
	cli_expect_operands(argc, argv, 1, 1, "NAME");
	release.name = argv[optind];
	result = cli_require_root() ?: release_cache(&release);
	records_announce();
	intent_end("release", release.name);
	return cli_finish(result);
}
