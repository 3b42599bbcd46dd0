/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks a tree the way a cold array likes it: several directories at once, each in inode order.
 * It stays on one filesystem, and follows symbolic links only to regular files.
 */
#ifndef GCACHE_WARM_WALK_H
#define GCACHE_WARM_WALK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct walk_counts {
	_Atomic uint64_t files, directories;
	_Atomic uint64_t vanished, unreadable;
	_Atomic uint64_t not_followed; /* other mounts, and links to them or to directories */
};

struct walk_visitor {
	/*
	 * Runs in several threads at once, and returns 0 or -errno. For what is neither a file nor
	 * a directory, @fd is -1 and @status has only the inode's number.
	 */
	int (*visit)(void *context, int fd, const struct stat *status);
	/* Is told where a link has led to a file, in several threads too. May be NULL. */
	void (*followed)(void *context, const char *target);
	/* Shows progress; called a few times a second. May be NULL. */
	void (*tick)(void *context);
	void *context;
	bool quiet; /* an earlier walk has named what is left out */
};

/* O_NOATIME, for those who may ask it for others' files. */
int walk_no_atime(void);
/* @path has no symbolic links in it. Ends early on an interrupt. */
void walk_tree(const char *path, const struct walk_visitor *visitor, struct walk_counts *counts);

#endif
