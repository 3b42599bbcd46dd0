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

/* The rest needs the cache's lock. Evicts for the miss if the policy says so. */
struct gc_admission gc_admit_miss(struct gc_meta *meta, struct gc_miss *miss);
/* For the surroundings of a miss with this @claim. They get only what is worthless. */
bool gc_admit_around(struct gc_meta *meta, const struct gc_claim *claim, u32 blocks);
/* They are woken once a second. */
struct list_head *gc_tick_waiters(struct gc_meta *meta);

#endif
