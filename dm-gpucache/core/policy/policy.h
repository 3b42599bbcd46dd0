/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What to admit and what to evict. Training reads each sample once per epoch, so in a data set
 * larger than the cache a candidate is worth no more than its victim, and replacing one with the
 * other only wears the SSD. A full cache therefore admits read misses only while a sample shows
 * that candidates are read again sooner than victims. See docs/internals/policy.md.
 *
 * The policy does no I/O, and no promise depends on it. All but gc_policy_touch() needs the
 * cache's lock.
 */
#ifndef GC_POLICY_H
#define GC_POLICY_H

#include "index/alloc.h"
#include "policy/ghost.h"
#include "policy/sample.h"
#include "policy/seq_evict.h"

#define GC_TICKS_PER_CACHE 256u

struct gc_policy {
	u32 clock ____cacheline_aligned; /* ticks with the data that misses or is written */
	u32 tick_blocks ____cacheline_aligned;
	u32 blocks_since_tick;
	spinlock_t *lock;
	struct gc_index *index;
	struct gc_space *space;
	u64 random;
	u32 scan_cursor;
	struct gc_ghosts ghosts;
	struct gc_samples samples;
	struct gc_seq_evict seq_evict;
};

u64 gc_policy_bytes(const struct gc_layout *layout);
bool gc_policy_init(struct gc_policy *policy, const struct gc_layout *layout);
void gc_policy_destroy(struct gc_policy *policy);

/*
 * A hit from @block on. One pass in several reads counts once. With no lock, a count may be lost,
 * or go to the slot's next extent.
 */
static inline void gc_policy_touch(const struct gc_policy *policy, struct gc_extent *extent,
				   u64 block)
{
	u32 now = READ_ONCE(policy->clock), idle = now - READ_ONCE(extent->stamp);
	u8 offset = block % GC_REGION_BLOCKS, hits = READ_ONCE(extent->hits);
	bool same_pass = hits && idle <= 1 && offset > READ_ONCE(extent->last_read);

	/* Left as it is, the extent stays in every CPU's cache. */
	if (hits == GC_MAX_HITS && !idle)
		return;
	if (!same_pass && hits < GC_MAX_HITS)
		WRITE_ONCE(extent->hits, hits + 1);
	WRITE_ONCE(extent->stamp, now);
	WRITE_ONCE(extent->last_read, offset);
}

/* For data that the user has asked to have cached. */
#define GC_WANTED_HITS 2u

static inline void gc_policy_want(const struct gc_policy *policy, struct gc_extent *extent)
{
	lockdep_assert_held(policy->lock);
	WRITE_ONCE(extent->hits, max_t(u8, READ_ONCE(extent->hits), GC_WANTED_HITS));
	WRITE_ONCE(extent->stamp, policy->clock);
}

static inline void gc_policy_stamp(const struct gc_policy *policy, struct gc_extent *new)
{
	lockdep_assert_held(policy->lock);
	new->stamp = policy->clock;
	new->last_read = new->origin % GC_REGION_BLOCKS;
}

/* Data that is read stays apart if there are slots for it, so that each part has its own fate. */
static inline bool gc_policy_may_merge(const struct gc_policy *policy, const struct gc_extent *old,
				       const struct gc_extent *new)
{
	lockdep_assert_held(policy->lock);
	return READ_ONCE(old->hits) == new->hits &&
	       (!new->hits || !(old->blocks >> policy->ghosts.unit_shift));
}

static inline u32 gc_idle_ticks(const struct gc_policy *policy, const struct gc_extent *extent)
{
	lockdep_assert_held(policy->lock);
	return policy->clock - READ_ONCE(extent->stamp);
}

/* For each count of hits, the idlest extent of a random sample, or NULL. */
struct gc_victims {
	struct gc_extent *of[GC_MAX_HITS + 1];
	bool any; /* any of those */
	struct gc_extent *failed; /* on probation, and not read again in time */
	u32 looks; /* at slots, to find them */
};

u32 gc_policy_random(struct gc_policy *policy, u32 limit);
/* The count of hits that the extent is judged by. */
u8 gc_frequency(const struct gc_policy *policy, const struct gc_extent *extent);
struct gc_victims gc_draw_victims(struct gc_policy *policy);
/* Takes the worst out of @victims. NULL if none is left. */
struct gc_extent *gc_take_worst(const struct gc_policy *policy, struct gc_victims *victims,
				bool for_write);

void gc_policy_wrote(struct gc_policy *policy, u32 blocks);
void gc_policy_evicting(struct gc_policy *policy, const struct gc_extent *victim);
/* NULL if none turned up; calls in a row get to every slot. */
struct gc_extent *gc_policy_victim_for_write(struct gc_policy *policy);
bool gc_policy_is_hot(const struct gc_policy *policy, const struct gc_extent *extent);

#endif
