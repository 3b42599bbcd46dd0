/* SPDX-License-Identifier: GPL-2.0 */
/*
 * While a cache that may be dirty is not loaded, gcache_assemble holds its origin exclusively, so
 * that nothing can mount, unlock or activate it. The guard steps aside for the other tools.
 */
#ifndef GCACHE_ORIGIN_LOCK_H
#define GCACHE_ORIGIN_LOCK_H

#include <stdbool.h>
#include <sys/types.h>

#define GC_RUN_DIRECTORY "/run/gpucache"

/* Returns once no guard holds @origin. None holds it or loads its cache until the caller exits. */
void guard_yield(dev_t origin);

struct guard {
	dev_t origin; /* 0 while nothing is held */
	int device, lock;
};

/* Whether a tool that called guard_yield() is still running. */
bool guard_is_wanted(dev_t origin);
/* Returns 0, -EAGAIN if a tool wants the origin, or -errno. */
int guard_take(struct guard *guard, dev_t origin, const char *path);
void guard_drop(struct guard *guard);

#endif
