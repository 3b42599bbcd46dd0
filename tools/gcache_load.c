// SPDX-License-Identifier: GPL-2.0
#include "blockdev/module.h"
#include "blockdev/origin_lock.h"
#include "blockdev/topology.h"
#include "cache/ram.h"
#include "ops/activate.h"
#include "ops/conflicts.h"
#include "registry/discovery.h"
#include "registry/intent.h"
#include "registry/origin_lookup.h"
#include "registry/planned.h"
#include "registry/records.h"
#include "registry/seen.h"
#include "registry/ssd_content.h"

static struct loading {
	const char *name, *dataset_version;
	int accept_changed_origin, accept_new_identity, if_needed, no_watch;
	struct origin_lookup lookup;
	struct device ssd, origin;
	struct gc_super super;
	bool listed;
	struct origin_record record;
} request;

enum {
	OPTION_ORIGIN = 256,
	OPTION_DATASET_VERSION
};

static const struct option options[] = {
	{ "origin", required_argument, NULL, OPTION_ORIGIN },
	{ "accept-changed-origin", no_argument, &request.accept_changed_origin, 1 },
	{ "accept-new-identity", no_argument, &request.accept_new_identity, 1 },
	{ "dataset-version", required_argument, NULL, OPTION_DATASET_VERSION },
	{ "if-needed", no_argument, &request.if_needed, 1 },
	{ "no-watch", no_argument, &request.no_watch, 1 },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_load [OPTION]... SSD [NAME]\n"
		"Loads the cache on SSD as /dev/mapper/NAME, and finds its origin by identity.\n\n"
		"      --origin DEVICE   the origin, where it cannot be found\n"
		"      --accept-changed-origin\n"
		"                        lay dirty data over an origin that was changed bare\n"
		"      --accept-new-identity\n"
		"                        DEVICE is a copy of the origin, and takes its place\n"
		"      --dataset-version TEXT\n"
		"                        start empty if the cache holds another version\n"
		"      --if-needed       succeed if the cache is loaded already\n"
		"      --no-watch        do not start gcache_watch\n"
		"  -v, --verbose\n",
	.short_options = "v",
	.options = options,
};

static int check_record(struct loading *loading)
{
	const struct origin_record *record = &loading->record;
	const char *ssd = loading->ssd.path;
	int found = records_find(loading->super.uuid, &loading->record);

	if (found < 0)
		return -1;
	loading->listed = found;
	if (planned_is_waiting(record))
		return cli_fail(
			"the cache on %s is made at the next boot; reboot, or call it off with 'gcache_destroy %s'",
			ssd, ssd);
	if (record->flags & ORIGIN_RETIRED && !records_is_stale(&loading->super))
		return cli_fail(
			"the cache on %s is retired, but has been started since, and may hold dirty data.\n"
			"Write that back with 'gcache_check --drain %s', or give it up with gcache_destroy.",
			ssd, ssd);
	if (record->flags & (ORIGIN_RELEASED | ORIGIN_DETACHED))
		return cli_fail("the cache on %s is out of date: its origin was %s, as %s says.\n"
				"Erase it with gcache_destroy, or use the SSD anew with --wipe.",
				ssd, record->flags & ORIGIN_RELEASED ? "released" : "detached",
				origins_path());
	/* A retired cache starts empty, so any copy of it will do. */
	if (record->flags & ORIGIN_RETIRED)
		return 0;
	if (seen_is_old_copy(&loading->ssd, &loading->super))
		return seen_refuse(&loading->ssd, &loading->super);
	return discovery_check_newest(&loading->ssd, &loading->super);
}

static int choose_name(struct loading *loading)
{
	struct volume volume;

	if (!loading->name)
		loading->name = loading->listed ? loading->record.name : loading->super.name;
	if (text_name_problem(loading->name))
		return cli_fail("the name on the SSD is invalid; give a NAME after the SSD");
	if (loading->record.flags & ORIGIN_RETIRED && !volume_query(loading->name, &volume) &&
	    records_match(&loading->record, volume.origin))
		return cli_fail(
			"%s is running without this SSD; 'gcache_ctl %s attach %s' puts it back",
			loading->name, loading->name, loading->ssd.path);
	return volume_check_name_free(loading->name);
}

