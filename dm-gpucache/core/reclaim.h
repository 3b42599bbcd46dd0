/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reclaimer: the thread that evicts ahead of need, and frees what commits have let go. It is not
 * the committer, so that no flush waits for an eviction, and no freeing for a flush of the origin.
 */
#ifndef GC_RECLAIM_H
#define GC_RECLAIM_H

#include "index.h"
#include "request.h"

void gc_reclaimer_run(void *cache);

void gc_evict(struct gc_cache *cache, struct gc_extent *victim);

#endif
