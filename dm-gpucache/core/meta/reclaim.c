// SPDX-License-Identifier: GPL-2.0
#include "meta/reclaim.h"
#include "base/stats.h"
#include "meta/map.h"
#include "meta/state.h"
#include "policy/policy.h"

#define TICK_MS 1000u
/* Each is a miss of the CPU's cache, under the lock. As a rule, it is enough for 32 victims. */
#define LOOKS_PER_MISS 1024u
#define LOOKS_PER_EVICTION 16u
/* This many samples of nothing but hot data show that there is little else. */
#define HOT_SAMPLES 8u
/* Where victims are rare, freeing gets its turn after this many searches that found none. */
#define EMPTY_SAMPLES 32u

static void evict(struct gc_meta *meta, struct gc_extent *victim, const struct gc_claim *claim)
{
	gc_trace(meta->disks, GC_TRACE_EVICT, gc_sectors(victim->origin),
		 gc_sectors(victim->blocks));
	meta->counters[GC_REPLACEMENTS]++;
	meta->counters[GC_EVICTED_BYTES] += (u64)victim->blocks * GC_BLOCK_SIZE;
	if (!claim && gc_policy_in_use(meta->policy, victim))
		meta->counters[GC_DISPLACED_BYTES] += (u64)victim->blocks * GC_BLOCK_SIZE;
	gc_policy_evicting(meta->policy, victim, claim);
	gc_map_remove(meta, victim);
}

/*
 * Once a miss has had one victim it is admitted, and the reclaimer finds any that it lacks. But the
 * reclaimer takes what it must, so a pass has to find them all.
 */
static bool make_room(struct gc_meta *meta, struct gc_miss *miss)
{
	u32 freed = 0;

	while (freed < miss->blocks && gc_spare_blocks(meta) < miss->blocks) {
		struct gc_extent *victim = NULL;

		if (miss->looks < LOOKS_PER_MISS && gc_may_log_eviction(meta))
			victim = gc_victim_for_miss(meta->policy, miss);
		if (!victim)
			return freed && !miss->claim.by_pass;
		freed += victim->blocks;
		evict(meta, victim, &miss->claim);
	}
	return true;
}

struct gc_admission gc_admit_miss(struct gc_meta *meta, struct gc_miss *miss)
{
	lockdep_assert_held(meta->lock);
	gc_miss_begin(meta->policy, miss);
	return gc_miss_end(meta->policy, miss, make_room(meta, miss));
}

/* What lies together on the origin mostly does on the SSD, and is quick to fetch again. */
static u32 evict_span(struct gc_meta *meta, const struct gc_claim *claim, u64 block, u32 *looks)
{
	u64 at = round_down(block, GC_BOUNDARY_BLOCKS), end = at + GC_BOUNDARY_BLOCKS;
	struct gc_extent *extent;
	u32 freed = 0;

	while (*looks < LOOKS_PER_MISS && gc_may_log_eviction(meta) &&
	       (extent = gc_index_first(meta->index, at, end))) {
		at = gc_extent_end(extent);
		*looks += LOOKS_PER_EVICTION;
		if (!gc_evictable(extent) || !gc_is_worthless(meta->policy, claim, extent))
			continue;
		freed += extent->blocks;
		evict(meta, extent, claim);
	}
	return freed;
}

static u32 drop_spent(struct gc_meta *meta, u32 *looks)
{
	const struct gc_extent *extent = gc_draw_slot(meta->policy);
	u64 region = round_down(extent->origin, GC_REGION_BLOCKS), spent;
	u32 first, blocks;

	++*looks;
	if (!gc_evictable(extent))
		return 0;
	spent = gc_swap_spent(&meta->policy->swap, region) & gc_extent_mask(extent);
	if (!spent)
		return 0;
	first = __ffs64(spent);
	blocks = gc_run_length(spent, first);
	*looks += LOOKS_PER_EVICTION;
	gc_trace(meta->disks, GC_TRACE_EVICT, gc_sectors(region + first), gc_sectors(blocks));
	meta->counters[GC_REPLACEMENTS]++;
	meta->counters[GC_EVICTED_BYTES] += (u64)blocks * GC_BLOCK_SIZE;
	gc_map_drop(meta, region + first, region + first + blocks, GC_ONLY_CLEAN);
	return blocks;
}

static bool swap_for(struct gc_meta *meta, u32 blocks)
{
	u32 freed = 0, looks = 0;

	if (!gc_swap_pay(&meta->policy->swap, blocks))
		return false;
	while (freed < blocks && gc_spare_blocks(meta) < blocks) {
		if (looks >= LOOKS_PER_MISS || !gc_may_log_eviction(meta))
			return false;
		freed += drop_spent(meta, &looks);
	}
	return true;
}

