/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache's state, and the header that the core's own files include.
 *
 * One spinlock, the cache's lock, covers all that changes: extents, free space, claims, the open
 * batch and the totals. Remapped hits do not take it. Threads do what must wait:
 *
 *	worker		runs the steps of requests that left the fast path
 *	fill workers	run the steps of fills, which allocate and copy
 *	committer	commits, and ends flushes; alone in writing metadata
 *	reclaimer	evicts, and frees space
 *	cleaner		writes dirty data back; alone in writing the origin's fingerprinted head
 *
 * Lock order: the cache's lock, then one lane's lock or the worker's.
 */
#ifndef GC_CACHE_H
#define GC_CACHE_H

#include "gpucache.h"

#include "claim.h"
#include "cleaner.h"
#include "commit.h"
#include "fingerprint.h"
#include "io.h"
#include "journal.h"
#include "limbo.h"
#include "log.h"
#include "map.h"
#include "pattern.h"
#include "policy.h"
#include "reader.h"
#include "reclaim.h"
#include "room.h"

#define GC_SCRATCH_BLOCKS 8u

struct gc_cache {
	/* Read by every hit, and seldom written. */
	struct gc_disks *disks;
	u64 data_start;
	enum gc_state state;
	struct gc_index index;
	struct gc_readers readers;
	struct gc_policy policy;

	spinlock_t lock ____cacheline_aligned;
	struct gc_settings settings;
	struct gc_limits limits;
	struct gc_totals totals;
	struct gc_space space;
	struct gc_limbo limbo;
	u64 whole_blocks; /* of the origin; a partial last block is never cached */
	u32 writing_blocks; /* of cached writes in flight */
	u32 filling_blocks;
	u64 fills_ended; /* blocks */
	bool read_only;
	bool dirty_announced; /* the superblock says that there may be dirty data */
	bool only_hot_left; /* eviction would have to take data that is read again and again */
	bool victims_scarce; /* the last search for them was broken off */
	bool copy_waits; /* a large write has run out of room since the last round of evictions */
	bool origin_unflushed; /* a request from above has tried to change it */
	bool origin_owes_flush; /* and has been told that it succeeded */
	bool writeback_unflushed; /* the last batch failed, and may have reached the origin in part */
	bool room_changed; /* for the better, since the room's waiters last looked */
	bool stopping;
	struct list_head room_waiters;
	struct list_head fill_waiters; /* for any fill to end */
	/* For partial blocks, set aside so that such requests finish whatever memory there is. */
	void *scratch[GC_SCRATCH_BLOCKS];
	u32 scratch_count;
	struct list_head scratch_waiters;
	u64 counters[GC_FIGURE_COUNT];
	u64 counter_base[GC_FIGURE_COUNT]; /* their values at the last reset */
	struct {
		atomic64_t reads, ns;
	} timed[2]; /* misses, hits */
	struct gc_pattern pattern;
	struct gc_claims claims;
	struct gc_journal journal;
	struct gc_fingerprint fingerprint;

	struct gc_worker worker, fill_worker;
	struct gc_task reclaimer;
	struct gc_committer committer;
	struct gc_cleaner cleaner;

	/* The committer's while it runs. The uuid and the layout never change. */
	struct gc_super super;
	struct gc_super_copies super_copies;
	struct gc_log log;
	bool recovered; /* it has been started before */
};

void gc_reset_counters(struct gc_cache *cache);

static inline u32 gc_setting(const struct gc_cache *cache, enum gc_setting setting)
{
	return cache->settings.value[setting];
}

/* As by a copy, or by many small writes at once. */
static inline bool gc_ssd_is_kept_busy(const struct gc_cache *cache)
{
	return cache->writing_blocks >= GC_LARGE_WRITE_BLOCKS;
}

static inline void gc_wake_committer(struct gc_cache *cache)
{
	gc_event_signal(&cache->committer.task.wake);
}

static inline void gc_wake_reclaimer(struct gc_cache *cache)
{
	gc_event_signal(&cache->reclaimer.wake);
}

/* With the cache's lock. The reclaimer passes it on, so that many changes cost one retry. */
static inline void gc_room_changed(struct gc_cache *cache)
{
	if (likely(list_empty(&cache->room_waiters)))
		return;
	cache->room_changed = true;
	gc_wake_reclaimer(cache);
}

static inline void gc_wake_cleaner(struct gc_cache *cache)
{
	gc_event_signal(&cache->cleaner.task.wake);
}

static inline struct gc_transfer gc_data_transfer(const struct gc_cache *cache, enum gc_op op,
						  struct gc_run run, void **blocks)
{
	return gc_block_transfer(GC_SSD, op, cache->data_start + run.start, run.blocks, blocks);
}

#endif
