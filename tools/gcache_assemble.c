// SPDX-License-Identifier: GPL-2.0
/* The part of the tools that udev, systemd and the initramfs run. */
#include "assemble/assemble.h"
#include "blockdev/kernels.h"
#include "registry/planned.h"

enum {
	OPTION_UDEV = 256,
	OPTION_LIST,
	OPTION_LIST_DIRTY,
	OPTION_CHECK_KERNELS,
	OPTION_ATTACH_PLANNED
};

static struct cli cli = {
	.help = "Usage: gcache_assemble NAME\n"
		"       gcache_assemble --list | --list-dirty | --check-kernels | --udev DEVICE\n"
		"Waits for the SSD and the origin of a cache, and loads it. Until then it keeps\n"
		"the origin from being mounted. It runs by itself at boot.\n\n"
		"      --list           print each listed cache, its origin, and where it is now\n"
		"      --list-dirty     print the name of each one that may hold dirty data\n"
		"      --check-kernels  fail if the next boot may find no module for them\n"
		"      --attach-planned attach the SSDs of caches that were planned for this boot\n"
		"      --udev DEVICE    print a device's properties for the udev rules\n",
	.options =
		(const struct option[]){
			{ "list", no_argument, NULL, OPTION_LIST },
			{ "list-dirty", no_argument, NULL, OPTION_LIST_DIRTY },
			{ "check-kernels", no_argument, NULL, OPTION_CHECK_KERNELS },
			{ "attach-planned", no_argument, NULL, OPTION_ATTACH_PLANNED },
			{ "udev", required_argument, NULL, OPTION_UDEV },
			{},
		},
};

static void print_origin(const struct origin_record *record)
{
	dev_t origin = planned_is_waiting(record) ? 0 : discovery_find_origin(record);
	char path[ORIGIN_TEXT_SIZE];

	printf("%s %s %s\n", record->name,
	       origins_get(record, "path", path) ? path : record->identity,
	       origin ? sysfs_node(origin).text : "-");
}

static void print_if_dirty(const struct origin_record *record)
{
	struct discovery discovery;
	struct volume volume;
	bool dirty;

	if (!volume_query(record->name, &volume))
		dirty = !volume.detached && volume.status.mode == GC_MODE_BACK;
	else
		dirty = discovery_run(record->name, &discovery) &&
			discovery_may_be_dirty(&discovery);
	if (dirty)
		puts(record->name);
}

static int list(void (*print)(const struct origin_record *record))
{
	struct origins origins;
	int result = origins_read(&origins);

	for (size_t i = 0; i < origins.count; i++)
		if (!(origins.records[i].flags & ORIGIN_RELEASED))
			print(&origins.records[i]);
	origins_close(&origins);
	return result;
}

static int attach_all_planned(void)
{
	struct origins origins;
	int result = origins_read(&origins);

	for (size_t i = 0; i < origins.count; i++)
		if (!(origins.records[i].flags & ORIGIN_RELEASED))
			result |= attach_planned(&origins.records[i]);
	origins_close(&origins);
	return result;
}

static int check_kernels(void)
{
	struct bare_kernels kernels = kernels_without_module_here();
	struct origins origins;
	int result = origins_read(&origins);
	bool needed = false;

	for (size_t i = 0; i < origins.count; i++)
		needed |= !(origins.records[i].flags & ORIGIN_RELEASED);
	origins_close(&origins);
	if (needed && kernels.count)
		return cli_fail("WARNING: %s", kernels_advice(&kernels).text);
	return result;
}

int main(int argc, char **argv)
{
	const char *device = NULL;
	int action = 0, option;

	while ((option = cli_next_option(&cli, argc, argv)) != -1) {
		if (action)
			cli_usage_error(
				"--list, --list-dirty, --check-kernels, --attach-planned and --udev each stand alone");
		action = option;
		device = optarg;
	}
	cli_expect_operands(argc, argv, !action, !action, action ? "none" : "NAME");
	if (action == OPTION_UDEV)
		return cli_finish(udev_describe(device));
	if (action == OPTION_LIST)
		return cli_finish(list(print_origin));
	if (action == OPTION_LIST_DIRTY)
		return cli_finish(cli_require_root() ?: list(print_if_dirty));
	if (action == OPTION_ATTACH_PLANNED)
		return cli_finish(cli_require_root() ?: attach_all_planned());
	if (action == OPTION_CHECK_KERNELS)
		return cli_finish(check_kernels());
	if (text_name_problem(argv[optind]))
		cli_usage_error("%s", text_name_problem(argv[optind]));
	return cli_finish(cli_require_root() ?: assemble(argv[optind]));
}
