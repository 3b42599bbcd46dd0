// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "blockdev/device.h"
#include "files/filesystem.h"
#include "util/cli.h"

/* Offsets in the superblock, of fields that never change. */
enum {
	SUPER_REALTIME_BLOCKS = 16,
	SUPER_GROUP_BLOCKS = 84,
	SUPER_BLOCK_LOG = 120,
	SUPER_INODE_LOG = 122,
	SUPER_GROUP_BLOCKS_LOG = 124,
	SUPER_BYTES = 4096,
};

/* XFS reads inodes in clusters, which lie within an aligned chunk of this many. */
#define CHUNK_INODES 64
/* A directory has three parts of 32 GiB: entries, their index, and free space. */
#define DIRECTORY_SECTORS (3ll << 26)
#define EXTENTS_PER_CALL 32

/* struct getbmap, in sectors. The first of an array is the request. */
struct bmap {
	int64_t offset, block, length;
	int32_t count, entries;
};

#define XFS_IOC_GETBMAP _IOWR('X', 38, struct bmap)

struct geometry {
	uint64_t group_bytes;
	unsigned int inode_log, group_inodes_log;
};

static struct geometry *parse_super(const uint8_t *super)
{
	unsigned int block_log = super[SUPER_BLOCK_LOG], inode_log = super[SUPER_INODE_LOG];
	struct geometry *geometry;
	uint64_t realtime_blocks;
	uint32_t group_blocks;

	memcpy(&realtime_blocks, super + SUPER_REALTIME_BLOCKS, sizeof(realtime_blocks));
	memcpy(&group_blocks, super + SUPER_GROUP_BLOCKS, sizeof(group_blocks));
	/* FIEMAP does not say that a realtime file is on another device. */
	if (memcmp(super, "XFSB", 4) || realtime_blocks || block_log > 16 ||
	    inode_log > block_log || super[SUPER_GROUP_BLOCKS_LOG] > 32)
		return NULL;
	geometry = cli_allocated(malloc(sizeof(*geometry)));
	geometry->group_bytes = (uint64_t)be32toh(group_blocks) << block_log;
	geometry->inode_log = inode_log;
	geometry->group_inodes_log = super[SUPER_GROUP_BLOCKS_LOG] + block_log - inode_log;
	return geometry;
}

static void *open_xfs(const char *path, int fd __attribute__((unused)))
{
	uint8_t *super = device_buffer(SUPER_BYTES);
	struct geometry *geometry = NULL;
	struct device device;

	if (!device_find(&device, path) && !device_open(&device, DEVICE_QUIET)) {
		if (!device_read(&device, super, SUPER_BYTES, 0))
			geometry = parse_super(super);
		device_close(&device);
	}
	free(super);
	return geometry;
}

/* An inode's number is its allocation group and its place in it. */
static void map_inode(void *state, uint64_t inode, const struct sink *sink)
{
	const struct geometry *geometry = state;
	uint64_t group = inode >> geometry->group_inodes_log;
	uint64_t index = inode - (group << geometry->group_inodes_log);

	index -= index % CHUNK_INODES;
	sink->take(sink->context, group * geometry->group_bytes + (index << geometry->inode_log),
		   (uint64_t)CHUNK_INODES << geometry->inode_log);
}

/* XFS has no FIEMAP for directories. */
static int map_directory(int fd, const struct sink *sink)
{
	struct bmap map[1 + EXTENTS_PER_CALL] = {
		{ .length = DIRECTORY_SECTORS, .count = CLI_COUNT(map) },
	};

	/* Each call moves the request on. */
	do {
		if (ioctl(fd, XFS_IOC_GETBMAP, map))
			return -errno;
		for (int i = 1; i <= map->entries; i++)
			if (map[i].block >= 0)
				sink->take(sink->context, map[i].block * S_BLKSIZE,
					   map[i].length * S_BLKSIZE);
	} while (map->entries == EXTENTS_PER_CALL && map->length > 0);
	return 0;
}

static int map_content(void *state, int fd, const struct stat *status, const struct sink *sink)
{
	int64_t result = S_ISDIR(status->st_mode) ? map_directory(fd, sink) : fiemap_file(fd, sink);

	(void)state;
	return result < 0 ? result : 0;
}

const struct filesystem_type xfs_type = { open_xfs, map_inode, map_content, free };
