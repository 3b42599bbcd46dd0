// SPDX-License-Identifier: GPL-2.0
#include "blockdev/topology.h"

#include <glob.h>
#include <libgen.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "blockdev/mapper.h"
#include "util/cli.h"

#define EVERYTHING (UINT64_MAX / 2)
#define MAX_WORDS 512

/* Sectors of a block device or, with an inode, of a file. */
struct span {
	dev_t device;
	ino_t inode;
	uint64_t start, end;
	bool linear; /* sector for sector, a piece of the span above */
};

/* The spans that @upper maps to. */
struct lowers {
	struct span upper;
	struct span *spans;
	size_t count;
};

static struct span whole(dev_t device)
{
	return (struct span){ .device = device, .end = EVERYTHING };
}

static struct span whole_path(const char *path)
{
	struct stat status = {};

	if (!stat(path, &status) && S_ISBLK(status.st_mode))
		return whole(status.st_rdev);
	return (struct span){ .device = status.st_dev, .inode = status.st_ino, .end = EVERYTHING };
}

static void add(struct lowers *lowers, struct span span)
{
	lowers->spans = cli_grow(lowers->spans, lowers->count, sizeof(span));
	lowers->spans[lowers->count++] = span;
}

/* The upper device's @sectors from @start on lie in one piece, at @offset of @lower. */
static void add_linear(struct lowers *lowers, uint64_t start, uint64_t sectors, struct span lower,
		       uint64_t offset)
{
	uint64_t from = lowers->upper.start > start ? lowers->upper.start - start : 0;
	uint64_t to = lowers->upper.end - start < sectors ? lowers->upper.end - start : sectors;

	lower.start = offset + from;
	lower.end = offset + to;
	lower.linear = true;
	add(lowers, lower);
}

static bool is_one_of(const char *type, const char *const *types)
{
	while (*types && strcmp(*types, type))
		types++;
	return *types;
}

/* @after is the word that follows the device in the table. */
static void add_table_device(struct lowers *lowers, const struct mapper_target *target,
			     dev_t device, const char *first_word, const char *after)
{
	/* Each leg of a mirror, such as pvmove makes, is one piece too. */
	static const char *const linear[] = { "linear", "crypt",  "delay", "flakey",
					      "dust",	"mirror", NULL };
	struct span lower = whole(device);
	uint64_t number = 0, stripes;
	bool has_number = text_parse_number(after, &number);

	if (has_number && is_one_of(target->type, linear)) {
		add_linear(lowers, target->start, target->sectors, lower, number);
		return;
	}
	if (has_number && !strcmp(target->type, "striped") &&
	    text_parse_number(first_word, &stripes) && stripes) {
		lower.start = number;
		lower.end = number + target->sectors / stripes;
	} else if (has_number && !strcmp(target->type, "thin")) {
		/* The volumes of a pool are apart, so each one's id stands for its place. */
		lower.start = number;
		lower.end = number + 1;
	}
	add(lowers, lower);
}

static void add_target(const struct mapper_target *target, void *context)
{
	struct lowers *lowers = context;
	size_t length = strlen(target->parameters), count = 0;
	char *copy, *rest, *words[MAX_WORDS + 1];

	if (target->start >= lowers->upper.end ||
	    target->start + target->sectors <= lowers->upper.start)
		return;
	copy = rest = cli_allocated(strdup(target->parameters));
	while (count < MAX_WORDS && (words[count] = strtok_r(NULL, " ", &rest)))
		count++;
	for (size_t i = 0; i < count; i++) {
		dev_t device;

		if (sysfs_parse_device(words[i], &device))
			add_table_device(lowers, target, device, words[0],
					 i + 1 < count ? words[i + 1] : "");
	}
	explicit_bzero(copy, length);
	free(copy);
}

static void add_slaves(struct lowers *lowers)
{
	struct device_list slaves = sysfs_related(lowers->upper.device, "slaves");

	for (size_t i = 0; i < slaves.count; i++)
		add(lowers, whole(slaves.devices[i]));
	free(slaves.devices);
}

static struct lowers lowers_of(struct span upper)
{
	struct lowers lowers = { .upper = upper };
	dev_t device = upper.device;
	char text[PATH_MAX];

	if (upper.inode)
		return lowers;
	if (sysfs_whole_disk(device))
		add_linear(&lowers, 0, sysfs_number(device, "size"),
			   whole(sysfs_whole_disk(device)), sysfs_number(device, "start"));
	else if (sysfs_read(device, "loop/backing_file", text, sizeof(text)))
		add_linear(&lowers, 0, sysfs_number(device, "size"), whole_path(text),
			   sysfs_number(device, "loop/offset") / 512);
	else if (!sysfs_read(device, "dm/name", text, sizeof(text)) ||
		 mapper_table(device, add_target, &lowers))
		add_slaves(&lowers);
	return lowers;
}

