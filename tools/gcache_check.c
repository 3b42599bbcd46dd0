// SPDX-License-Identifier: GPL-2.0
#include "check/check.h"
#include "registry/records.h"
#include "registry/seen.h"

static int json, repair, list_dirty, drain, salvage, metadata_only;
static int accept_changed_origin, accept_new_identity, accept_old_copy;

static const struct option options[] = {
	{ "json", no_argument, &json, 1 },
	{ "repair", no_argument, &repair, 1 },
	{ "metadata-only", no_argument, &metadata_only, 1 },
	{ "list-dirty", no_argument, &list_dirty, 1 },
	{ "drain", no_argument, &drain, 1 },
	{ "salvage", no_argument, &salvage, 1 },
	{ "origin", required_argument, NULL, 'o' },
	{ "accept-changed-origin", no_argument, &accept_changed_origin, 1 },
	{ "accept-new-identity", no_argument, &accept_new_identity, 1 },
	{ "accept-old-copy", no_argument, &accept_old_copy, 1 },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_check [OPTION]... SSD\n"
		"Verifies the metadata and data of a cache that is not loaded, on a device or in an\n"
		"image file. Needs no module, and writes only with --repair or --drain.\n\n"
		"      --json\n"
		"      --repair          restore metadata from its mirror\n"
		"      --metadata-only   do not read the cached data\n"
		"      --list-dirty      list the ranges that the origin lacks\n"
		"      --drain           write dirty data to the origin\n"
		"      --salvage         go by what is left of a log that is damaged in both mirrors\n"
		"      --origin DEVICE   the origin or an image of it, where it cannot be found\n"
		"      --accept-changed-origin\n"
		"                        drain even to an origin that was changed bare\n"
		"      --accept-new-identity\n"
		"                        drain to DEVICE though it is only a copy of the origin\n"
		"      --accept-old-copy\n"
		"                        drain though this host has seen a newer state of the cache\n"
		"  -v, --verbose\n",
	.short_options = "v",
	.options = options,
	.usage_exit = CHECK_USAGE,
	.failure_exit = CHECK_FAILED,
};

/* A worn-out SSD turns read-only, and that is when a drain is needed most. */
static int open_ssd(struct device *ssd, bool *writable)
{
	*writable = (repair || drain) &&
		    !device_open(ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE | DEVICE_QUIET);
	if (*writable)
		return 0;
	return device_open(ssd, DEVICE_EXCLUSIVE | (repair && !drain ? DEVICE_WRITE : 0));
}

static enum check_result refuse(const struct examination *examination)
{
	const char *text = gc_error_text(examination->err);

	switch (examination->err) {
	case GC_SUPER_DAMAGED:
	case GC_LOG_DAMAGED:
	case GC_LOG_INCONSISTENT:
		cli_error(
			"%s: %.*s, which cannot be repaired.\nKeep an image of it. %s",
			examination->ssd.path, (int)strcspn(text, ";"), text,
			examination->err == GC_SUPER_DAMAGED ?
				"'gcache_destroy --discard-dirty-data' gives the cache up; then run fsck." :
				"'gcache_check --salvage' shows what can be saved, and with --drain saves it.");
		return CHECK_DAMAGED;
	default:
		ssd_explain(&examination->ssd, &examination->report.super, examination->err);
		return examination->err == GC_SSD_TOO_SMALL ? CHECK_DAMAGED : CHECK_FAILED;
	}
}

static enum check_result repair_metadata(struct examination *examination)
{
	u64 damage = examination_damage(examination);

	if (!damage)
		return CHECK_SOUND;
	examination->err = gc_repair(examination->cache);
	if (examination->err || examination_open(examination))
		return refuse(examination);
	examination->repaired += damage - min_t(u64, damage, examination_damage(examination));
	return CHECK_SOUND;
}

static int consult_records(struct examination *examination)
{
	const struct gc_super *super = &examination->report.super;
	struct origin_record record;

	examination->old_copy = seen_is_old_copy(&examination->ssd, super);
	if (records_find(super->uuid, &record) < 0)
		return drain && !accept_changed_origin ? -1 : 0;
	examination->retired = record.flags & ORIGIN_RETIRED ?
				       records_is_stale(super) :
				       record.flags & (ORIGIN_RELEASED | ORIGIN_DETACHED);
	return 0;
}

static enum check_result check(struct examination *examination, struct rescue *rescue,
			       const char *path)
{
	enum check_result result = CHECK_SOUND;
	bool writable;

	if (device_find(&examination->ssd, path) || open_ssd(&examination->ssd, &writable))
		return CHECK_FAILED;
	if (examination_open(examination) &&
	    (!salvage || !examination_can_salvage(examination) || examination_salvage(examination)))
		return refuse(examination);
	if (consult_records(examination))
		return CHECK_FAILED;
	if (drain)
		result = rescue_drain(examination, rescue, writable);
	if (repair && writable && examination->cache && !(result & ~CHECK_DAMAGED))
		result |= repair_metadata(examination);
	/* A drain verifies what it needs, and spares a dying SSD the rest. */
	if (!drain && !metadata_only && examination->cache &&
	    examination->status.stat[GC_CHECKSUMS])
		verify_all(examination);
	if (examination->repaired)
		result |= CHECK_REPAIRED;
	if (examination->salvaged || examination_damage(examination) ||
	    examination->status.stat[GC_LOST_BYTES] || examination->bad_clean_bytes ||
	    (!drain && examination->report.missing_checksums))
		result |= CHECK_DAMAGED;
	return result;
}

int main(int argc, char **argv)
{
	static struct examination examination = { .origin.fd = -1 };
	struct rescue rescue = {};
	enum check_result result;
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0) {
		cli_verbose |= option == 'v';
		if (option == 'o')
			rescue.lookup.path = optarg;
	}
	cli_expect_operands(argc, argv, 1, 1, "SSD");
	if (!drain && (rescue.lookup.path || accept_changed_origin))
		cli_usage_error("--origin and --accept-changed-origin go only with --drain");
	if (!drain && accept_old_copy)
		cli_usage_error("--accept-old-copy goes only with --drain");
	if (accept_new_identity && !rescue.lookup.path)
		cli_usage_error("--accept-new-identity needs --origin");
	rescue.accept_changed_origin = accept_changed_origin;
	rescue.accept_old_copy = accept_old_copy;
	rescue.lookup.accept_other_identity = accept_new_identity;

	result = check(&examination, &rescue, argv[optind]);
	TEXT_COPY(examination.ssd.path, argv[optind]);
	(json ? findings_print_json : findings_print)(&examination, result, list_dirty);
	examination_close(&examination);
	records_announce();
	return (int)result | cli_finish(0);
}
