// SPDX-License-Identifier: GPL-2.0
/*
 * Decides where the next piece of a write goes, and takes all that it needs: a claim, slots, SSD
 * blocks and a scratch block. It takes all or nothing, so a waiting write holds nothing up.
 * Everything here runs under the cache's lock.
 */
#include "piece.h"

enum route {
	CLAIMED,
	WAITING,
	NOT_CACHED,
};

static enum route wait_on(struct gc_request *request, struct list_head *list)
{
	gc_park(&request->step, gc_request_resume, list);
	return WAITING;
}

/* Either whole blocks, or a part of one. */
static u32 aligned_sectors(const struct gc_request *request)
{
	if (request->sector % GC_BLOCK_SECTORS || request->sectors < GC_BLOCK_SECTORS)
		return gc_sectors_before(request, gc_first_block(request) + 1);
	return round_down(request->sectors, GC_BLOCK_SECTORS);
}

static enum route wait_for_cleaner(struct gc_cache *cache, struct gc_request *request)
{
	if (!gc_cleaner_can_help(cache))
		return NOT_CACHED;
	return wait_on(request, gc_cleaner_waiters(cache));
}

/* The disks would seek between it and a batch of writeback, so it lets that batch end first. */
static enum route bypass(struct gc_cache *cache, struct gc_request *request)
{
	cache->cleaner.bypass_wanted = true;
	return cache->cleaner.busy ? wait_for_cleaner(cache, request) : NOT_CACHED;
}

static enum route wait_for_space(struct gc_cache *cache, struct gc_request *request, u32 blocks)
{
	bool large = blocks >= GC_LARGE_WRITE_BLOCKS;

	if (large && cache->only_hot_left && !cache->limbo.blocks)
		return bypass(cache, request);
	cache->copy_waits |= large;
	if (gc_reclaim_can_help(cache, gc_slots_needed(gc_first_block(request), blocks)))
		return wait_on(request, gc_room_waiters(cache));
	return large ? bypass(cache, request) : wait_for_cleaner(cache, request);
}

static void count_write(struct gc_cache *cache, const struct gc_request *request)
{
	gc_note_sequence(cache, request->sector, request->piece);
	if (request->avoid_cache)
		return;
	cache->counters[GC_WRITES]++;
	cache->counters[GC_WRITE_BYTES] += (u64)request->piece * GC_SECTOR_SIZE;
}

static enum route route_to_ssd(struct gc_cache *cache, struct gc_request *request)
{
	u32 sectors = aligned_sectors(request), blocks = DIV_ROUND_UP(sectors, GC_BLOCK_SECTORS);
	bool copied = sectors < GC_BLOCK_SECTORS || request->blockwise;
	bool large = blocks >= GC_LARGE_WRITE_BLOCKS;
	u64 start = gc_first_block(request);
	struct gc_claim *other;
	struct gc_run run = { 0, 0 };

	if (unlikely(gc_at_dirty_limit(cache, large)))
		return large ? bypass(cache, request) : wait_for_cleaner(cache, request);
	other = gc_claim_find(&cache->claims, start, start + blocks, GC_CLAIM_WRITES);
	if (unlikely(other))
		return wait_on(request, &other->waiters);
	if (unlikely(copied) && !gc_scratch_take(cache, request))
		return WAITING;
	if (!large || cache->space.free > cache->limits.headroom / 4)
		run = gc_room_take(cache, start, copied ? 1 : blocks, &request->reserved_slots);
	if (unlikely(!run.blocks)) {
		gc_scratch_return(cache, request);
		return wait_for_space(cache, request, blocks);
	}
	gc_piece_cut(request, min_t(u32, sectors, gc_sectors(run.blocks)));
	gc_claim_take(cache, &request->claim, start, start + run.blocks, GC_CLAIM_CACHED_WRITE);
	cache->writing_blocks += run.blocks;
	request->ssd = run.start;
	request->dev = GC_SSD;
	request->dev_sector = gc_sectors(cache->data_start + run.start);
	return CLAIMED;
}

/*
 * Whether dropping the range could leave dirty data on both sides of it, in one extent. One that
 * ends with the range can still grow, by a cached write that lands meanwhile.
 */
