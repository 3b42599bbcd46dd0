// SPDX-License-Identifier: GPL-2.0
#include "next_boot.h"

#include <libmount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/kernels.h"
#include "blockdev/lvm.h"
#include "blockdev/topology.h"
#include "registry/planned.h"
#include "registry/records.h"

struct boot_check {
	const struct setup *setup;
	const struct signature *content;
	int problems;
};

/* udev leads the names of the content to the volume, and all others to nothing. */
static bool names_bare_origin(const struct boot_check *check, const char *source)
{
	static const char *const of_content[] = { "UUID=", "LABEL=", "/dev/disk/by-uuid/",
						  "/dev/disk/by-label/" };
	struct stat status;
	char *path;
	bool bare;

	for (size_t i = 0; i < CLI_COUNT(of_content); i++)
		if (text_after(source, of_content[i]))
			return false;
	path = mnt_resolve_spec(source, NULL);
	bare = path && !stat(path, &status) && S_ISBLK(status.st_mode) &&
	       status.st_rdev == check->setup->origin.number;
	free(path);
	return bare;
}

static void check_source(struct boot_check *check, const char *source, const char *place)
{
	const char *uuid = check->content->uuid;

	if (!source || !names_bare_origin(check, source))
		return;
	check->problems++;
	cli_error("%s names the origin as %s, and the boot would stop at that.\n"
		  "Put %s%s in its place, %s.",
		  place, source, *uuid ? "UUID=" : "/dev/mapper/",
		  *uuid ? uuid : check->setup->super.name,
		  *uuid ? "which works with the cache and without it" : "just before the reboot");
}

static void check_fstab(struct boot_check *check)
{
	struct libmnt_table *table = cli_allocated(mnt_new_table());
	struct libmnt_iter *lines = cli_allocated(mnt_new_iter(MNT_ITER_FORWARD));
	struct libmnt_fs *line;

	mnt_table_parse_fstab(table, NULL);
	while (!mnt_table_next_fs(table, lines, &line))
		check_source(check, mnt_fs_get_source(line), mnt_get_fstab_path());
	mnt_free_iter(lines);
	mnt_unref_table(table);
}

static void check_crypttab(struct boot_check *check)
{
	FILE *file = fopen("/etc/crypttab", "re");
	char line[PATH_MAX], name[2], source[1024];

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, "%1s", name) == 1 && *name != '#' &&
		    sscanf(line, "%*s %1023s", source) == 1)
			check_source(check, source, "/etc/crypttab");
	if (file)
		fclose(file);
}

static void check_command_line(struct boot_check *check)
{
	char text[4096] = "", *rest = text;
	const char *word;

	sysfs_read_file("/proc/cmdline", text, sizeof(text));
	while ((word = strtok_r(NULL, " ", &rest)))
		check_source(check, text_after(word, "root="),
			     "root= on the kernel's command line, as it was at this boot,");
}

static bool holds(const struct setup *setup, const char *directory)
{
	struct stat status;

	return !stat(directory, &status) && topology_contains(status.st_dev, setup->origin.number);
}

/* A boot loader reads the origin alone, and would miss a new kernel that is still dirty. */
static int check_boot_files(const struct setup *setup)
{
	if (setup->super.settings.value[GC_SET_MODE] != GC_MODE_BACK || !holds(setup, "/boot"))
		return 0;
	return cli_fail(
		"/boot lies on %s, and a boot loader cannot see what is only on the SSD; use -p thru, or give /boot a device of its own",
		setup->origin.path);
}

static bool has_partitions(dev_t device)
{
	struct device_list all = sysfs_list("class/block");
	bool found = false;

	for (size_t i = 0; i < all.count; i++)
		found |= sysfs_whole_disk(all.devices[i]) == device;
	free(all.devices);
	return found;
}

int next_boot_check(const struct setup *setup, const struct signature *content)
{
	struct bare_kernels kernels = kernels_without_module_here();
	struct boot_check check = { setup, content, 0 };
	const char *origin = setup->origin.path;

	if (!identity_is_stable(setup->super.origin_identity) ||
	    topology_networked(setup->origin.number))
		return cli_fail(
			"the boot could not be sure to find %s, which has no stable identity or needs the network; unmount it, and leave out --at-next-boot",
			origin);
	if (has_partitions(setup->origin.number))
		return cli_fail(
			"%s has partitions, which the boot would not find on the cache; name one of them",
			origin);
	if (!strcmp(content->type, "LVM2_member") && lvm_has_devices_file())
		return cli_fail(
			"%s is in LVM's devices file, which cannot name it and its cache at once; name a logical volume as the origin",
			origin);
	if (records_lie_in_ram())
		return cli_fail("%s is in RAM, so the next boot would not know of the cache",
				origins_path());
	if (kernels.count)
		cli_warn("%s", kernels_advice(&kernels).text);
	check_fstab(&check);
	check_crypttab(&check);
	check_command_line(&check);
	if (check.problems)
		return cli_fail("nothing was changed; run this again when that is done");
	return check_boot_files(setup);
}

static int give_up(struct setup *setup)
{
	setup_close(setup);
	setup_undo(setup);
	records_forget(setup->super.uuid);
	planned_unmark(setup->super.name);
	records_announce();
	return cli_fail("there will be no cache at the next boot");
}

/* The record comes first: a cache without one would load by itself, and race with the mount. */
int next_boot_write(struct setup *setup)
{
	const u8 *old = setup->old.has_super && !setup->old.older ? setup->old.super.uuid : NULL;

	cli_catch_interrupts();
	if (ssd_make_new(&setup->super) || planned_mark(setup->super.name, setup->origin.number))
		return -1;
	if (records_plan(&setup->super, &setup->ssd, &setup->origin, old)) {
		planned_unmark(setup->super.name);
		return -1;
	}
	if (ssd_write_new(&setup->ssd, &setup->super))
		return give_up(setup);
	setup_close(setup);
	return records_announce() ? 0 : give_up(setup);
}
