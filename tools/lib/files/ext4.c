// SPDX-License-Identifier: GPL-2.0
/* libext2fs only reads here, through the buffers that the mounted filesystem uses too. */
#include <pthread.h>
#include <sys/param.h>
#include <sys/types.h>

#include <ext2fs/ext2fs.h>

#include "files/filesystem.h"

/* With an inode, ext4 reads the aligned window of the table around it, and one block more. */
#define INODE_READAHEAD_BLOCKS 32

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void *open_ext4(const char *device, int fd __attribute__((unused)))
{
	/* Checksums lag behind while it is mounted, and newer features move no inode table. */
	int flags = EXT2_FLAG_64BITS | EXT2_FLAG_IGNORE_CSUM_ERRORS | EXT2_FLAG_FORCE |
		    EXT2_FLAG_SKIP_MMP;
	ext2_filsys fs;

	return ext2fs_open(device, flags, 0, 0, unix_io_manager, &fs) ? NULL : fs;
}

static void take_blocks(ext2_filsys fs, const struct sink *sink, blk64_t start, blk64_t end)
{
	sink->take(sink->context, start * fs->blocksize, (end - start) * fs->blocksize);
}

static void map_inode(void *state, uint64_t inode, const struct sink *sink)
{
	ext2_filsys fs = state;
	uint64_t index = (inode - 1) % fs->super->s_inodes_per_group;
	blk64_t table, block, start;

	if (!inode || inode > fs->super->s_inodes_count)
		return;
	table = ext2fs_inode_table_loc(fs, ext2fs_group_of_ino(fs, inode));
	block = table + index * EXT2_INODE_SIZE(fs->super) / fs->blocksize;
	start = MAX(table, block - block % INODE_READAHEAD_BLOCKS);
	take_blocks(fs, sink, start,
		    MIN(start + INODE_READAHEAD_BLOCKS + 1, table + fs->inode_blocks_per_group));
}

static int take_if_index(ext2_filsys fs, blk64_t *block, e2_blkcnt_t position, blk64_t parent,
			 int offset, void *sink)
{
	(void)parent, (void)offset;
	if (position < 0)
		take_blocks(fs, sink, *block, *block + 1);
	return 0;
}

/* The extent tree and the attribute block, which FIEMAP leaves out. */
static void map_indexes(ext2_filsys fs, ext2_ino_t number, const struct sink *sink)
{
	struct ext2_inode inode;

	pthread_mutex_lock(&library_lock);
	if (!ext2fs_read_inode(fs, number, &inode)) {
		blk64_t attributes = ext2fs_file_acl_block(fs, &inode);

		if (attributes)
			take_blocks(fs, sink, attributes, attributes + 1);
		ext2fs_block_iterate3(fs, number, BLOCK_FLAG_READ_ONLY, NULL, take_if_index,
				      (void *)sink);
	}
	pthread_mutex_unlock(&library_lock);
}

static int map_content(void *state, int fd, const struct stat *status, const struct sink *sink)
{
	int64_t allocated = fiemap_file(fd, sink);

	if (allocated < 0)
		return allocated;
	if (status->st_blocks * S_BLKSIZE > allocated)
		map_indexes(state, status->st_ino, sink);
	return 0;
}

static void close_ext4(void *state)
{
	ext2fs_free(state);
}

const struct filesystem_type ext4_type = { open_ext4, map_inode, map_content, close_ext4 };
