// SPDX-License-Identifier: GPL-2.0
#include "meta/reserve.h"
#include "meta/map.h"
#include "meta/state.h"

#define MIN_HEADROOM 512u
#define MAX_HEADROOM 65536u
/* What an SSD writes during a few commits, each of which queues behind those writes. */
#define COPY_HEADROOM 8192u
#define MAX_HEADROOM_SLOTS 8192u
#define MAX_FILLING 16384u
#define MAX_SNAPSHOTS 16384u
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

void gc_limits_update(struct gc_meta *meta)
{
	u32 dirty_percent = gc_setting(meta->settings, GC_SET_DIRTY_LIMIT_PERCENT);
	u32 pin_percent = gc_setting(meta->settings, GC_SET_PIN_LIMIT_PERCENT);
	u32 blocks = meta->space->total, slots = meta->index->limit;

	lockdep_assert_held(meta->lock);
	if (meta->reserve.cannot_grow)
		slots = meta->index->count;
	meta->reserve.limits = (struct gc_limits){
		.headroom = gc_headroom(blocks),
		.copy_headroom = gc_headroom(blocks) + min_t(u32, blocks / 16, COPY_HEADROOM),
		.headroom_slots = clamp_t(u32, meta->index->base / 128, GC_MIN_HEADROOM_SLOTS,
					  MAX_HEADROOM_SLOTS),
		/* Of what is not pinned, so that there is always some clean data to evict. */
		.dirty = max_t(u32, percent_of(blocks - meta->index->totals.pinned, dirty_percent),
			       1),
		.dirty_slots = max_t(
			u32, percent_of(slots - meta->index->totals.pinned_extents, dirty_percent),
			1),
		.pinned = percent_of(blocks, pin_percent),
		.pinned_slots = percent_of(slots, pin_percent),
		.filling = clamp_t(u32, blocks / 2, GC_BOUNDARY_BLOCKS, MAX_FILLING),
		.snapshots = min_t(u32, blocks / 4, MAX_SNAPSHOTS),
	};
	meta->reserve.limits.writeback = meta->reserve.limits.dirty / 2;
	/* Small extents gain the most from waiting: for neighbours, and to be overwritten. */
	meta->reserve.limits.writeback_slots = meta->reserve.limits.dirty_slots / 3 * 2;
}

bool gc_much_is_dirty(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->index->totals.dirty > meta->reserve.limits.writeback ||
	       meta->index->totals.dirty_extents > meta->reserve.limits.writeback_slots;
}

static bool within_margin(const struct gc_meta *meta, u32 margin_shift)
{
	const struct gc_limits *limits = &meta->reserve.limits;

	return meta->index->totals.dirty + meta->reserve.writing_blocks >=
		       limits->dirty - (limits->dirty >> margin_shift) ||
	       meta->index->totals.dirty_extents >=
		       limits->dirty_slots - (limits->dirty_slots >> margin_shift);
}

bool gc_at_dirty_limit(const struct gc_meta *meta, bool large)
{
	lockdep_assert_held(meta->lock);
	return within_margin(meta, large ? LARGE_MARGIN_SHIFT : NO_MARGIN_SHIFT);
}

bool gc_small_writes_need_space(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return within_margin(meta, LARGE_MARGIN_SHIFT + 1);
}

u32 gc_dirty_level(const struct gc_meta *meta)
{
	u64 blocks = (u64)meta->index->totals.dirty * GC_LEVEL_FULL / meta->reserve.limits.dirty;
	u64 slots = (u64)meta->index->totals.dirty_extents * GC_LEVEL_FULL /
		    meta->reserve.limits.dirty_slots;

	lockdep_assert_held(meta->lock);
	return min_t(u64, max_t(u64, blocks, slots), GC_LEVEL_FULL);
}

bool gc_may_pin(const struct gc_meta *meta, const struct gc_extent *extent)
{
	lockdep_assert_held(meta->lock);
	return meta->index->totals.pinned + extent->blocks <= meta->reserve.limits.pinned &&
	       meta->index->totals.pinned_extents < meta->reserve.limits.pinned_slots;
}

static u32 free_or_soon(const struct gc_meta *meta)
{
	return meta->space->free + meta->pending->blocks;
}

u32 gc_spare_blocks(const struct gc_meta *meta)
{
	u32 kept = meta->reserve.limits.headroom + gc_filling_blocks(meta);

	lockdep_assert_held(meta->lock);
	if (gc_index_available(meta->index) <= meta->reserve.limits.headroom_slots)
		return 0;
	return free_or_soon(meta) > kept ? free_or_soon(meta) - kept : 0;
}

static u32 headroom_now(const struct gc_meta *meta)
{
	return gc_ssd_is_kept_busy(meta) || meta->reserve.copy_waits ?
		       meta->reserve.limits.copy_headroom :
		       meta->reserve.limits.headroom;
}

bool gc_space_is_low(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->space->free < headroom_now(meta) / 2;
}

bool gc_index_should_grow(const struct gc_meta *meta, u32 headrooms)
{
	lockdep_assert_held(meta->lock);
	return gc_index_available(meta->index) < headrooms * meta->reserve.limits.headroom_slots &&
	       meta->index->count < meta->index->limit && !meta->reserve.cannot_grow;
}

bool gc_reclaim_can_help(const struct gc_meta *meta, u32 slots)
{
	lockdep_assert_held(meta->lock);
	return meta->index->totals.evictable || gc_index_should_grow(meta, 1) ||
	       (meta->pending->blocks && gc_index_available(meta->index) >= slots);
}

