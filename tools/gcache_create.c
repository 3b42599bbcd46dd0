// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "blockdev/lvm.h"
#include "blockdev/module.h"
#include "blockdev/origin_lock.h"
#include "cache/ram.h"
#include "cache/volume.h"
#include "create/next_boot.h"
#include "create/summary.h"
#include "ops/activate.h"
#include "ops/conflicts.h"
#include "registry/intent.h"
#include "registry/records.h"

enum {
	OPTION_READ_ONLY_ORIGIN = SETUP_OPTIONS_END,
	OPTION_DATASET_VERSION,
	OPTION_OPTIONAL_SSD,
	OPTION_NO_LOAD,
	OPTION_NO_WATCH,
	OPTION_AT_NEXT_BOOT,
};

static const struct option options[] = {
	SETUP_OPTIONS,
	{ "mode", required_argument, NULL, 'p' },
	{ "write-only", no_argument, NULL, 'w' },
	{ "read-only-origin", no_argument, NULL, OPTION_READ_ONLY_ORIGIN },
	{ "dataset-version", required_argument, NULL, OPTION_DATASET_VERSION },
	{ "optional-ssd", no_argument, NULL, OPTION_OPTIONAL_SSD },
	{ "dry-run", no_argument, NULL, 'n' },
	{ "no-load", no_argument, NULL, OPTION_NO_LOAD },
	{ "no-watch", no_argument, NULL, OPTION_NO_WATCH },
	{ "at-next-boot", no_argument, NULL, OPTION_AT_NEXT_BOOT },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_create -p back|thru|around [OPTION]... NAME SSD ORIGIN\n"
		"Formats SSD as a cache of ORIGIN, and loads it as /dev/mapper/NAME.\n"
		"ORIGIN keeps its data. A size N counts 512-byte sectors, or ends in k, m, g or t.\n\n"
		"  -p, --mode MODE       back, thru or around; or writeback, writethrough, writearound\n" SETUP_HELP
		"      --at-next-boot    ORIGIN may be in use: check and format now, load at boot\n"
		"  -w, --write-only      cache writes only\n"
		"      --read-only-origin\n"
		"                        never write to ORIGIN; implies -p around\n"
		"      --dataset-version TEXT\n"
		"                        the version of the data on a read-only origin\n"
		"      --optional-ssd    let the host boot without the SSD; not with -p back\n"
		"  -n, --dry-run         print the layout, the RAM needed and the table\n"
		"      --no-load         only format; this works on image files too\n"
		"      --no-watch        do not start gcache_watch\n"
		"  -v, --verbose\n"
		"  -f, -m N, -a N, -d N  Flashcache's options; they have no effect\n",
	.short_options = "p:b:s:wnvfm:a:d:",
	.options = options,
};

struct creation {
	struct setup setup;
	const char *mode, *dataset_version;
	bool dry_run, no_load, no_watch, at_next_boot;
	struct signature origin_content;
	char intent[INTENT_DETAIL_SIZE];
};

static void take_option(struct creation *creation, int option)
{
	struct gc_super *super = &creation->setup.super;

	switch (option) {
	case 'p':
		creation->mode = optarg;
		break;
	case 'w':
		super->settings.value[GC_SET_WRITE_ONLY] = 1;
		break;
	case OPTION_READ_ONLY_ORIGIN:
		super->flags |= GC_SUPER_READ_ONLY_ORIGIN;
		break;
	case OPTION_DATASET_VERSION:
		ssd_expect_dataset_version(optarg);
		creation->dataset_version = optarg;
		break;
	case OPTION_OPTIONAL_SSD:
		super->flags |= GC_SUPER_OPTIONAL_SSD;
		break;
	case 'n':
		creation->dry_run = true;
		break;
	case OPTION_NO_LOAD:
		creation->no_load = true;
		break;
	case OPTION_NO_WATCH:
		creation->no_watch = true;
		break;
	case OPTION_AT_NEXT_BOOT:
		creation->at_next_boot = true;
		break;
	case 'v':
		cli_verbose = true;
		break;
	case 'f':
		break;
	case 'm':
	case 'a':
	case 'd':
		cli_note("-%c describes Flashcache's layout, and is ignored", option);
		break;
	default:
		setup_option(&creation->setup, option);
	}
}

