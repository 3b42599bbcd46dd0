// SPDX-License-Identifier: GPL-2.0
#include "tree.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cache/path_lookup.h"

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

/* Returns NULL, or why files cannot be mapped to the volume. */
static const char *prepare_mapping(struct mounted *mounted, long magic)
{
	if (magic != EXT4_SUPER_MAGIC && magic != XFS_SUPER_MAGIC)
		return "its filesystem is neither ext4 nor XFS";
	if (!mounted->has_volume)
		return "its filesystem lies on more than one cache";
	if (!placement_find(&mounted->placement, mounted->device, &mounted->volume))
		return "something other than partitions, linear LVM and LUKS lies between its filesystem and the cache";
	mounted->type = magic == XFS_SUPER_MAGIC ? &xfs_type : &ext4_type;
	mounted->state = mounted->type->open(sysfs_node(mounted->device).text);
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
	mounted->why_unmapped = caches ? prepare_mapping(mounted, filesystem.f_type) :
					 "its filesystem does not show whether it is on a cache";
	return 0;
}

static int add_mounted(const char *path, dev_t device)
{
	struct mounted mounted = { .next = known, .device = device };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), result;

	if (fd < 0)
		return cli_fail("cannot open %s: %m", path);
	result = examine(&mounted, fd, path);
	close(fd);
	if (!result) {
		known = cli_allocated(malloc(sizeof(mounted)));
		*known = mounted;
	}
	return result;
}

int tree_open(struct tree *tree, const char *path)
{
	struct stat status;

	tree->path = realpath(path, NULL);
	if (!tree->path || stat(tree->path, &status))
		return cli_fail("cannot open %s: %m", path);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return cli_fail(
			"%s is neither a file nor a directory; name one on the mounted volume",
			path);
	for (tree->mounted = known; tree->mounted; tree->mounted = tree->mounted->next)
		if (tree->mounted->device == status.st_dev)
			return 0;
	if (add_mounted(tree->path, status.st_dev))
		return -1;
	tree->mounted = known;
	return 0;
}
