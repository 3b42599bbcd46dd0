/* SPDX-License-Identifier: GPL-2.0 */
/* The folder in which gcache_warm lists the pinned paths of a cache. */
#ifndef GCACHE_PINLIST_H
#define GCACHE_PINLIST_H

#include <limits.h>
#include <stdint.h>

extern const char *pinlist_root;

struct pinlist_name {
	char text[PATH_MAX];
};

/* The path of @file in the cache's folder or, if that is empty, of the folder. */
struct pinlist_name pinlist_name(const uint8_t *uuid, const char *file);
/*
 * Removes the folder of a cache that is gone, and only warns if it cannot. Not while writes wait
 * for this process: the folder may be on the volume.
 */
void pinlist_forget(const uint8_t *uuid);

#endif