static bool same_place(struct span a, struct span b)
{
	return a.device && a.device == b.device && a.inode == b.inode;
}

/* Whether @test holds for the device of @span or for one below it. */
static bool any_layer(struct span span, bool (*test)(struct span layer, struct span other),
		      struct span other)
{
	struct lowers lowers;
	bool found = false;

	if (test(span, other))
		return true;
	lowers = lowers_of(span);
	for (size_t i = 0; i < lowers.count && !found; i++)
		found = any_layer(lowers.spans[i], test, other);
	free(lowers.spans);
	return found;
}

static unsigned int height(struct span span)
{
	struct lowers lowers;
	unsigned int highest = 0;

	span.start = 0;
	span.end = EVERYTHING;
	lowers = lowers_of(span);
	for (size_t i = 0; i < lowers.count; i++) {
		unsigned int here;

		if (i && same_place(lowers.spans[i], lowers.spans[i - 1]))
			continue;
		here = height(lowers.spans[i]) + 1;
		if (here > highest)
			highest = here;
	}
	free(lowers.spans);
	return highest;
}

/*
 * Going down on the higher side first makes the two meet on the highest device that they share.
 * Below that, as on the members of an array, places that are apart could not be told apart.
 */
static bool spans_overlap(struct span a, struct span b)
{
	struct lowers lowers;
	bool found = false;

	if (same_place(a, b))
		return a.start < b.end && b.start < a.end;
	if (height(a) < height(b))
		return spans_overlap(b, a);
	lowers = lowers_of(a);
	for (size_t i = 0; i < lowers.count && !found; i++)
		found = spans_overlap(lowers.spans[i], b);
	free(lowers.spans);
	return found;
}

static struct span span_of(const struct device *device)
{
	return device->number ? whole(device->number) : whole_path(device->path);
}

bool topology_overlap(const struct device *a, const struct device *b)
{
	return spans_overlap(span_of(a), span_of(b));
}

static bool is_on_device(struct span layer, struct span lower)
{
	return layer.inode ? topology_contains(layer.device, lower.device) :
			     same_place(layer, lower);
}

bool topology_contains(dev_t device, dev_t lower)
{
	return any_layer(whole(device), is_on_device, whole(lower));
}

static bool locate(struct span span, dev_t lower, uint64_t *sector)
{
	struct lowers lowers;
	uint64_t covered = 0;
	bool linear = true;

	*sector = span.start;
	if (same_place(span, whole(lower)))
		return true;
	lowers = lowers_of(span);
	for (size_t i = 0; i < lowers.count && linear; i++) {
		struct span piece = lowers.spans[i];
		uint64_t start;

		linear = piece.linear && locate(piece, lower, &start) &&
			 (!i || start == *sector + covered);
		if (linear && !i)
			*sector = start;
		covered += piece.end - piece.start;
	}
	free(lowers.spans);
	return linear && covered && covered == span.end - span.start;
}

bool topology_locate(dev_t device, dev_t lower, uint64_t *sector)
{
	struct span all = { .device = device, .end = sysfs_number(device, "size") };

	return locate(all, lower, sector);
}

struct device_list topology_btrfs_members(int fd)
{
	struct btrfs_ioctl_fs_info_args info = {};
	struct statfs filesystem;
	struct short_text hex;
	char directory[80];

	if (fstatfs(fd, &filesystem) || filesystem.f_type != BTRFS_SUPER_MAGIC ||
	    ioctl(fd, BTRFS_IOC_FS_INFO, &info))
		return (struct device_list){};
	hex = text_uuid(info.fsid);
	snprintf(directory, sizeof(directory), "fs/btrfs/%.8s-%.4s-%.4s-%.4s-%.12s/devices",
		 hex.text, hex.text + 8, hex.text + 12, hex.text + 16, hex.text + 20);
	return sysfs_list(directory);
}

/* btrfs gives its files a device number that is made up. */
static bool btrfs_is_on(int fd, dev_t lower)
{
	struct device_list members = topology_btrfs_members(fd);
	bool found = false;

	for (size_t i = 0; i < members.count && !found; i++)
		found = topology_contains(members.devices[i], lower);
	free(members.devices);
	return found;
}

