// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

#define MIN_HEADROOM 512u
#define MAX_HEADROOM 65536u
/* What an SSD writes during a few commits, each of which queues behind those writes. */
#define MIN_COPY_HEADROOM 8192u
#define MAX_HEADROOM_SLOTS 8192u
#define MAX_FILLING 16384u
/* Large writes stop a 64th short of the dirty limit, so that a copy does not stall small ones. */
#define LARGE_MARGIN_SHIFT 6u
#define NO_MARGIN_SHIFT 31u

static u32 percent_of(u32 whole, u32 percent)
{
	return (u64)whole * percent / 100;
}

u32 gc_headroom(u32 blocks)
{
	return clamp_t(u32, blocks / 128, min_t(u32, blocks / 8, MIN_HEADROOM), MAX_HEADROOM);
}

void gc_limits_update(struct gc_cache *cache)
{
	u32 dirty_percent = gc_setting(cache, GC_SET_DIRTY_LIMIT_PERCENT);
	u32 pin_percent = gc_setting(cache, GC_SET_PIN_LIMIT_PERCENT);
	u32 blocks = cache->space.total, slots = cache->index.count;

	cache->limits = (struct gc_limits){
		.headroom = gc_headroom(blocks),
		.copy_headroom =
			max_t(u32, gc_headroom(blocks), min_t(u32, blocks / 16, MIN_COPY_HEADROOM)),
		.headroom_slots =
			clamp_t(u32, slots / 128, GC_MIN_HEADROOM_SLOTS, MAX_HEADROOM_SLOTS),
		/* Of what is not pinned, so that there is always some clean data to evict. */
		.dirty = max_t(u32, percent_of(blocks - cache->totals.pinned, dirty_percent), 1),
		.dirty_slots = max_t(
			u32, percent_of(slots - cache->totals.pinned_extents, dirty_percent), 1),
		.pinned = percent_of(blocks, pin_percent),
		.pinned_slots = percent_of(slots, pin_percent),
		.filling = clamp_t(u32, blocks / 2, GC_ZONE_BLOCKS, MAX_FILLING),
	};
	cache->limits.writeback = cache->limits.dirty / 2;
	/* Small extents gain the most from waiting: for neighbours, and to be overwritten. */
	cache->limits.writeback_slots = cache->limits.dirty_slots / 3 * 2;
}

bool gc_much_is_dirty(const struct gc_cache *cache)
{
	return cache->totals.dirty > cache->limits.writeback ||
	       cache->totals.dirty_extents > cache->limits.writeback_slots;
}

static bool within_margin(const struct gc_cache *cache, u32 margin_shift)
{
	const struct gc_limits *limits = &cache->limits;

	return cache->totals.dirty + cache->writing_blocks >=
		       limits->dirty - (limits->dirty >> margin_shift) ||
	       cache->totals.dirty_extents >=
		       limits->dirty_slots - (limits->dirty_slots >> margin_shift);
}

bool gc_at_dirty_limit(const struct gc_cache *cache, bool large)
{
	return within_margin(cache, large ? LARGE_MARGIN_SHIFT : NO_MARGIN_SHIFT);
}

bool gc_small_writes_need_room(const struct gc_cache *cache)
{
	return within_margin(cache, LARGE_MARGIN_SHIFT + 1);
}

u32 gc_dirty_level(const struct gc_cache *cache)
{
	u64 blocks = (u64)cache->totals.dirty * GC_LEVEL_FULL / cache->limits.dirty;
	u64 slots = (u64)cache->totals.dirty_extents * GC_LEVEL_FULL / cache->limits.dirty_slots;

	return min_t(u64, max_t(u64, blocks, slots), GC_LEVEL_FULL);
}

bool gc_may_pin(const struct gc_cache *cache, const struct gc_extent *extent)
{
	return cache->totals.pinned + extent->blocks <= cache->limits.pinned &&
	       cache->totals.pinned_extents < cache->limits.pinned_slots;
}

static u32 free_or_soon(const struct gc_cache *cache)
{
	return cache->space.free + cache->limbo.blocks;
}

u32 gc_spare_blocks(const struct gc_cache *cache)
{
	u32 kept = cache->limits.headroom + cache->filling_blocks;

	if (gc_index_available(&cache->index) <= cache->limits.headroom_slots)
		return 0;
	return free_or_soon(cache) > kept ? free_or_soon(cache) - kept : 0;
}

static u32 headroom_now(const struct gc_cache *cache)
{
	return gc_ssd_is_kept_busy(cache) || cache->copy_waits ? cache->limits.copy_headroom :
								 cache->limits.headroom;
}

bool gc_space_is_low(const struct gc_cache *cache)
{
	return cache->space.free < headroom_now(cache) / 2;
}

bool gc_reclaim_can_help(const struct gc_cache *cache, u32 slots)
{
	return cache->totals.evictable ||
	       (cache->limbo.blocks && gc_index_available(&cache->index) >= slots);
}

struct gc_run gc_room_take(struct gc_cache *cache, u64 start, u32 blocks, u8 *slots)
{
	u32 available = gc_index_available(&cache->index);
	struct gc_run run = { 0, 0 };

	if (available >= gc_slots_needed(start, blocks))
		run = gc_space_alloc(&cache->space, blocks);
	*slots = run.blocks ? gc_slots_needed(start, run.blocks) : 0;
	cache->index.reserved += *slots;
	if (unlikely(gc_space_is_low(cache) || available < cache->limits.headroom_slots / 2))
		gc_wake_reclaimer(cache);
	return run;
}

/*
 * Hot data gives way to writes only until writeback is due. From then on a large copy goes to the
 * array, and the last of the headroom serves small writes.
 */
bool gc_spares_hot_data(const struct gc_cache *cache)
{
	return gc_much_is_dirty(cache) && free_or_soon(cache) >= cache->limits.headroom / 8 + 1 &&
	       gc_index_available(&cache->index) >= GC_MIN_HEADROOM_SLOTS;
}

bool gc_must_evict(const struct gc_cache *cache)
{
	return (free_or_soon(cache) < headroom_now(cache) ||
		gc_index_available(&cache->index) < cache->limits.headroom_slots) &&
	       cache->totals.evictable && cache->state == GC_STATE_OK && gc_has_room(cache, 1) &&
	       !(cache->only_hot_left && gc_spares_hot_data(cache));
}

bool gc_limbo_presses(const struct gc_cache *cache)
{
	const struct gc_limbo *limbo = &cache->limbo;
	/* One commit at the end of a round of evictions frees as much as many during it. */
	bool round_is_over = cache->victims_scarce || !gc_must_evict(cache);

	return limbo->committed < limbo->head && ((gc_space_is_low(cache) && round_is_over) ||
						  gc_limbo_room(limbo) < limbo->capacity / 2);
}
