/* SPDX-License-Identifier: GPL-2.0 */
/* Where a filesystem keeps a file's data, directory blocks and inode. Nothing here prints. */
#ifndef GCACHE_FILESYSTEM_H
#define GCACHE_FILESYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Gets bytes of the filesystem's device. */
struct sink {
	void (*take)(void *context, uint64_t start, uint64_t length);
	void *context;
};

/* The map functions may run in several threads at once. */
struct filesystem_type {
	/* Returns the state for the others, or NULL. @fd is any file on it. */
	void *(*open)(const char *device, int fd);
	/* NULL where inodes have no fixed place. */
	void (*map_inode)(void *state, uint64_t inode, const struct sink *sink);
	/* For an open file or directory. Returns 0 or -errno. */
	int (*map_content)(void *state, int fd, const struct stat *status, const struct sink *sink);
	void (*close)(void *state);
};

extern const struct filesystem_type ext4_type, xfs_type, btrfs_type;

/* Gives @sink what a read of the file would fetch. Returns all the bytes allocated, or -errno. */
int64_t fiemap_file(int fd, const struct sink *sink);

#endif
