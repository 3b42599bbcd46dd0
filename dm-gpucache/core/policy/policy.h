/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What to admit and what to evict: the cache keeps what saves the array the most time. Data that
 * nobody reads saves nothing, data that streams a little, and data that is read by seeks much. Each
 * replaces what ranks below it, and never what ranks above. Between equals, replacing mostly just
 * wears the SSD, so it takes samples that show otherwise. See docs/internals/policy.md.
 *
 * The policy does no I/O, and no promise depends on it. All but gc_policy_touch() needs the
 * cache's lock.
 */
#ifndef GC_POLICY_H
#define GC_POLICY_H

#include "index/alloc.h"
#include "policy/ghost.h"
#include "policy/order.h"
#include "policy/sample.h"
#include "policy/seq_evict.h"
#include "policy/swap.h"
#include "policy/zone.h"

#define GC_TICKS_PER_CACHE 256u
#define GC_QUICK_TICKS (GC_TICKS_PER_CACHE / 8)
/* In an extent's last_read: though a pass has fetched it, it has since been read by a seek. */
#define GC_SOUGHT 0x80u

struct gc_hit_ends;

struct gc_policy {
	u32 clock ____cacheline_aligned; /* ticks with the data that misses or is written */
	struct gc_hit_ends *hit_ends;
	struct gc_zones zones;
	struct gc_swap swap;
	u32 tick_blocks;
	u32 blocks_since_tick;
	spinlock_t *lock;
	struct gc_index *index;
	struct gc_space *space;
	u64 random;
	u32 scan_cursor;
	u32 crowding;
	u32 seeks_at_once; /* how many more are put down to several readers */
	u32 taken_alone; /* blocks of data sets, less what loaders have missed since */
	struct gc_order order;
	struct gc_ghosts ghosts;
	struct gc_samples samples;
	struct gc_seq_evict seq_evict;
};

u64 gc_policy_bytes(const struct gc_layout *layout);
bool gc_policy_init(struct gc_policy *policy, const struct gc_layout *layout);
void gc_policy_destroy(struct gc_policy *policy);

static inline bool gc_is_streamed(const struct gc_extent *extent)
{
	return (READ_ONCE(extent->flags) & GC_STREAMED) &&
	       !(READ_ONCE(extent->last_read) & GC_SOUGHT);
}

/* Marks what a pass has fetched as sought, unless the hit begins where another has ended. */
void gc_touch_streamed(const struct gc_policy *policy, struct gc_extent *extent, u64 block,
		       u32 blocks);

/*
 * A hit from @block on. One pass in several reads counts once. With no lock, a count may be lost,
 * or go to the slot's next extent.
 */
static inline void gc_policy_touch(const struct gc_policy *policy, struct gc_extent *extent,
				   u64 block, u32 blocks)
{
	u32 now = READ_ONCE(policy->clock), idle = now - READ_ONCE(extent->stamp);
	u8 offset = block % GC_REGION_BLOCKS, hits = READ_ONCE(extent->hits);
	u8 last_read = READ_ONCE(extent->last_read);
	bool same_pass = hits && idle <= 1 && offset > last_read % GC_REGION_BLOCKS;

	/* Left as it is, the extent stays in every CPU's cache. */
	if (hits < GC_MAX_HITS || idle) {
		WRITE_ONCE(extent->hits, hits + (!same_pass && hits < GC_MAX_HITS));
		WRITE_ONCE(extent->stamp, now);
		WRITE_ONCE(extent->last_read, offset | (last_read & GC_SOUGHT));
	}
	if (READ_ONCE(extent->flags) & GC_STREAMED)
		gc_touch_streamed(policy, extent, block, blocks);
	gc_zone_note_read(&policy->zones, block, blocks);
	if (unlikely(READ_ONCE(policy->swap.table)))
		gc_swap_note_read(&policy->swap, block, blocks);
}

/* For data that the user has asked to have cached. */
#define GC_WANTED_HITS GC_MAX_HITS

static inline void gc_policy_want(const struct gc_policy *policy, struct gc_extent *extent)
{
	lockdep_assert_held(policy->lock);
	WRITE_ONCE(extent->hits, max_t(u8, READ_ONCE(extent->hits), GC_WANTED_HITS));
	WRITE_ONCE(extent->stamp, policy->clock);
	WRITE_ONCE(extent->last_read, READ_ONCE(extent->last_read) | GC_SOUGHT);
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

/* What a read may have without a contest. */
struct gc_claim {
	u64 silent_since; /* zones that were last read before this have no job any more */
	bool by_pass;
	bool alone; /* not by loaders, so it may be a backup that is not known yet */
	bool spares_data_sets;
	bool swaps; /* and what this epoch has read already */
};

/* The idlest extent of each kind in a random sample, or NULL. */
struct gc_victims {
	struct gc_extent *worthless; /* next to the claim */
	struct gc_extent *of[GC_MAX_HITS + 1]; /* its equals, for each count of hits */
	bool any; /* any of those */
	struct gc_extent *failed; /* on probation, and not read again in time */
	u32 looks; /* at slots, to find them */
};

u32 gc_policy_random(struct gc_policy *policy, u32 limit);
/* A random slot, which may be free. */
struct gc_extent *gc_draw_slot(struct gc_policy *policy);
/* The count of hits that the extent is judged by. */
u8 gc_frequency(const struct gc_policy *policy, const struct gc_extent *extent);
bool gc_is_worthless(const struct gc_policy *policy, const struct gc_claim *claim,
		     const struct gc_extent *extent);
/* Without a @claim, all count as equals. */
struct gc_victims gc_draw_victims(struct gc_policy *policy, const struct gc_claim *claim);
/* Takes the worst out of @victims. NULL if none is left. */
struct gc_extent *gc_take_worst(const struct gc_policy *policy, struct gc_victims *victims,
				bool for_write);

void gc_policy_wrote(struct gc_policy *policy, u32 blocks);
/* @claim is that of the read that replaces it, or NULL. */
void gc_policy_evicting(struct gc_policy *policy, const struct gc_extent *victim,
			const struct gc_claim *claim);
/* NULL if none turned up; calls in a row get to every slot. */
struct gc_extent *gc_policy_victim_for_write(struct gc_policy *policy);
/* Whether it belongs to a running job. */
bool gc_policy_in_use(const struct gc_policy *policy, const struct gc_extent *extent);

#endif
