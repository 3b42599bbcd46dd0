// SPDX-License-Identifier: GPL-2.0
#include "activate.h"
#include "guard.h"
#include "module.h"
#include "pairing.h"
#include "ram.h"
#include "records.h"
#include "rivals.h"
#include "volume.h"

static struct loading {
	const char *name, *dataset_version;
	int accept_changed_origin, accept_new_identity, if_needed, no_watch;
	struct pairing pairing;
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
	return 0;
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

static int adopt_origin(struct loading *loading)
{
	enum gc_refusal refusal = ssd_try_origin(&loading->ssd, &loading->origin);

	if (refusal == GC_ORIGIN_CHANGED && !loading->accept_changed_origin)
		return cli_fail(
			"%s does not begin as the origin did, so it is no exact copy.\n"
			"If it is the right volume all the same, add --accept-changed-origin.",
			loading->origin.path);
	if (refusal && refusal != GC_ORIGIN_CHANGED)
		return ssd_explain(&loading->ssd, &loading->super, refusal);
	if (device_open(&loading->ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE))
		return -1;
	return ssd_change_origin(&loading->ssd, &loading->super, &loading->origin);
}

/* The host's record can ask for a version too, so that a node that was off catches up at boot. */
static int start_afresh_if_stale(struct loading *loading)
{
	struct origin_label label = ssd_origin_label(&loading->super);
	bool retired = loading->record.flags & ORIGIN_RETIRED;
	char version[ORIGIN_TEXT_SIZE];
	u8 old[GC_UUID_SIZE];

	if (loading->dataset_version)
		TEXT_COPY(version, loading->dataset_version);
	else if (!origins_get(&loading->record, "version", version) ||
		 !(loading->super.flags & GC_SUPER_READ_ONLY_ORIGIN))
		TEXT_COPY(version, label.dataset_version);
	if (!retired && !strcmp(version, label.dataset_version))
		return 0;
	cli_note("%s, so the cache on %s starts empty",
		 retired ? "the origin went on without the SSD" : "the data set has a new version",
		 loading->ssd.path);
	memcpy(old, loading->super.uuid, GC_UUID_SIZE);
	ssd_set_origin(&loading->super, &loading->origin, version);
	if (device_open(&loading->ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE) ||
	    ssd_format(&loading->ssd, &loading->super))
		return -1;
	return records_enter(&loading->super,
			     loading->listed ? loading->record.name : loading->name, &loading->ssd,
			     &loading->origin, retired ? NULL : old);
}

static int record(const struct loading *loading)
{
	return records_enter(&loading->super, loading->name, &loading->ssd, &loading->origin, NULL);
}

static int prepare(struct loading *loading)
{
	struct device *ssd = &loading->ssd, *origin = &loading->origin;

	if (loading->dataset_version && !(loading->super.flags & GC_SUPER_READ_ONLY_ORIGIN))
		return cli_fail("--dataset-version is only for a cache of a read-only origin");
	if (check_record(loading) || choose_name(loading) || device_open(ssd, DEVICE_EXCLUSIVE) ||
	    ram_check(&loading->super.layout) ||
	    pairing_find_origin(&loading->pairing, ssd, &loading->super, origin) ||
	    device_require_block(origin))
		return -1;
	guard_yield(origin->number);
	if (device_open(origin, DEVICE_EXCLUSIVE))
		return -1;
	loading->pairing.absent = !origin->sectors;
	if (!origin->sectors)
		return cli_fail("the origin %s is empty; start or connect it first", origin->path);
	if ((!loading->listed || loading->pairing.identity_differs) &&
	    rivals_check_recorded(loading->name, ssd, origin))
		return -1;
	if (module_require() || (loading->pairing.identity_differs && adopt_origin(loading)))
		return -1;
	return start_afresh_if_stale(loading) ?: loading->listed ? 0 : record(loading);
}

static int already_loaded(const struct loading *loading, const struct volume *volume)
{
	char version[ORIGIN_TEXT_SIZE];

	TEXT_COPY(version, ssd_origin_label(&loading->super).dataset_version);
	if (loading->dataset_version && strcmp(loading->dataset_version, version))
		return cli_fail(
			"%s is loaded with version '%s'; unmount it and run gcache_remove first",
			volume->info.name, version);
	if (loading->if_needed)
		return 0;
	return cli_fail("the cache on %s is already loaded, as /dev/mapper/%s", loading->ssd.path,
			volume->info.name);
}

static int announce(struct loading *loading)
{
	struct volume volume;

	if (!loading->no_watch)
		activate_watcher(loading->name);
	if (volume_get(loading->name, &volume))
		return -1;
	printf("Loaded /dev/mapper/%s on %s: mode %s, %s cached, %s dirty.\n", loading->name,
	       loading->origin.path, gc_mode_name(volume.status.mode),
	       text_size(volume.status.figure[GC_USED_BYTES]).text,
	       text_size(volume.status.figure[GC_DIRTY_BYTES]).text);
	if (volume.status.figure[GC_LOST_BYTES])
		cli_warn("some dirty data is lost; gcache_stat says more");
	return 0;
}

static int load(struct loading *loading, const char *ssd_path)
{
	enum gc_refusal refusal;
	struct volume volume;

	if (device_find(&loading->ssd, ssd_path) || device_require_block(&loading->ssd) ||
	    device_open(&loading->ssd, 0))
		return -1;
	refusal = ssd_read_super(&loading->ssd, &loading->super);
	if (refusal)
		return ssd_explain(&loading->ssd, &loading->super, refusal);
	if (volume_find_uuid(loading->super.uuid, &volume))
		return already_loaded(loading, &volume);
	if (prepare(loading))
		return -1;
	device_close(&loading->ssd);
	device_close(&loading->origin);
	records_announce();
	if (activate_cache(loading->name, &loading->super, &loading->ssd, &loading->origin,
			   loading->accept_changed_origin))
		return -1;
	/* Only now is it certain that a record which was there should follow this origin. */
	if (loading->listed && !record(loading))
		records_announce();
	return announce(loading);
}

static void parse_arguments(int argc, char **argv)
{
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0) {
		cli_verbose |= option == 'v';
		if (option == OPTION_ORIGIN)
			request.pairing.path = optarg;
		if (option == OPTION_DATASET_VERSION)
			ssd_expect_dataset_version(request.dataset_version = optarg);
	}
	cli_expect_operands(argc, argv, 1, 2, "SSD [NAME]");
	request.name = argv[optind + 1];
	if (request.name)
		volume_expect_name(request.name);
	if (request.accept_new_identity && !request.pairing.path)
		cli_usage_error("--accept-new-identity needs --origin");
	request.pairing.accept_other_identity = request.accept_new_identity;
}

int main(int argc, char **argv)
{
	int result;

	parse_arguments(argc, argv);
	if (cli_require_root())
		return EXIT_FAILURE;
	volume_lock_all();
	result = load(&request, argv[optind]);
	return result && request.pairing.absent ? EXIT_ORIGIN_ABSENT : cli_finish(result);
}
