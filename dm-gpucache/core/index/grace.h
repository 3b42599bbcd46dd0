/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reads in flight on the SSD, and the counts of hits. Each CPU has a lane, so that hits on
 * different CPUs write to no common memory.
 *
 * A reader counts itself under one of two phases before it looks a block up. The reclaimer changes
 * the phase, and when the old one's counts are zero, all who could have seen the old mappings are
 * done.
 */
#ifndef GC_GRACE_H
#define GC_GRACE_H

#include "base/env.h"

#define GC_LANES 128u

struct gc_hits {
	u64 reads, sectors;
	u64 remaps, remap_sectors; /* those that took no transfer of ours */
};

struct gc_lane {
	spinlock_t lock;
	atomic_t readers[2];
	struct gc_hits hits;
} ____cacheline_aligned;

struct gc_readers {
	u32 phase;
	struct gc_event *gone; /* signalled when a lane has no reader of the old phase left */
	struct gc_lane lanes[GC_LANES];
};

void gc_readers_init(struct gc_readers *readers, struct gc_event *gone);

/* Any lane will do, so the caller may move to another CPU meanwhile. */
static inline struct gc_lane *gc_own_lane(struct gc_readers *readers)
{
	return &readers->lanes[raw_smp_processor_id() % GC_LANES];
}

/* Keeps every block that is mapped now or later from being reused. */
u16 gc_reader_enter(struct gc_readers *readers);
/* The same, with @lane locked. */
u16 gc_reader_enter_lane(struct gc_readers *readers, struct gc_lane *lane);
void gc_reader_leave(struct gc_readers *readers, u16 reader);

/* The reclaimer's. */
void gc_readers_change_phase(struct gc_readers *readers);
bool gc_old_readers_gone(struct gc_readers *readers);

/* For a hit that is not remapped. */
void gc_count_hit(struct gc_readers *readers, u32 sectors);
struct gc_hits gc_all_hits(struct gc_readers *readers);

#endif
