/* SPDX-License-Identifier: GPL-2.0 */
/* The loaded caches that a file's filesystem is built on. */
#ifndef GCACHE_PATH_LOOKUP_H
#define GCACHE_PATH_LOOKUP_H

#include "cache/volume.h"

/* Returns how many there are, with the first one in @volume, or -1. */
int path_lookup_find(int fd, struct volume *volume);
/* Tells the user that @path has none. Returns -1. */
int path_lookup_refuse(const char *path);
/* Fails unless the cache has an SSD that works. */
int path_lookup_require_ssd(const struct volume *volume);

#endif