static void settle_mode(struct creation *creation)
{
	struct gc_super *super = &creation->setup.super;
	bool read_only = super->flags & GC_SUPER_READ_ONLY_ORIGIN;
	u32 *mode = &super->settings.value[GC_SET_MODE];

	if (!creation->mode && !read_only)
		cli_usage_error("-p is required: back, thru or around");
	if (gc_setting_parse(GC_SET_MODE, creation->mode ?: "around", mode))
		cli_usage_error("'%s' is not a mode; -p takes back, thru or around",
				creation->mode);
	if (read_only && *mode != GC_MODE_AROUND)
		cli_usage_error(
			"--read-only-origin takes no writes, so it goes only with -p around");
	if (super->flags & GC_SUPER_OPTIONAL_SSD && *mode == GC_MODE_BACK)
		cli_usage_error(
			"--optional-ssd needs -p thru or around: in write-back the origin is not whole without the SSD");
	if (creation->at_next_boot && (creation->no_load || read_only))
		cli_usage_error(
			"--at-next-boot goes with neither --no-load nor --read-only-origin");
	if (*creation->dataset_version && !read_only)
		cli_usage_error("--dataset-version needs --read-only-origin");
	if (super->settings.value[GC_SET_WRITE_ONLY] && *mode == GC_MODE_AROUND)
		cli_warn("-w with -p around caches nothing by itself");
}

/* Only the same request takes over from one that was killed. */
static void recall_intent(struct creation *creation)
{
	struct setup *setup = &creation->setup;
	const u32 *value = setup->super.settings.value;
	char earlier[INTENT_DETAIL_SIZE];

	snprintf(creation->intent, sizeof(creation->intent), "%jx %jx %ju %ju %x %u %u %s",
		 (uintmax_t)setup->ssd.number, (uintmax_t)setup->origin.number,
		 (uintmax_t)setup->size_bytes, (uintmax_t)setup->block_bytes, setup->super.flags,
		 value[GC_SET_MODE], value[GC_SET_WRITE_ONLY], creation->dataset_version);
	setup->resumed = intent_is_pending("create", setup->super.name, earlier) &&
			 !strcmp(earlier, creation->intent);
}

static int take_turn(struct creation *creation)
{
	struct setup *setup = &creation->setup;
	bool loads = !creation->dry_run && !creation->no_load;

	if (loads && (cli_require_root() || device_require_block(&setup->ssd) ||
		      device_require_block(&setup->origin)))
		return -1;
	if (setup->ssd.number && !creation->dry_run)
		volume_lock_all();
	recall_intent(creation);
	return 0;
}

static int open_devices(struct creation *creation)
{
	struct setup *setup = &creation->setup;

	if (setup_check_devices(setup))
		return -1;
	origin_lock_preempt(setup->origin.number);
	if (device_open(&setup->ssd, DEVICE_EXCLUSIVE | (creation->dry_run ? 0 : DEVICE_WRITE)))
		return -1;
	if (!device_open(&setup->origin, creation->at_next_boot ? 0 : DEVICE_EXCLUSIVE))
		return 0;
	if (!creation->at_next_boot && !device_open(&setup->origin, DEVICE_QUIET))
		cli_note("with --at-next-boot, the origin can stay in use until a reboot");
	return -1;
}

static int check_origin(struct creation *creation)
{
	const struct device *origin = &creation->setup.origin;
	struct ssd_content content;

	if (!origin->sectors)
		return cli_fail("the origin %s is empty; start or connect it first", origin->path);
	if (sysfs_number(origin->number, "ro") &&
	    !(creation->setup.super.flags & GC_SUPER_READ_ONLY_ORIGIN))
		return cli_fail("the origin %s is read-only; add --read-only-origin", origin->path);
	if (ssd_content_read(origin, &content))
		return -1;
	creation->origin_content = content.signature;
	if (content.signature.cache)
		return cli_fail(
			"the origin %s holds %s.\n"
			"If it is the SSD, swap the operands: the SSD comes first. Otherwise destroy that cache.",
			origin->path, content.signature.description);
	if (content.signature.raid_member)
		cli_warn("the origin %s holds %s; did you mean the array?", origin->path,
			 content.signature.description);
	return 0;
}

static int check_conflicts(const struct setup *setup)
{
	const char *name = setup->super.name;

	if (!setup->ssd.number || !setup->origin.number || geteuid())
		return 0;
	if (volume_check_name_free(name) || conflicts_check_loaded(&setup->ssd) ||
	    conflicts_check_loaded(&setup->origin))
		return -1;
	return conflicts_check_recorded(name, &setup->ssd, &setup->origin) ?:
		       records_check_replaceable(&setup->super, name, &setup->origin);
}

