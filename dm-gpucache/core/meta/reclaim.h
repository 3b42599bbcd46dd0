/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reclaimer: the thread that evicts ahead of need, and frees what commits have let go. It is
 * not the committer, so that no flush waits for an eviction, and no freeing for a flush of the
 * origin.
 */
#ifndef GC_RECLAIM_H
#define GC_RECLAIM_H

#include "policy/admission.h"

struct gc_meta;

void gc_reclaimer_run(void *meta);

/* With the cache's lock: as gc_miss_begin(), and evicts for the miss if the policy says so. */
struct gc_admission gc_admit_miss(struct gc_meta *meta, u64 start, u32 blocks, u64 first);

#endif
