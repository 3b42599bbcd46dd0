/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache: every layer's state in one allocation. Only the control layer sees the whole. Each other
 * layer has pointers to the parts beneath it that it uses, which cache.c sets.
 */
#ifndef GC_CACHE_H
#define GC_CACHE_H

#include "base/stats.h"
#include "meta/state.h"
#include "policy/policy.h"
#include "request/state.h"
#include "writeback/state.h"

struct gc_cache {
	/* Read by every hit, and seldom written. */
	struct gc_disks *disks;
	struct gc_ssd ssd;
	struct gc_engine engine;
	struct gc_index index;
	struct gc_readers readers;
	struct gc_policy policy;

	/* The cache's lock. Inside it comes one shard's lock or one worker's. */
	spinlock_t lock ____cacheline_aligned;
	struct gc_settings settings;
	u64 counters[GC_STAT_COUNT];
	struct gc_origin origin;
	struct gc_space space;
	struct gc_pending_free pending;
	struct gc_range_locks ranges;
	struct gc_streams streams;
	struct gc_meta meta;
	struct gc_cleaner cleaner;

	u64 memory_limit; /* at the load, and so presumably at the next */
	bool recovered; /* it has been started before */
	u64 counter_base[GC_STAT_COUNT]; /* their values at the last reset */
	u64 counted_since_ms;
	struct {
		atomic64_t reads, ns;
	} timed[2]; /* misses, hits */
};

void gc_reset_counters(struct gc_cache *cache);

#endif
