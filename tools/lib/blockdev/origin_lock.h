/* SPDX-License-Identifier: GPL-2.0 */
/*
 * While a cache that may be dirty is not loaded, gcache_assemble holds its origin exclusively, so
 * that nothing can mount, unlock or activate it. It gives the lock up for the other tools.
 */
#ifndef GCACHE_ORIGIN_LOCK_H
#define GCACHE_ORIGIN_LOCK_H

#include <stdbool.h>
#include <sys/types.h>

#define GC_RUN_DIRECTORY "/run/gpucache"

/* Returns once @origin is unlocked. Nothing locks it or loads its cache until the caller exits. */
void origin_lock_preempt(dev_t origin);

struct origin_lock {
	dev_t origin; /* 0 while nothing is held */
	int device, held;
};

/* Whether a tool that called origin_lock_preempt() is still running. */
bool origin_lock_is_wanted(dev_t origin);
/* Returns 0, -EAGAIN if a tool wants the origin, or -errno. */
int origin_lock_acquire(struct origin_lock *lock, dev_t origin, const char *path);
void origin_lock_release(struct origin_lock *lock);

#endif
