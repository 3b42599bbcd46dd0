// SPDX-License-Identifier: GPL-2.0
#include "summary.h"

#include <mntent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/topology.h"
#include "cache/volume.h"
#include "gpucache.h"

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
	printf("Checksums: %s\n", layout->checksums ? "on" : "off");
	printf("RAM:       %s\n", text_size(gc_memory_needed(layout)).text);
}

void summary_print_table(const struct setup *setup)
{
	printf("Table:     0 %llu gpucache %s %s\n", setup->super.origin_sectors, setup->ssd.path,
	       setup->origin.path);
}

static bool is_btrfs(const struct signature *content)
{
	return !strcmp(content->type, "btrfs");
}

static bool holds_same_btrfs(dev_t number, const struct signature *content)
{
	struct signature other = {};
	struct device device;

	device_from_number(&device, number);
	if (is_btrfs(content) && !device_open(&device, DEVICE_QUIET))
		signature_probe(&device, &other);
	device_close(&device);
	return is_btrfs(&other) && !strcmp(other.uuid, content->uuid);
}

static bool names_origin(const char *source, dev_t origin, const struct signature *content)
{
	const char *uuid = text_after(source, "UUID="), *label = text_after(source, "LABEL=");
	struct stat status;

	if (uuid || label)
		return uuid ? !strcasecmp(uuid, content->uuid) : !strcmp(label, content->label);
	return text_after(source, "/dev/") && !stat(source, &status) && S_ISBLK(status.st_mode) &&
	       (status.st_rdev == origin || holds_same_btrfs(status.st_rdev, content));
}

/*
 * At each mount, these put the caches in btrfs's list, in case a scan has put their origins there.
 */
static void print_btrfs_devices(FILE *stream, const struct setup *setup,
				const struct signature *content)
{
	struct volume_list list = {};

	if (setup->origin.number && !geteuid())
		volume_list(&list);
	for (size_t i = 0; i < list.count; i++)
		if (strcmp(list.volumes[i].info.name, setup->super.name) &&
		    holds_same_btrfs(list.volumes[i].info.number, content))
			fprintf(stream, ",device=/dev/mapper/%s", list.volumes[i].info.name);
	fprintf(stream, ",device=/dev/mapper/%s", setup->super.name);
	free(list.volumes);
}

/* Without discards, deleted files are written back, and stay cached. */
static const char *discard_option(const struct mntent *line, const struct signature *content)
{
	if (hasmntopt(line, "ro") || hasmntopt(line, "discard") || hasmntopt(line, "nodiscard"))
		return NULL;
	if (is_btrfs(content))
		return "discard=async";
	return !content->filesystem || !strcmp(content->type, "ext4") ||
			       !strcmp(content->type, "xfs") ?
		       "discard" :
		       NULL;
}

/* An old device= may name an origin. Returns the options for free(). */
static char *mount_options(const char *given, const struct setup *setup,
			   const struct signature *content)
{
	char *copy = cli_allocated(strdup(given)), *rest = copy, *option, *text;
	size_t size;
	FILE *stream;

	if (!is_btrfs(content))
		return copy;
	stream = cli_allocated(open_memstream(&text, &size));
	while ((option = strsep(&rest, ",")))
		if (!text_after(option, "device="))
			fprintf(stream, "%s%s", ftell(stream) ? "," : "", option);
	if (!ftell(stream))
		fputs("defaults", stream);
	print_btrfs_devices(stream, setup, content);
	fclose(stream);
	free(copy);
	return text;
}

static void print_line(struct mntent line, const struct setup *setup,
		       const struct signature *content)
{
	const char *discard = discard_option(&line, content);
	char *text, options[4096];
	size_t size;
	/* addmntent() escapes blanks, but wants a stream that it can seek in. */
	FILE *memory = cli_allocated(open_memstream(&text, &size));

	snprintf(options, sizeof(options), "%s%s%s", line.mnt_opts, discard ? "," : "",
		 discard ?: "");
	line.mnt_opts = mount_options(options, setup, content);
	addmntent(memory, &line);
	fclose(memory);
	fputs(text, stdout);
	free(line.mnt_opts);
	free(text);
}

/* Prints a line in place of each one that mounts the origin. False if there is none. */
static bool print_replacements(struct mntent line, const struct setup *setup,
			       const struct signature *content)
{
	FILE *fstab = setmntent("/etc/fstab", "re");
	bool read_only = hasmntopt(&line, "ro"), found = false;
	const struct mntent *old;

	if (!fstab)
		return false;
	while ((old = getmntent(fstab))) {
		if (!names_origin(old->mnt_fsname, setup->origin.number, content))
			continue;
		line.mnt_dir = old->mnt_dir;
		line.mnt_type = old->mnt_type;
		line.mnt_passno = old->mnt_passno;
		if (!read_only)
			line.mnt_opts = old->mnt_opts;
		printf("In /etc/fstab, replace the line for %s with:\n", old->mnt_dir);
		print_line(line, setup, content);
		found = true;
	}
	endmntent(fstab);
	return found;
}

static void print_discard_advice(const struct signature *content)
{
	printf("Add 'discard' to %sthe mount options, so that deleted files leave the cache.\n",
	       strcmp(content->type, "crypto_LUKS") ? "" : "its line in /etc/crypttab and to ");
}

void summary_print_next_boot(const struct setup *setup, const struct signature *content)
{
	printf("\nReboot when it suits you. %s stays in use as it is until then.\n"
	       "The boot makes /dev/mapper/%s, to which UUID= and LABEL= then lead.\n"
	       "To call it off, run 'gcache_destroy %s' before.\n",
	       setup->origin.path, setup->super.name, setup->ssd.path);
	print_discard_advice(content);
}

void summary_print_fstab(const struct setup *setup, const struct signature *content)
{
	bool read_only = setup->super.flags & GC_SUPER_READ_ONLY_ORIGIN;
	const char *name = setup->super.name;
	char device[160], directory[160] = "/home", type[32], options[32];
	struct mntent line = { device, directory, type, options, 0, 0 };

	snprintf(device, sizeof(device), "/dev/mapper/%s", name);
	if (!text_after(name, "home"))
		snprintf(directory, sizeof(directory), "/mnt/%s", name);
	TEXT_COPY(type, content->filesystem ? content->type : "auto");
	snprintf(options, sizeof(options), "%s%s", read_only ? "ro" : "defaults",
		 topology_networked(setup->origin.number) ? ",_netdev" : "");
	line.mnt_passno = read_only || !strcmp(type, "xfs") || is_btrfs(content) ? 0 : 2;
	printf("\nFrom now on use %s, and never %s itself.\n", device, setup->origin.path);
	if (*content->description && !content->filesystem) {
		printf("It holds %s, so it needs no fstab line of its own.\n",
		       content->description);
		print_discard_advice(content);
		return;
	}
	if (is_btrfs(content))
		puts("'btrfs device scan' finds bare origins, so the line needs a device= for each cached member.");
	if (print_replacements(line, setup, content))
		return;
	printf("%s this line to /etc/fstab, with your mount point:\n",
	       content->filesystem ? "Add" : "Make a filesystem on it, and add");
	print_line(line, setup, content);
}
