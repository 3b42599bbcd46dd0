// SPDX-License-Identifier: GPL-2.0
#include "request/route.h"
#include "base/stats.h"
#include "meta/commit.h"
#include "meta/map.h"
#include "meta/reserve.h"
#include "request/bounce.h"
#include "request/fragment.h"
#include "writeback/cleaner.h"

enum route {
	LOCKED,
	WAITING,
	NOT_CACHED,
};

static enum route wait_on(struct gc_request *request, struct list_head *list)
{
	gc_defer(&request->work, gc_request_resume, list);
	return WAITING;
}

/* Either whole blocks, or a part of one. */
static u32 aligned_sectors(const struct gc_request *request)
{
	if (request->sector % GC_BLOCK_SECTORS || request->sectors < GC_BLOCK_SECTORS)
		return gc_sectors_before(request, gc_first_block(request) + 1);
	return round_down(request->sectors, GC_BLOCK_SECTORS);
}

static enum route wait_for_cleaner(struct gc_engine *engine, struct gc_request *request)
{
	if (!gc_cleaner_can_help(engine->cleaner))
		return NOT_CACHED;
	return wait_on(request, gc_cleaner_waiters(engine->cleaner));
}

/* The disks would seek between it and a batch of writeback, so it lets that batch end first. */
static enum route bypass(struct gc_engine *engine, struct gc_request *request)
{
	return gc_cleaner_note_bypass(engine->cleaner) ? wait_for_cleaner(engine, request) :
							 NOT_CACHED;
}

static enum route wait_for_space(struct gc_engine *engine, struct gc_request *request, u32 blocks)
{
	bool large = blocks >= GC_LARGE_WRITE_BLOCKS;

	if (large && gc_copy_must_give_way(engine->meta))
		return bypass(engine, request);
	if (gc_reclaim_can_help(engine->meta, gc_slots_needed(gc_first_block(request), blocks)))
		return wait_on(request, gc_space_waiters(engine->meta));
	return large ? bypass(engine, request) : wait_for_cleaner(engine, request);
}

static void count_write(struct gc_engine *engine, const struct gc_request *request)
{
	gc_stream_note_write(engine->streams, request->sector, request->fragment);
	if (request->avoid_cache || request->offset < request->counted)
		return;
	engine->counters[GC_WRITES]++;
	engine->counters[GC_WRITE_BYTES] += (u64)request->fragment * GC_SECTOR_SIZE;
}

static enum route route_to_ssd(struct gc_engine *engine, struct gc_request *request)
{
	u32 sectors = aligned_sectors(request), blocks = DIV_ROUND_UP(sectors, GC_BLOCK_SECTORS);
	bool copied = sectors < GC_BLOCK_SECTORS || request->needs_bounce;
	bool large = blocks >= GC_LARGE_WRITE_BLOCKS;
	u64 start = gc_first_block(request);
	struct gc_range_lock *other;
	struct gc_run run;

	if (unlikely(gc_at_dirty_limit(engine->meta, large)))
		return large ? bypass(engine, request) : wait_for_cleaner(engine, request);
	other = gc_range_conflict(engine->ranges, start, start + blocks, GC_LOCK_WRITES);
	if (unlikely(other))
		return wait_on(request, &other->waiters);
	if (gc_waits_for_snapshots(engine, request))
		return WAITING;
	if (unlikely(copied) && !gc_bounce_get(engine, request))
		return WAITING;
	run = gc_reserve_begin_write(engine->meta, start, copied ? 1 : blocks, large,
				     &request->reserved_slots);
	if (unlikely(!run.blocks)) {
		gc_bounce_put(engine, request);
		return wait_for_space(engine, request, blocks);
	}
	gc_fragment_cut(request, min_t(u32, sectors, gc_sectors(run.blocks)));
	gc_lock_range(engine->ranges, &request->range, start, start + run.blocks,
		      GC_LOCK_CACHED_WRITE);
	request->ssd = run.start;
	request->dev = GC_SSD;
	request->dev_sector = gc_data_sector(engine->ssd, run.start);
	return LOCKED;
}

/*
 * Whether dropping the range could leave dirty data on both sides of it, in one extent. One that
 * ends with the range can still grow, by a cached write that finishes meanwhile.
 */
static bool splits_dirty(const struct gc_index *index, u64 start, u64 end)
{
	const struct gc_extent *extent = gc_index_first(index, start, start + 1);

	return extent && (extent->flags & GC_DIRTY) && extent->origin < start &&
	       gc_extent_end(extent) >= end;
}