/* Refuses what the kernel would, where something is written before it is asked. */
static int precheck(struct loading *loading)
{
	enum gc_error err = ssd_try_origin(&loading->ssd, &loading->origin);
	struct ssd_content content;

	if (err == GC_ORIGIN_TOO_SMALL || err == GC_ORIGIN_UNREADABLE)
		return cli_fail("%s: %s", loading->origin.path, gc_error_text(err));
	if (err != GC_ORIGIN_CHANGED)
		return err ? ssd_explain(&loading->ssd, &loading->super, err) : 0;
	if (loading->accept_changed_origin)
		return 0;
	if (loading->lookup.identity_differs)
		return cli_fail(
			"%s does not begin as the origin did, so it is no exact copy.\n"
			"If it is the right volume all the same, add --accept-changed-origin.",
			loading->origin.path);
	if (ssd_content_read(&loading->ssd, &content))
		return -1;
	return content.signature.may_be_dirty ? ssd_explain(&loading->ssd, &loading->super, err) :
						0;
}

static int adopt_origin(struct loading *loading)
{
	if (device_open(&loading->ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE))
		return -1;
	return ssd_change_origin(&loading->ssd, &loading->super, &loading->origin);
}

/* The host's record can ask for a version too, so that a node that was off catches up at boot. */
static bool must_start_afresh(const struct loading *loading, char *version)
{
	struct origin_label label = ssd_origin_label(&loading->super);

	if (loading->dataset_version)
		text_copy(version, ORIGIN_TEXT_SIZE, loading->dataset_version);
	else if (!origins_get(&loading->record, "version", version) ||
		 !(loading->super.flags & GC_SUPER_READ_ONLY_ORIGIN))
		text_copy(version, ORIGIN_TEXT_SIZE, label.dataset_version);
	return loading->record.flags & ORIGIN_RETIRED || strcmp(version, label.dataset_version);
}

static const char *listed_name(const struct loading *loading)
{
	return loading->listed ? loading->record.name : loading->name;
}

/* A run that ends between the two writes leaves an empty cache that the next one records. */
static int start_afresh(struct loading *loading, const char *version)
{
	bool retired = loading->record.flags & ORIGIN_RETIRED;
	struct gc_super *super = &loading->super, unborn = {};
	u8 old[GC_UUID_SIZE];

	if (records_check_replaceable(&unborn, listed_name(loading), &loading->origin) ||
	    device_open(&loading->ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE))
		return -1;
	cli_note("%s, so the cache on %s starts empty",
		 retired ? "the origin went on without the SSD" : "the data set has a new version",
		 loading->ssd.path);
	memcpy(old, super->uuid, GC_UUID_SIZE);
	if (loading->listed)
		TEXT_COPY(super->name, loading->record.name);
	ssd_set_origin(super, &loading->origin, version);
	if (ssd_renew(&loading->ssd, super))
		return -1;
	return records_enter(super, listed_name(loading), &loading->ssd, &loading->origin,
			     retired ? NULL : old);
}

static int record(const struct loading *loading)
{
	return records_enter(&loading->super, loading->name, &loading->ssd, &loading->origin, NULL);
}

static int open_devices(struct loading *loading)
{
	struct device *ssd = &loading->ssd, *origin = &loading->origin;

	if (device_open(ssd, DEVICE_EXCLUSIVE) || ram_check(&loading->super.layout) ||
	    origin_lookup_find(&loading->lookup, ssd, &loading->super, origin) ||
	    device_require_block(origin))
		return -1;
	origin_lock_preempt(origin->number);
	if (device_open(origin, DEVICE_EXCLUSIVE))
		return -1;
	loading->lookup.absent = !origin->sectors;
	if (!origin->sectors)
		return cli_fail("the origin %s is empty; start or connect it first", origin->path);
	return 0;
}

/* For a cache that is new to this host or to its origin. */
static int check_newcomer(struct loading *loading, bool afresh)
{
	const struct device *origin = &loading->origin;
	bool moves = loading->lookup.identity_differs;

	if (conflicts_check_loaded(origin) ||
	    conflicts_check_others(loading->super.uuid, loading->name, &loading->ssd, origin))
		return -1;
	if (!moves && (afresh || !conflicts_exist(loading->name, origin)))
		return 0;
	return precheck(loading) ?:
		       records_check_replaceable(&loading->super, listed_name(loading), origin);
}

static int prepare(struct loading *loading)
{
	char version[ORIGIN_TEXT_SIZE];
	bool afresh;

	if (loading->dataset_version && !(loading->super.flags & GC_SUPER_READ_ONLY_ORIGIN))
		return cli_fail("--dataset-version is only for a cache of a read-only origin");
	if (check_record(loading) || choose_name(loading) || open_devices(loading))
		return -1;
	afresh = must_start_afresh(loading, version);
	if (((!loading->listed || loading->lookup.identity_differs) &&
	     check_newcomer(loading, afresh)) ||
	    module_require())
		return -1;
	if (afresh)
		return start_afresh(loading, version);
	if (loading->lookup.identity_differs && adopt_origin(loading))
		return -1;
	return loading->listed ? 0 : record(loading);
}

