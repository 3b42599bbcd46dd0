/* SPDX-License-Identifier: GPL-2.0 */
/* What writes to a volume, and whether a freeze would stop all of it. */
#ifndef GCACHE_CTL_USERS_H
#define GCACHE_CTL_USERS_H

#include "cache/volume.h"

struct filesystem {
	int fd;
	char *path;
	dev_t id; /* of its superblock */
	bool read_only;
};

/* In both lists, each comes before what it is built on. */
struct users {
	struct device_list devices; /* the volume and those above it */
	struct filesystem *filesystems;
	size_t count;
};

/* Fails if a filesystem must not be frozen, or if something else could go on writing. */
int users_find(const struct volume *volume, struct users *users);
/* Also after users_find() has failed. */
void users_close(struct users *users);

#endif