/* A plan for image files, or one made without root, is not for this kernel. */
static int check_module(const struct creation *creation)
{
	const struct setup *setup = &creation->setup;

	if (creation->no_load || !setup->ssd.number || !setup->origin.number || geteuid())
		return 0;
	return module_require();
}

static void warn(const struct creation *creation)
{
	const struct setup *setup = &creation->setup;
	const char *origin = setup->origin.path;

	setup_warn(setup);
	if (setup->origin.number && !strcmp(creation->origin_content.type, "LVM2_member") &&
	    !lvm_is_told())
		cli_warn(
			"%s is a physical volume, and nothing here hides it from LVM, which may use it\n"
			"beneath the cache. Reject it in LVM's global_filter or, with a devices file, run\n"
			"'lvm lvmdevices --deldev %s' and 'lvm lvmdevices --adddev /dev/mapper/%s'.",
			origin, origin, setup->super.name);
}

static int show_dry_run(const struct setup *setup)
{
	summary_print_layout(setup);
	summary_print_table(setup);
	puts("Dry run: nothing was written.");
	return ram_check(&setup->super.layout);
}

static int write_and_load(struct creation *creation)
{
	struct setup *setup = &creation->setup;

	if (setup_write(setup))
		return -1;
	setup_close(setup);
	records_announce();
	if (creation->no_load ||
	    !activate_cache(setup->super.name, &setup->super, &setup->ssd, &setup->origin, false))
		return 0;
	setup_undo(setup);
	records_announce();
	return -1;
}

static int conclude(const struct creation *creation)
{
	const struct setup *setup = &creation->setup;

	if (!creation->no_load && !creation->no_watch)
		activate_watcher(setup->super.name);
	summary_print_layout(setup);
	summary_print_fstab(setup, &creation->origin_content);
	fflush(stdout);
	intent_end("create", setup->super.name);
	return 0;
}

static bool was_killed_after_loading(const struct creation *creation)
{
	const struct setup *setup = &creation->setup;
	struct volume volume;

	return setup->resumed && !creation->dry_run && !volume_query(setup->super.name, &volume) &&
	       !volume.info.suspended && volume.ssd == setup->ssd.number &&
	       volume.origin == setup->origin.number;
}

static int take_over_loaded(struct creation *creation)
{
	struct setup *setup = &creation->setup;

	if (setup_read_back(setup))
		return -1;
	signature_probe(&setup->origin, &creation->origin_content);
	setup_close(setup);
	activate_finish(setup->super.name, &setup->super, setup->origin.number);
	return conclude(creation);
}

static int plan_for_next_boot(struct creation *creation)
{
	struct setup *setup = &creation->setup;

	if (next_boot_write(setup))
		return -1;
	summary_print_layout(setup);
	summary_print_next_boot(setup, &creation->origin_content);
	return 0;
}

static int create(struct creation *creation)
{
	struct setup *setup = &creation->setup;

	if (take_turn(creation))
		return -1;
	if (was_killed_after_loading(creation))
		return take_over_loaded(creation);
	if (open_devices(creation) || check_origin(creation) || check_conflicts(setup) ||
	    setup_plan(setup, creation->dataset_version) || check_module(creation))
		return -1;
	if (creation->at_next_boot && next_boot_check(setup, &creation->origin_content))
		return -1;
	warn(creation);
	if (creation->dry_run)
		return show_dry_run(setup);
	if (!creation->no_load && ram_check(&setup->super.layout))
		return -1;
	if (creation->at_next_boot)
		return plan_for_next_boot(creation);
	intent_begin("create", setup->super.name, creation->intent);
	if (!write_and_load(creation))
		return conclude(creation);
	intent_end("create", setup->super.name);
	return -1;
}

int main(int argc, char **argv)
{
	static struct creation creation = { .dataset_version = "" };
	struct setup *setup = &creation.setup;
	const char *name;
	int option;

	gc_settings_complete(&setup->super.settings);
	while ((option = cli_next_option(&cli, argc, argv)) >= 0)
		take_option(&creation, option);
	cli_expect_operands(argc, argv, 3, 3, "NAME SSD ORIGIN");
	settle_mode(&creation);
	name = argv[optind];
	volume_expect_name(name);
	TEXT_COPY(setup->super.name, name);
	if (device_find(&setup->ssd, argv[optind + 1]) ||
	    device_find(&setup->origin, argv[optind + 2]))
		return EXIT_FAILURE;
	return cli_finish(create(&creation));
}