/* All that follows the kernel's part. */
static int finish(struct loading *loading)
{
	struct volume volume;

	/* Only now is it certain that a record which was there should follow this origin. */
	if (loading->listed)
		record(loading);
	if (volume_get(loading->name, &volume))
		return -1;
	seen_note_volume(&volume);
	records_announce();
	if (!loading->no_watch)
		activate_watcher(loading->name);
	printf("Loaded /dev/mapper/%s on %s: mode %s, %s cached, %s dirty.\n", loading->name,
	       loading->origin.path, gc_mode_name(volume.status.mode),
	       text_size(volume.status.stat[GC_USED_BYTES]).text,
	       text_size(volume.status.stat[GC_DIRTY_BYTES]).text);
	if (volume.status.stat[GC_LOST_BYTES])
		cli_warn("some dirty data is lost; gcache_stat says more");
	fflush(stdout);
	intent_end("load", text_uuid(loading->super.uuid).text);
	return 0;
}

static int finish_killed_run(struct loading *loading, const struct volume *volume)
{
	loading->name = volume->info.name;
	loading->listed = records_find(loading->super.uuid, &loading->record) == 1;
	device_from_number(&loading->origin, volume->origin);
	device_close(&loading->ssd);
	activate_finish(loading->name, &loading->super, volume->origin);
	return finish(loading);
}

static int already_loaded(struct loading *loading, const struct volume *volume)
{
	char version[ORIGIN_TEXT_SIZE], name[INTENT_DETAIL_SIZE];

	if (volume->ssd != loading->ssd.number &&
	    !topology_contains(volume->ssd, loading->ssd.number))
		return cli_fail(
			"the cache on %s is already loaded from another device, as /dev/mapper/%s",
			loading->ssd.path, volume->info.name);
	TEXT_COPY(version, ssd_origin_label(&loading->super).dataset_version);
	if (loading->dataset_version && strcmp(loading->dataset_version, version))
		return cli_fail(
			"%s is loaded with version '%s'; unmount it and run gcache_remove first",
			volume->info.name, version);
	if (intent_is_pending("load", text_uuid(loading->super.uuid).text, name) &&
	    !strcmp(loading->name ?: name, volume->info.name))
		return finish_killed_run(loading, volume);
	if (loading->if_needed)
		return 0;
	return cli_fail("the cache on %s is already loaded, as /dev/mapper/%s", loading->ssd.path,
			volume->info.name);
}

static int load(struct loading *loading, const char *ssd_path)
{
	enum gc_error err;
	struct volume volume;

	if (device_find(&loading->ssd, ssd_path) || device_require_block(&loading->ssd) ||
	    device_open(&loading->ssd, 0))
		return -1;
	err = ssd_read_super(&loading->ssd, &loading->super);
	if (err)
		return ssd_explain(&loading->ssd, &loading->super, err);
	if (volume_find_uuid(loading->super.uuid, &volume))
		return already_loaded(loading, &volume);
	if (prepare(loading))
		return -1;
	device_close(&loading->ssd);
	device_close(&loading->origin);
	records_announce();
	intent_begin("load", text_uuid(loading->super.uuid).text, loading->name);
	if (!activate_cache(loading->name, &loading->super, &loading->ssd, &loading->origin,
			    loading->accept_changed_origin))
		return finish(loading);
	intent_end("load", text_uuid(loading->super.uuid).text);
	return -1;
}

static void parse_arguments(int argc, char **argv)
{
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0) {
		cli_verbose |= option == 'v';
		if (option == OPTION_ORIGIN)
			request.lookup.path = optarg;
		if (option == OPTION_DATASET_VERSION)
			ssd_expect_dataset_version(request.dataset_version = optarg);
	}
	cli_expect_operands(argc, argv, 1, 2, "SSD [NAME]");
	request.name = argv[optind + 1];
	if (request.name)
		volume_expect_name(request.name);
	if (request.accept_new_identity && !request.lookup.path)
		cli_usage_error("--accept-new-identity needs --origin");
	request.lookup.accept_other_identity = request.accept_new_identity;
}

int main(int argc, char **argv)
{
	int result;

	parse_arguments(argc, argv);
	if (cli_require_root())
		return EXIT_FAILURE;
	volume_lock_all();
	result = load(&request, argv[optind]);
	return result && request.lookup.absent ? EXIT_ORIGIN_ABSENT : cli_finish(result);
}
