// SPDX-License-Identifier: GPL-2.0
#include "tree.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "blockdev/topology.h"
#include "cache/path_lookup.h"
#include "registry/stamps.h"

/* The headers of Ubuntu 22.04 lack it. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

#define ZFS_MAGIC 0x2fc12fc1

static struct mounted *known;

static bool hides_its_devices(long magic)
{
	return magic == OVERLAYFS_SUPER_MAGIC || magic == FUSE_SUPER_MAGIC ||
	       magic == ECRYPTFS_SUPER_MAGIC || magic == ZFS_MAGIC;
}

static const struct filesystem_type *type_of(long magic)
{
	return magic == EXT4_SUPER_MAGIC  ? &ext4_type :
	       magic == XFS_SUPER_MAGIC	  ? &xfs_type :
	       magic == BTRFS_SUPER_MAGIC ? &btrfs_type :
					    NULL;
}

/* 0 unless it is just one. */
static dev_t device_under(int fd, const struct stat *status)
{
	struct device_list members;
	dev_t device;

	if (major(status->st_dev))
		return status->st_dev;
	members = topology_btrfs_members(fd);
	device = members.count == 1 ? *members.devices : 0;
	free(members.devices);
	return device;
}

/* Returns NULL, or why files cannot be mapped to the volume. */
static const char *prepare_mapping(struct mounted *mounted, int fd, long magic)
{
	mounted->type = type_of(magic);
	if (!mounted->type)
		return "its filesystem is none of ext4, XFS and btrfs";
	if (!mounted->has_volume)
		return "its filesystem lies on more than one cache";
	if (!mounted->device)
		return "its filesystem has more than one device";
	if (!placement_find(&mounted->placement, mounted->device, &mounted->volume))
		return "something other than partitions, linear LVM and LUKS lies between its filesystem and the cache";
	mounted->state = mounted->type->open(sysfs_node(mounted->device).text, fd);
	return mounted->state ? NULL : "its filesystem's layout is unreadable or not supported";
}

static int examine(struct mounted *mounted, int fd, const char *path)
{
	int caches = path_lookup_find(fd, &mounted->volume);
	struct statfs filesystem;

	if (caches < 0)
		return -1;
	if (fstatfs(fd, &filesystem))
		return cli_fail("cannot examine %s: %m", path);
	if (!caches && !hides_its_devices(filesystem.f_type))
		return path_lookup_refuse(path);
	mounted->has_volume = caches == 1;
	if (mounted->has_volume && path_lookup_require_ssd(&mounted->volume))
		return -1;
	mounted->why_unmapped = caches ? prepare_mapping(mounted, fd, filesystem.f_type) :
					 "its filesystem does not show whether it is on a cache";
	return 0;
}

/* The kernel's word, not the caller's. @path has PATH_MAX bytes. */
static int find_path(int fd, char *path, struct stat *status)
{
	char handle[32];
	ssize_t length;

	snprintf(handle, sizeof(handle), "/proc/self/fd/%d", fd);
	length = readlink(handle, path, PATH_MAX - 1);
	if (length < 0 || fstat(fd, status))
		return cli_fail("cannot examine a path that was given: %m");
	path[length] = '\0';
	return 0;
}

static int find_mounted(struct tree *tree, int fd)
{
	struct mounted mounted = { .next = known };
	char path[PATH_MAX];
	struct stat status;

	if (find_path(fd, path, &status))
		return -1;
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return cli_fail("%s is neither a file nor a directory", path);
	for (tree->mounted = known; tree->mounted; tree->mounted = tree->mounted->next)
		if (tree->mounted->files_device == status.st_dev)
			return 0;
	mounted.files_device = status.st_dev;
	mounted.device = device_under(fd, &status);
	if (examine(&mounted, fd, path))
		return -1;
	known = cli_allocated(malloc(sizeof(mounted)));
	*known = mounted;
	tree->mounted = known;
	return 0;
}

int tree_open(struct tree *tree, const struct caller *caller)
{
	struct operand_files files;
	struct stat status = {};
	int result;

	if (caller->open(tree->operand, &files))
		return -1;
	result =
		find_path(files.named, tree->pin.path, &status) ?: find_mounted(tree, files.sample);
	tree->has_name = *tree->pin.path == '/' && status.st_nlink &&
			 (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
	if (!result && tree->stamped && tree->has_name)
		tree->stamps = stamps_line(tree->pin.path, files.named);
	close(files.named);
	close(files.sample);
	return result;
}

/* Each subvolume of a btrfs has a device number of its own. */
bool tree_holds(const struct tree *tree, int fd, const struct stat *status)
{
	const struct mounted *mounted = tree->mounted;
	struct statfs filesystem;

	/* An overlay may show the number of the filesystem beneath it. */
	if (fstatfs(fd, &filesystem) || type_of(filesystem.f_type) != mounted->type)
		return false;
	return status->st_dev == mounted->files_device ||
	       device_under(fd, status) == mounted->device;
}

void tree_close_filesystems(void)
{
	for (struct mounted *mounted = known; mounted; mounted = mounted->next) {
		if (mounted->state)
			mounted->type->close(mounted->state);
		mounted->state = NULL;
	}
}