static enum route wait_for_slot(struct gc_engine *engine, struct gc_request *request)
{
	if ((engine->index->totals.evictable || gc_index_should_grow(engine->meta, 1)) &&
	    gc_ssd_works(engine->ssd))
		return wait_on(request, gc_space_waiters(engine->meta));
	gc_cleaner_want_slot(engine->cleaner);
	if (wait_for_cleaner(engine, request) == WAITING)
		return WAITING;
	/* Other writes in flight end soon, and may leave theirs unused. */
	if (engine->index->reserved)
		return wait_on(request, gc_space_waiters(engine->meta));
	gc_env_warn(engine->disks, "no extent is free and none can be written back; a write fails");
	request->work.run = gc_request_resume;
	gc_queue_work(&request->work, -EIO);
	return WAITING;
}

static u32 origin_fragment(const struct gc_engine *engine, const struct gc_request *request)
{
	u64 start = gc_first_block(request);
	u64 end = start + gc_blocks_to_stripe_end(engine->origin, start);
	u32 sectors = aligned_sectors(request);

	/* Only dirty blocks need their parts handled on their own. */
	if (sectors < request->sectors &&
	    gc_setting(engine->settings, GC_SET_MODE) == GC_MODE_AROUND &&
	    !engine->index->totals.dirty && !gc_writing_blocks(engine->meta))
		sectors = request->sectors;
	if (start < GC_FINGERPRINT_BLOCKS)
		end = min_t(u64, end, GC_FINGERPRINT_BLOCKS);
	return min_t(u32, sectors, gc_sectors_before(request, end));
}

static bool leaves_copy(struct gc_engine *engine, const struct gc_request *request)
{
	return gc_setting(engine->settings, GC_SET_MODE) == GC_MODE_THRU &&
	       gc_ssd_works(engine->ssd) && request->fragment >= GC_BLOCK_SECTORS &&
	       !request->avoid_cache && !request->idle &&
	       !gc_past_cutoff(engine->streams, request->sector);
}

static enum route route_to_origin(struct gc_engine *engine, struct gc_request *request)
{
	u32 sectors = origin_fragment(engine, request);
	u64 start = gc_first_block(request), end = gc_end_block(request, sectors);
	struct gc_range_lock *other =
		gc_range_conflict(engine->ranges, start, end, GC_LOCK_WRITES | GC_LOCK_WRITEBACK);

	if (other)
		return wait_on(request, &other->waiters);
	if (!gc_journal_has_space(engine->meta, end - start))
		return wait_on(request, gc_space_waiters(engine->meta));
	request->reserved_slots = splits_dirty(engine->index, start, end);
	if (request->reserved_slots > gc_index_available(engine->index))
		return wait_for_slot(engine, request);
	/* The mapping goes as a whole block, so the origin must get the rest of the block too. */
	if (sectors < GC_BLOCK_SECTORS && gc_has_dirty(engine->index, start, end) &&
	    !gc_bounce_get(engine, request))
		return WAITING;
	engine->index->reserved += request->reserved_slots;
	gc_fragment_cut(request, sectors);
	gc_lock_range(engine->ranges, &request->range, start, end, GC_LOCK_ORIGIN_WRITE);
	gc_map_drop(engine->meta, start, end, GC_ONLY_CLEAN);
	request->wants_copy = leaves_copy(engine, request);
	request->dev = GC_ORIGIN;
	request->dev_sector = request->sector;
	return LOCKED;
}

static bool may_become_dirty(struct gc_engine *engine, const struct gc_request *request)
{
	return gc_setting(engine->settings, GC_SET_MODE) == GC_MODE_BACK &&
	       gc_dirty_is_announced(engine->meta) && gc_ssd_works(engine->ssd) &&
	       !gc_cleaner_is_draining(engine->cleaner) && !request->avoid_cache &&
	       !request->idle && gc_first_block(request) < engine->origin->whole_blocks &&
	       !gc_past_cutoff(engine->streams, request->sector);
}

bool gc_write_route(struct gc_engine *engine, struct gc_request *request)
{
	enum route route = NOT_CACHED;

	lockdep_assert_held(engine->lock);
	if (gc_held_for_retirement(engine, request))
		return false;
	if (may_become_dirty(engine, request))
		route = route_to_ssd(engine, request);
	if (route == NOT_CACHED)
		route = route_to_origin(engine, request);
	if (route == LOCKED)
		count_write(engine, request);
	return route == LOCKED;
}
