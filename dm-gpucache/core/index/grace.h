/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reads in flight on the SSD, and the counts of hits. Each CPU has a shard, so that hits on
 * different CPUs write to no common memory.
 *
 * A reader counts itself under one of two grace periods before it looks a block up. The reclaimer
 * begins a new period, and when the old one's counts are zero, all who could have seen the old
 * mappings are done.
 */
#ifndef GC_GRACE_H
#define GC_GRACE_H

#include "base/env.h"

#define GC_SHARDS 128u

struct gc_hits {
	u64 reads, sectors;
	u64 remaps, remap_sectors; /* those that took no I/O of ours */
};

struct gc_shard {
	spinlock_t lock;
	atomic_t readers[2];
	struct gc_hits hits;
} ____cacheline_aligned;

struct gc_readers {
	u32 period;
	struct gc_event *gone; /* signalled when a shard has no reader of the old period left */
	struct gc_shard shards[GC_SHARDS];
};

void gc_readers_init(struct gc_readers *readers, struct gc_event *gone);

/* Any shard will do, so the caller may move to another CPU meanwhile. */
static inline struct gc_shard *gc_own_shard(struct gc_readers *readers)
{
	return &readers->shards[raw_smp_processor_id() % GC_SHARDS];
}

/* Keeps every block that is mapped now or later from being reused. */
u16 gc_reader_enter(struct gc_readers *readers);
/* The same, with @shard locked. */
u16 gc_reader_enter_shard(struct gc_readers *readers, struct gc_shard *shard);
void gc_reader_leave(struct gc_readers *readers, u16 reader);

/* The reclaimer's. */
void gc_begin_grace_period(struct gc_readers *readers);
bool gc_grace_period_is_over(struct gc_readers *readers);

/* For a hit that is not remapped. */
void gc_count_hit(struct gc_readers *readers, u32 sectors);
struct gc_hits gc_all_hits(struct gc_readers *readers);

#endif
