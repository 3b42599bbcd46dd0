// SPDX-License-Identifier: GPL-2.0
#include "summary.h"

#include <mntent.h>
#include <sys/stat.h>

#include "stack.h"

static struct short_text blocks_text(u64 blocks)
{
	return text_size(blocks * GC_BLOCK_SIZE);
}

void summary_print_layout(const struct setup *setup)
{
	const struct gc_super *super = &setup->super;
	const struct gc_layout *layout = &super->layout;
	u64 data = layout->area[GC_AREA_DATA].blocks;
	struct identity identity = ssd_origin_label(super).identity;

	printf("Cache:     %s, mode %s%s%s\n", super->name,
	       gc_mode_name(super->settings.value[GC_SET_MODE]),
	       super->flags & GC_SUPER_READ_ONLY_ORIGIN ? ", read-only" : "",
	       super->flags & GC_SUPER_OPTIONAL_SSD ? ", optional SSD" : "");
	printf("Origin:    %s, %s (%s)\n", setup->origin.path,
	       text_size(setup->origin.sectors * GC_SECTOR_SIZE).text,
	       identity_is_stable(identity.text) ? identity.text : "no stable identity");
	printf("SSD:       %s, %s\n", setup->ssd.path, blocks_text(layout->ssd_blocks).text);
	printf("Data:      %s, in up to %u extents (-b %s)\n", blocks_text(data).text,
	       layout->extents, blocks_text(layout->extent_blocks).text);
	printf("Metadata:  %s\n", blocks_text(layout->ssd_blocks - data).text);
	printf("RAM:       %s\n", text_size(gc_memory_needed(layout)).text);
}

void summary_print_table(const struct setup *setup)
{
	printf("Table:     0 %llu gpucache %s %s\n", setup->super.origin_sectors, setup->ssd.path,
	       setup->origin.path);
}

static bool names_origin(const char *source, dev_t origin, const struct signature *content)
{
	const char *uuid = text_after(source, "UUID="), *label = text_after(source, "LABEL=");
	struct stat status;

	if (uuid || label)
		return uuid ? !strcasecmp(uuid, content->uuid) : !strcmp(label, content->label);
	return text_after(source, "/dev/") && !stat(source, &status) && status.st_rdev == origin;
}

/* Prints the line that replaces the origin's own, if it has one. */
static bool print_replacement(struct mntent line, dev_t origin, const struct signature *content)
{
	FILE *fstab = setmntent("/etc/fstab", "re");
	const struct mntent *old;
	char *text;
	size_t size;

	if (!fstab)
		return false;
	while ((old = getmntent(fstab)) && !names_origin(old->mnt_fsname, origin, content))
		;
	if (old) {
		/* addmntent() escapes blanks, but wants a stream that it can seek in. */
		FILE *memory = cli_allocated(open_memstream(&text, &size));

		line.mnt_dir = old->mnt_dir;
		line.mnt_type = old->mnt_type;
		line.mnt_passno = old->mnt_passno;
		if (!hasmntopt(&line, "ro"))
			line.mnt_opts = old->mnt_opts;
		addmntent(memory, &line);
		fclose(memory);
		printf("In /etc/fstab, replace the line for %s with:\n%s", old->mnt_dir, text);
		free(text);
	}
	endmntent(fstab);
	return old;
}

void summary_print_fstab(const struct setup *setup, const struct signature *content)
{
	bool read_only = setup->super.flags & GC_SUPER_READ_ONLY_ORIGIN;
	const char *name = setup->super.name;
	const char *type = content->filesystem ? content->type : "auto";
	char device[160], directory[160] = "/home", options[32];
	struct mntent line = { .mnt_fsname = device, .mnt_opts = options };

	snprintf(device, sizeof(device), "/dev/mapper/%s", name);
	snprintf(options, sizeof(options), "%s%s", read_only ? "ro" : "defaults",
		 stack_networked(setup->origin.number) ? ",_netdev" : "");
	if (!text_after(name, "home"))
		snprintf(directory, sizeof(directory), "/mnt/%s", name);
	printf("\nFrom now on use %s, and never %s itself.\n", device, setup->origin.path);
	if (*content->description && !content->filesystem) {
		printf("It holds %s, so it needs no fstab line of its own.\n",
		       content->description);
		return;
	}
	if (print_replacement(line, setup->origin.number, content))
		return;
	printf("%s this line to /etc/fstab, with your mount point:\n%s %s %s %s 0 %d\n",
	       content->filesystem ? "Add" : "Make a filesystem on it, and add", device, directory,
	       type, options, read_only || !strcmp(type, "xfs") || !strcmp(type, "btrfs") ? 0 : 2);
}