bool topology_holds_file(int fd, dev_t lower)
{
	struct stat status;

	if (fstat(fd, &status))
		return false;
	return major(status.st_dev) ? topology_contains(status.st_dev, lower) :
				      btrfs_is_on(fd, lower);
}

/* The highest device at or under @span that @test holds for, or 0. It looks beneath files too. */
static dev_t find_under(struct span span, bool (*test)(dev_t device))
{
	struct lowers lowers;
	dev_t found = 0;

	if (!major(span.device))
		return 0;
	if (test(span.device))
		return span.device;
	lowers = lowers_of(span.inode ? whole(span.device) : span);
	for (size_t i = 0; i < lowers.count && !found; i++)
		found = find_under(lowers.spans[i], test);
	free(lowers.spans);
	return found;
}

struct target_search {
	const char *const *types;
	bool found;
};

static void note_type(const struct mapper_target *target, void *context)
{
	struct target_search *search = context;

	search->found |= is_one_of(target->type, search->types);
}

static bool has_target(dev_t device, const char *const *types)
{
	struct target_search search = { .types = types };
	char name[130];

	if (sysfs_read(device, "dm/name", name, sizeof(name)))
		mapper_table(device, note_type, &search);
	return search.found;
}

static bool is_crypt(dev_t device)
{
	return has_target(device, (const char *const[]){ "crypt", NULL });
}

bool topology_encrypted(dev_t device)
{
	return find_under(whole(device), is_crypt);
}

static bool is_logical_volume(dev_t device)
{
	char uuid[130];

	sysfs_read(device, "dm/uuid", uuid, sizeof(uuid));
	return text_after(uuid, "LVM-") ||
	       has_target(device, (const char *const[]){ "thin", "snapshot-origin", NULL });
}

dev_t topology_logical_volume(dev_t device)
{
	return find_under(whole(device), is_logical_volume);
}

/* With native multipath, a namespace's parent is its subsystem, which links to the controllers. */
static bool is_on_fabric(dev_t device)
{
	char pattern[PATH_MAX], transport[32];
	bool found = false;
	glob_t files = {};

	snprintf(pattern, sizeof(pattern), "%s/dev/block/%u:%u/device/{,nvme*/}transport",
		 sysfs_root, major(device), minor(device));
	glob(pattern, GLOB_BRACE, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc && !found; i++)
		found = sysfs_read_file(files.gl_pathv[i], transport, sizeof(transport)) &&
			strcmp(transport, "pcie");
	globfree(&files);
	return found;
}

static bool has_in_path(dev_t device, const char *part)
{
	char link[PATH_MAX], target[PATH_MAX];

	snprintf(link, sizeof(link), "%s/dev/block/%u:%u", sysfs_root, major(device),
		 minor(device));
	return realpath(link, target) && strstr(target, part);
}

static bool is_remote(dev_t device)
{
	struct short_text name = sysfs_kernel_name(device);

	return text_after(name.text, "nbd") || text_after(name.text, "rbd") ||
	       is_on_fabric(device) || has_in_path(device, "/session");
}

bool topology_networked(dev_t device)
{
	return find_under(whole(device), is_remote);
}

/* By its driver, since a disk of null_blk may have any name. */
static bool is_ram_disk(dev_t device)
{
	static const char *const drivers[] = { "ramdisk", "zram", "nullb", NULL };
	FILE *stream = fopen("/proc/devices", "re");
	char line[128], driver[64];
	bool found = false;
	unsigned int number;

	if (!stream)
		return false;
	while (!found && fgets(line, sizeof(line), stream))
		found = sscanf(line, "%u %63s", &number, driver) == 2 && number == major(device) &&
			is_one_of(driver, drivers);
	fclose(stream);
	return found;
}

static bool is_loop_on_ram(dev_t device)
{
	struct statfs filesystem;
	struct stat status;
	char path[PATH_MAX];

	/* A node in /dev lies on a tmpfs, but its data does not. */
	if (!sysfs_read(device, "loop/backing_file", path, sizeof(path)) ||
	    (!stat(path, &status) && S_ISBLK(status.st_mode)))
		return false;
	/* The file may have been deleted. */
	if (statfs(path, &filesystem) && statfs(dirname(path), &filesystem))
		return false;
	return filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC;
}

static bool is_in_ram(dev_t device)
{
	/* The last is scsi_debug's adapter. */
	return is_ram_disk(device) || is_loop_on_ram(device) || has_in_path(device, "/pseudo_0/");
}

dev_t topology_ram_disk(dev_t device)
{
	return find_under(whole(device), is_in_ram);
}
