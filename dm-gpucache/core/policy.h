/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What to admit and what to evict. Training reads each sample once per epoch, so in a data set
 * larger than the cache a newcomer is worth no more than its victim, and replacing one with the
 * other only wears the SSD. A full cache therefore admits read misses only while a sample shows
 * that newcomers are read again sooner than victims.
 *
 * The policy does no I/O, and no promise depends on it. All but gc_policy_touch() needs the
 * cache's lock.
 */
#ifndef GC_POLICY_H
#define GC_POLICY_H

#include "index.h"
#include "request.h"

/* An extent's hits: 0 if it was written or read ahead, 1 if read once, and so on. */
#define GC_MAX_HITS 3u

/* A newcomer that was kept out, and the extent that it would have replaced. */
struct gc_duel {
	u64 newcomer;
	u64 victim;
	u32 victim_stamp;
	u32 started;
	u8 victim_hits;
	bool open;
};

struct gc_policy {
	u32 clock ____cacheline_aligned; /* ticks with the data that misses or is written */
	u32 tick_blocks ____cacheline_aligned;
	u32 blocks_since_tick;
	u64 random;
	u32 scan_cursor;
	int score[GC_MAX_HITS + 1];
	struct gc_duel *duels;
	u32 duel_cursor;
};

u64 gc_policy_bytes(const struct gc_layout *layout);
bool gc_policy_init(struct gc_policy *policy, const struct gc_layout *layout);
void gc_policy_destroy(struct gc_policy *policy);

/* A hit from @block on, under the shard's lock. One pass in several reads counts once. */
static inline void gc_policy_touch(const struct gc_policy *policy, struct gc_extent *extent,
				   u64 block)
{
	u32 now = READ_ONCE(policy->clock);
	u8 offset = block % GC_REGION_BLOCKS;
	bool same_pass = extent->hits && now - extent->stamp <= 1 && offset > extent->last_read;

	if (!same_pass && extent->hits < GC_MAX_HITS)
		WRITE_ONCE(extent->hits, extent->hits + 1);
	WRITE_ONCE(extent->stamp, now);
	extent->last_read = offset;
}

/* For data that the user has asked to have cached. Under the shard's lock. */
#define GC_WANTED_HITS 2u

static inline void gc_policy_want(const struct gc_policy *policy, struct gc_extent *extent)
{
	WRITE_ONCE(extent->hits, max_t(u8, extent->hits, GC_WANTED_HITS));
	WRITE_ONCE(extent->stamp, policy->clock);
}

static inline void gc_policy_stamp(const struct gc_policy *policy, struct gc_extent *new)
{
	new->stamp = policy->clock;
	new->last_read = new->origin % GC_REGION_BLOCKS;
}

static inline bool gc_policy_may_merge(const struct gc_policy *policy __maybe_unused,
				       const struct gc_extent *old, const struct gc_extent *new)
{
	return old->hits == new->hits;
}

void gc_policy_wrote(struct gc_policy *policy, u32 blocks);
/* Told of each read miss that could be cached: whether to. Evicts for it if need be. */
bool gc_policy_admit(struct gc_cache *cache, u64 start, u32 blocks);
/* NULL if none turned up; calls in a row get to every slot. */
struct gc_extent *gc_policy_victim_for_write(struct gc_cache *cache);
bool gc_policy_is_hot(const struct gc_policy *policy, const struct gc_extent *extent);

#endif