bool gc_admit_around(struct gc_meta *meta, const struct gc_claim *claim, u32 blocks)
{
	u32 freed = 0, looks = 0;

	lockdep_assert_held(meta->lock);
	while (freed < blocks && gc_spare_blocks(meta) < blocks) {
		struct gc_victims victims;

		if (looks >= LOOKS_PER_MISS || !gc_may_log_eviction(meta))
			return freed && !claim->by_pass;
		victims = gc_draw_victims(meta->policy, claim);
		if (!victims.worthless)
			return claim->swaps && swap_for(meta, blocks);
		looks += victims.looks;
		freed += evict_span(meta, claim, victims.worthless->origin, &looks);
	}
	return true;
}

struct list_head *gc_tick_waiters(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return &meta->tick_waiters;
}

/* A large write saves the array less than the data that a job reads. */
static bool is_spared(const struct gc_meta *meta, const struct gc_extent *victim)
{
	return !gc_lacks_headroom(meta) &&
	       (gc_policy_in_use(meta->policy, victim) ||
		(READ_ONCE(victim->hits) > 1 && gc_much_is_dirty(meta)));
}

/* Returns whether that is news to those who wait for room. May drop the cache's lock. */
static bool evict_ahead(struct gc_meta *meta)
{
	u32 hot_samples = 0, empty_samples = 0;
	u64 committed = meta->pending->committed;
	bool news = false;

	lockdep_assert_held(meta->lock);
	while (gc_must_evict(meta)) {
		struct gc_extent *victim;

		if (empty_samples == EMPTY_SAMPLES || committed != meta->pending->committed) {
			gc_wake_reclaimer(meta);
			break;
		}
		victim = gc_policy_victim_for_write(meta->policy);
		if (!victim) {
			empty_samples++;
		} else if (is_spared(meta, victim)) {
			meta->reserve.only_hot_left = ++hot_samples >= HOT_SAMPLES;
			news |= meta->reserve.only_hot_left;
		} else {
			news |= gc_index_available(meta->index) < GC_MIN_HEADROOM_SLOTS;
			evict(meta, victim, NULL);
			hot_samples = 0;
		}
		spin_unlock_irq(meta->lock);
		gc_env_yield();
		spin_lock_irq(meta->lock);
	}
	meta->reserve.victims_scarce = empty_samples == EMPTY_SAMPLES;
	/* A copy would otherwise wait for as long as the few that there are stay in use. */
	if (meta->reserve.victims_scarce && hot_samples) {
		meta->reserve.only_hot_left = true;
		return true;
	}
	return news;
}

/* May drop the cache's lock. */
static void grow_index(struct gc_meta *meta)
{
	if (!gc_index_should_grow(meta, GC_GROW_BELOW))
		return;
	do {
		meta->reserve.cannot_grow = !gc_index_grow(meta->index);
		gc_wake_waiters(&meta->reserve.waiters, 0);
	} while (gc_index_should_grow(meta, 2 * GC_GROW_BELOW));
}

/* A @tick catches what nobody signals, such as a fill that has made data evictable. */
static void reclaim(struct gc_meta *meta, bool tick)
{
	bool freed = gc_pending_free_advance(meta->pending);

	spin_lock_irq(meta->lock);
	if (freed)
		gc_wake_waiters(&meta->reserve.waiters, 0);
	if (tick) {
		meta->reserve.cannot_grow = false;
		meta->reserve.only_hot_left = false;
		gc_zones_tick(&meta->policy->zones);
		gc_swap_tick(&meta->policy->swap);
		gc_wake_waiters(&meta->tick_waiters, 0);
	}
	grow_index(meta);
	gc_limits_update(meta);
	if (evict_ahead(meta) || meta->reserve.changed || tick)
		gc_wake_waiters(&meta->reserve.waiters, 0);
	meta->reserve.changed = false;
	meta->reserve.copy_waits &= gc_must_evict(meta);
	if (gc_pending_free_is_wanted(meta) || !list_empty(&meta->reserve.waiters))
		gc_wake_committer(meta);
	spin_unlock_irq(meta->lock);
}

void gc_reclaimer_run(void *arg)
{
	struct gc_meta *meta = arg;
	u64 last_tick = gc_env_now_ms();

	while (!READ_ONCE(meta->reclaimer.stop)) {
		u64 now = gc_env_now_ms();
		bool tick = now - last_tick >= TICK_MS;

		if (tick)
			last_tick = now;
		reclaim(meta, tick);
		gc_env_yield();
		gc_event_wait_ms(&meta->reclaimer.wake, TICK_MS);
	}
}