static bool splits_dirty(const struct gc_index *index, u64 start, u64 end)
{
	const struct gc_extent *extent = gc_index_first(index, start, start + 1);

	return extent && (extent->flags & GC_DIRTY) && extent->origin < start &&
	       gc_extent_end(extent) >= end;
}

static enum route wait_for_slot(struct gc_cache *cache, struct gc_request *request)
{
	if (cache->totals.evictable && cache->state == GC_STATE_OK)
		return wait_on(request, gc_room_waiters(cache));
	cache->cleaner.slot_wanted = true;
	if (wait_for_cleaner(cache, request) == WAITING)
		return WAITING;
	/* Other writes in flight end soon, and may leave theirs unused. */
	if (cache->index.reserved)
		return wait_on(request, &cache->room_waiters);
	gc_env_warn(cache->disks, "no extent is free and none can be written back; a write fails");
	request->step.run = gc_request_resume;
	gc_queue_step(&request->step, -EIO);
	return WAITING;
}

static u32 origin_piece(const struct gc_cache *cache, const struct gc_request *request)
{
	u64 start = gc_first_block(request);
	u64 end = start + gc_blocks_to_stripe_end(cache->disks, start);
	u32 sectors = aligned_sectors(request);

	/* Only dirty blocks need their parts handled on their own. */
	if (sectors < request->sectors && gc_setting(cache, GC_SET_MODE) == GC_MODE_AROUND &&
	    !cache->totals.dirty && !cache->writing_blocks)
		sectors = request->sectors;
	if (start < GC_HEAD_BLOCKS)
		end = min_t(u64, end, GC_HEAD_BLOCKS);
	return min_t(u32, sectors, gc_sectors_before(request, end));
}

static bool leaves_copy(struct gc_cache *cache, const struct gc_request *request)
{
	return gc_setting(cache, GC_SET_MODE) == GC_MODE_THRU && cache->state == GC_STATE_OK &&
	       request->piece >= GC_BLOCK_SECTORS && !request->avoid_cache &&
	       !gc_past_cutoff(cache, request->sector);
}

static enum route route_to_origin(struct gc_cache *cache, struct gc_request *request)
{
	u32 sectors = origin_piece(cache, request);
	u64 start = gc_first_block(request), end = gc_end_block(request, sectors);
	struct gc_claim *other =
		gc_claim_find(&cache->claims, start, end, GC_CLAIM_WRITES | GC_CLAIM_WRITEBACK);

	if (other)
		return wait_on(request, &other->waiters);
	if (!gc_has_room(cache, end - start))
		return wait_on(request, gc_room_waiters(cache));
	request->reserved_slots = splits_dirty(&cache->index, start, end);
	if (request->reserved_slots > gc_index_available(&cache->index))
		return wait_for_slot(cache, request);
	/* The mapping goes as a whole block, so the origin must get the rest of the block too. */
	if (sectors < GC_BLOCK_SECTORS && gc_map_has_dirty(&cache->index, start, end) &&
	    !gc_scratch_take(cache, request))
		return WAITING;
	cache->index.reserved += request->reserved_slots;
	gc_piece_cut(request, sectors);
	gc_claim_take(cache, &request->claim, start, end, GC_CLAIM_ORIGIN_WRITE);
	gc_map_drop(cache, start, end, GC_ONLY_CLEAN);
	request->wants_copy = leaves_copy(cache, request);
	request->dev = GC_ORIGIN;
	request->dev_sector = request->sector;
	return CLAIMED;
}

static bool may_become_dirty(struct gc_cache *cache, const struct gc_request *request)
{
	return gc_setting(cache, GC_SET_MODE) == GC_MODE_BACK && cache->dirty_announced &&
	       cache->state == GC_STATE_OK && !cache->cleaner.draining && !request->avoid_cache &&
	       gc_first_block(request) < cache->whole_blocks &&
	       !gc_past_cutoff(cache, request->sector);
}

bool gc_write_route(struct gc_cache *cache, struct gc_request *request)
{
	enum route route = NOT_CACHED;

	if (gc_held_for_retirement(cache, request))
		return false;
	if (may_become_dirty(cache, request))
		route = route_to_ssd(cache, request);
	if (route == NOT_CACHED)
		route = route_to_origin(cache, request);
	if (route == CLAIMED)
		count_write(cache, request);
	return route == CLAIMED;
}