static struct gc_run take(struct gc_meta *meta, u64 start, u32 blocks, u8 *slots)
{
	u32 available = gc_index_available(meta->index);
	struct gc_run run = { 0, 0 };

	lockdep_assert_held(meta->lock);
	if (available >= gc_slots_needed(start, blocks))
		run = gc_space_alloc(meta->space, blocks);
	*slots = run.blocks ? gc_slots_needed(start, run.blocks) : 0;
	meta->index->reserved += *slots;
	if (unlikely(gc_space_is_low(meta) || available < meta->reserve.limits.headroom_slots / 2 ||
		     gc_index_should_grow(meta, GC_GROW_BELOW)))
		gc_wake_reclaimer(meta);
	return run;
}

static u32 blocks_for_small_writes(const struct gc_meta *meta)
{
	return meta->reserve.limits.headroom / 8;
}

struct gc_run gc_reserve_for_fill(struct gc_meta *meta, u64 start, u32 blocks, u8 *slots)
{
	u32 left = blocks_for_small_writes(meta);

	lockdep_assert_held(meta->lock);
	if (meta->space->free <= left ||
	    gc_index_available(meta->index) <
		    gc_slots_needed(start, blocks) + GC_SLOTS_LEFT_BY_FILLS)
		return (struct gc_run){ 0, 0 };
	return take(meta, start, min_t(u32, blocks, meta->space->free - left), slots);
}

bool gc_lacks_headroom(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return free_or_soon(meta) < meta->reserve.limits.headroom ||
	       gc_index_available(meta->index) < meta->reserve.limits.headroom_slots;
}

bool gc_may_log_eviction(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return gc_journal_has_space(meta, GC_BOUNDARY_BLOCKS);
}

bool gc_must_evict(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return (gc_lacks_headroom(meta) ||
		(free_or_soon(meta) < headroom_now(meta) && !meta->reserve.only_hot_left)) &&
	       meta->index->totals.evictable && gc_ssd_works(meta->ssd) &&
	       gc_may_log_eviction(meta);
}

bool gc_pending_free_is_wanted(const struct gc_meta *meta)
{
	const struct gc_pending_free *pending = meta->pending;
	/* One commit at the end of a round of evictions frees as much as many during it. */
	bool round_is_over = meta->reserve.victims_scarce || !gc_must_evict(meta);

	lockdep_assert_held(meta->lock);
	return pending->committed < pending->head &&
	       ((gc_space_is_low(meta) && round_is_over) ||
		gc_pending_free_space(pending) < pending->capacity / 2);
}

void gc_reserve_changed(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	if (likely(list_empty(&meta->reserve.waiters)))
		return;
	meta->reserve.changed = true;
	gc_wake_reclaimer(meta);
}

void gc_reserve_release_slots(struct gc_meta *meta, u32 slots)
{
	lockdep_assert_held(meta->lock);
	meta->index->reserved -= slots;
	gc_reserve_changed(meta);
}

void gc_reserve_note_cleaned(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	meta->reserve.only_hot_left = false;
	gc_wake_reclaimer(meta);
}

/* To restore the headroom the reclaimer evicts anything, so a large write must leave it whole. */
static bool has_room_for_copy(const struct gc_meta *meta, u32 blocks)
{
	return meta->space->free >= meta->reserve.limits.headroom / 2 &&
	       free_or_soon(meta) >= (u64)meta->reserve.limits.headroom + blocks;
}

struct gc_run gc_reserve_begin_write(struct gc_meta *meta, u64 start, u32 blocks, bool large,
				     u8 *slots)
{
	struct gc_run run = { 0, 0 };

	lockdep_assert_held(meta->lock);
	if (large)
		blocks = min_t(u32, blocks,
			       meta->reserve.limits.copy_headroom - meta->reserve.limits.headroom);
	if (!large || has_room_for_copy(meta, blocks))
		run = take(meta, start, blocks, slots);
	meta->reserve.writing_blocks += run.blocks;
	return run;
}

void gc_reserve_end_write(struct gc_meta *meta, u32 blocks)
{
	lockdep_assert_held(meta->lock);
	meta->reserve.writing_blocks -= blocks;
}

u32 gc_writing_blocks(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->reserve.writing_blocks;
}

bool gc_at_snapshot_limit(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->ssd->checksums &&
	       meta->reserve.writing_blocks >= meta->reserve.limits.snapshots;
}

bool gc_ssd_is_kept_busy(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->reserve.writing_blocks >= GC_LARGE_WRITE_BLOCKS;
}

bool gc_copy_must_give_way(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	if ((meta->reserve.only_hot_left || !meta->index->totals.evictable) &&
	    (!meta->pending->blocks || meta->space->free >= meta->reserve.limits.headroom / 2))
		return true;
	meta->reserve.copy_waits = true;
	return false;
}

bool gc_reserve_begin_fill(struct gc_meta *meta, u32 blocks)
{
	lockdep_assert_held(meta->lock);
	if (meta->reserve.filling_blocks + blocks > meta->reserve.limits.filling)
		return false;
	meta->reserve.filling_blocks += blocks;
	return true;
}

void gc_reserve_end_fill(struct gc_meta *meta, u32 blocks)
{
	lockdep_assert_held(meta->lock);
	meta->reserve.filling_blocks -= blocks;
}

u32 gc_filling_blocks(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->reserve.filling_blocks + meta->reserve.ahead_blocks;
}

void gc_reserve_ahead(struct gc_meta *meta, int blocks)
{
	lockdep_assert_held(meta->lock);
	meta->reserve.ahead_blocks += blocks;
}

bool gc_may_fill_ahead(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->reserve.filling_blocks <= meta->reserve.limits.filling / 2;
}
