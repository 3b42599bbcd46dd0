/* SPDX-License-Identifier: GPL-2.0 */
/* A directory's entries, in batches of bounded size that are sorted by inode. */
#ifndef GCACHE_WARM_LISTING_H
#define GCACHE_WARM_LISTING_H

#include <dirent.h>
#include <stdbool.h>

struct entry {
	ino_t inode;
	unsigned char type;
	char name[];
};

struct listing {
	struct entry **entries;
	size_t count;
	int error; /* the errno that ended it early */
};

/* Replaces the batch, which starts as zeroes, with the next one. False, and empty, at the end. */
bool listing_next(struct listing *listing, DIR *directory);

#endif
