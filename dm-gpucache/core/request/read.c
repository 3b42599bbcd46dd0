// SPDX-License-Identifier: GPL-2.0
#include "request/read.h"
#include "base/stats.h"
#include "device/checksums.h"
#include "policy/policy.h"
#include "request/bounce.h"
#include "request/fragment.h"
#include "request/held.h"
#include "request/miss.h"

/* Up to here, verifying takes less than handing the hit to a thread, or a few times that. */
#define VERIFIED_AT_ONCE_SECTORS 512u

/*
 * Follows extents from the one in @lookup on while they continue the hit on the SSD, also into the
 * next regions, so that large reads stay large. Returns where the hit ends.
 */
static u64 follow(struct gc_engine *engine, const struct gc_request *request,
		  struct gc_lookup *lookup)
{
	u32 sectors = request->verifies ? round_down(request->sectors, GC_BLOCK_SECTORS) :
					  request->sectors;
	u64 start = gc_first_block(request), end = gc_end_block(request, sectors);
	/* What is known to be bad is verified whatever the setting. */
	u8 unfit = READ_ONCE(engine->ssd->checksums) ? GC_LOST : GC_VOID;
	const struct gc_extent *extent = &lookup->extent;
	u64 at = start;

	while (gc_served_by_ssd(engine, extent) && !(extent->flags & unfit) &&
	       extent->ssd + (at - extent->origin) == request->source + (at - start)) {
		if (likely(!request->idle))
			gc_policy_touch(engine->policy, gc_slot(engine->index, lookup->slot), at,
					min_t(u64, gc_extent_end(extent), end) - at);
		at = gc_extent_end(extent);
		if (at >= end)
			return end;
		if (at % GC_REGION_BLOCKS == 0)
			gc_lookup_begin(engine->index, lookup, at);
		if (!gc_lookup_advance(engine->index, lookup, at))
			break;
	}
	return at;
}

enum lookup {
	HIT,
	MISS, /* or so it seems without the cache's lock */
	COPY, /* mapped, but not to be remapped */
};

static bool ssd_can_take(const struct gc_engine *engine, const struct gc_request *request)
{
	u32 misalignment = engine->disks->ssd_sector_size / GC_SECTOR_SIZE - 1;

	if (request->verifies)
		return !request->needs_bounce && !(request->sector % GC_BLOCK_SECTORS) &&
		       request->sectors >= GC_BLOCK_SECTORS;
	return !request->needs_bounce && !((request->sector | request->sectors) & misalignment);
}

/*
 * With HIT, sets the request's source and fragment. @first is the extent at its start, from a
 * caller that has the cache's lock, or else NULL.
 */
static enum lookup look_up(struct gc_engine *engine, struct gc_request *request,
			   const struct gc_extent *first)
{
	u64 start = gc_first_block(request), end;
	struct gc_lookup lookup;

	if (first) {
		gc_lookup_at(engine->index, &lookup, first);
	} else {
		gc_lookup_begin(engine->index, &lookup, start);
		if (!gc_lookup_advance(engine->index, &lookup, start) ||
		    !gc_served_by_ssd(engine, &lookup.extent))
			return MISS;
	}
	request->source = lookup.extent.ssd + (start - lookup.extent.origin);
	request->verifies = gc_checksums(engine->ssd) && !READ_ONCE(engine->ssd->trusted);
	end = ssd_can_take(engine, request) ? follow(engine, request, &lookup) : start;
	if (end == start)
		return COPY;
	request->fragment = gc_sectors_before(request, end);
	return HIT;
}

/* With HIT, the request stays a reader. */
static enum lookup look_up_as_reader(struct gc_engine *engine, struct gc_request *request,
				     const struct gc_extent *first)
{
	struct gc_shard *shard = gc_own_shard(engine->readers);
	enum lookup result;
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	request->reader = gc_reader_enter_shard(engine->readers, shard);
	result = look_up(engine, request, first);
	if (result == HIT) {
		shard->hits.reads++;
		shard->hits.sectors += request->fragment;
		shard->hits.remaps += request->submitting;
		shard->hits.remap_sectors += request->submitting ? request->fragment : 0;
	}
	spin_unlock_irqrestore(&shard->lock, flags);
	if (result != HIT)
		gc_reader_leave(engine->readers, request->reader);
	return result;
}

static void copy_block_out(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;
	size_t skipped = request->sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;

	if (!work->error)
		gc_env_copy_to_request(request, request->offset, (u8 *)request->block + skipped,
				       request->fragment);
	spin_lock_irq(engine->lock);
	gc_bounce_put(engine, request);
	spin_unlock_irq(engine->lock);
	gc_fragment_done(engine, request, work->error);
}

static void load_block(struct gc_work *work)
{
	struct gc_engine *engine = gc_request_of(work)->engine;

	gc_block_load(engine, gc_request_of(work), copy_block_out);
}

static void read_by_copy(struct gc_engine *engine, struct gc_request *request)
{
	unsigned long flags;

	spin_lock_irqsave(engine->lock, flags);
	if (gc_bounce_get(engine, request)) {
		gc_fragment_cut(request, gc_sectors_before(request, gc_first_block(request) + 1));
		if (request->offset >= request->counted)
			gc_count_hit(engine->readers, request->fragment);
		request->work.run = load_block;
		gc_queue_work(&request->work, 0);
	}
	spin_unlock_irqrestore(engine->lock, flags);
}

/* Where the origin stops being the place to read from. */
static u64 miss_end(struct gc_engine *engine, u64 start, u64 end)
{
	const struct gc_extent *extent;

	gc_for_each_extent(extent, engine->index, start, end)
		if (gc_served_by_ssd(engine, extent))
			return max_t(u64, start, extent->origin);
	return end;
}

/*
 * In the caller's buffer, a mismatch proves nothing: its owner may write to it, and it may have one
 * page twice. The verdict comes when the block is read again, into memory of our own.
 */
static bool hit_is_intact(const struct gc_engine *engine, struct gc_request *request)
{
	for (u32 i = 0; request->verifies && i < request->fragment / GC_BLOCK_SECTORS; i++) {
		u32 stored = READ_ONCE(engine->ssd->checksums[request->source + i]);

		if (stored != GC_CHECKSUM_UNKNOWN &&
		    stored != gc_checksum_from_crc(gc_env_request_crc(
				      request, request->offset + gc_sectors(i), GC_CRC_SEED)))
			return false;
	}
	return true;
}

static void read_sent(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;
	bool done = request->dev == GC_ORIGIN || (!work->error && hit_is_intact(engine, request));

	work->wq = &engine->wq;
	if (request->dev == GC_SSD)
		gc_reader_leave(engine->readers, request->reader);
	if (done) {
		gc_fragment_done(engine, request, work->error);
		return;
	}
	/* It stays a hit, since a monitor takes a counter that falls for one that was reset. */
	spin_lock_irq(engine->lock);
	engine->counters[GC_FAILED_HITS] += !!work->error;
	spin_unlock_irq(engine->lock);
	request->counted = request->offset + request->fragment;
	/* Block by block, to find which are bad. */
	request->needs_bounce = true;
	work->run = gc_request_resume;
	gc_queue_work(work, 0);
}

static void count_miss(struct gc_engine *engine, struct gc_request *request)
{
	u32 from = max_t(u32, request->offset, request->counted),
	    end = request->offset + request->fragment;

	if (from >= end)
		return;
	request->missed += end - from;
	engine->counters[GC_READS]++;
	engine->counters[GC_READ_BYTES] += (u64)(end - from) * GC_SECTOR_SIZE;
}

/* The fill that has the block @start, or NULL. Lowers *@end to where that changes. */
static struct gc_range_lock *fill_at(struct gc_engine *engine, u64 start, u64 *end)
{
	struct gc_range_lock *fill = NULL;

	while (engine->ranges->fills &&
	       (fill = gc_range_conflict(engine->ranges, start, *end, GC_LOCK_FILLS)) &&
	       fill->start > start)
		*end = fill->start;
	if (fill)
		*end = min_t(u64, *end, fill->end);
	return fill;
}

static enum gc_map_result route_miss(struct gc_engine *engine, struct gc_request *request)
{
	u64 start = gc_first_block(request);
	u64 end = miss_end(engine, start, gc_end_block(request, request->sectors));
	struct gc_range_lock *fill = fill_at(engine, start, &end);

	lockdep_assert_held(engine->lock);
	request->missing = !request->idle;
	atomic_add(request->missing, &engine->misses);
	if (fill && !gc_is_held(fill)) {
		gc_defer(&request->work, gc_request_resume, &fill->waiters);
		return GC_TAKEN;
	}
	gc_fragment_cut(request, gc_sectors_before(request, end));
	gc_trace(engine->disks, GC_TRACE_MISS, request->sector, request->fragment);
	request->dev = GC_ORIGIN;
	request->dev_sector = request->sector;
	count_miss(engine, request);
	request->work.run = read_sent;
	if (fill)
		gc_held_read(fill, request);
	if (fill || (!request->idle && gc_fill_for_miss(engine, request, start, end)))
		return GC_TAKEN;
	engine->counters[GC_UNCACHED_READS]++;
	return GC_REMAP;
}

/* The block may have been mapped just now, or its chain was changing. With MISS, sets @mapped. */
static enum lookup look_again(struct gc_engine *engine, struct gc_request *request,
			      enum gc_map_result *mapped)
{
	u64 start = gc_first_block(request);
	const struct gc_extent *extent;
	enum lookup result = MISS;
	unsigned long flags;

	spin_lock_irqsave(engine->lock, flags);
	extent = gc_index_first(engine->index, start, start + 1);
	if (extent && gc_served_by_ssd(engine, extent))
		result = look_up_as_reader(engine, request, extent);
	else
		*mapped = route_miss(engine, request);
	spin_unlock_irqrestore(engine->lock, flags);
	return result;
}

enum gc_map_result gc_read_fragment(struct gc_engine *engine, struct gc_request *request)
{
	enum lookup result = look_up_as_reader(engine, request, NULL);
	enum gc_map_result mapped = GC_TAKEN;

	if (result == MISS)
		result = look_again(engine, request, &mapped);
	if (unlikely(result == COPY))
		read_by_copy(engine, request);
	if (result != HIT)
		return mapped;
	gc_fragment_cut(request, request->fragment);
	gc_trace(engine->disks, GC_TRACE_HIT, request->sector, request->fragment);
	request->dev = GC_SSD;
	request->dev_sector =
		gc_data_sector(engine->ssd, request->source) + request->sector % GC_BLOCK_SECTORS;
	return GC_REMAP;
}

void gc_read_serve(struct gc_request *request)
{
	struct gc_engine *engine = request->engine;

	gc_miss_is_over(engine, request);
	if (gc_read_fragment(engine, request) == GC_REMAP)
		gc_fragment_send(engine, request, read_sent);
}

static bool is_slow_to_verify(const struct gc_request *request)
{
	return request->verifies && request->fragment > VERIFIED_AT_ONCE_SECTORS;
}

bool gc_read_remap_done(struct gc_engine *engine, struct gc_request *request, int error)
{
	if (request->dev == GC_ORIGIN) {
		gc_miss_is_over(engine, request);
		return true;
	}
	if (error ? request->speculative :
		    !is_slow_to_verify(request) && hit_is_intact(engine, request)) {
		gc_reader_leave(engine->readers, request->reader);
		return true;
	}
	request->work.run = read_sent;
	request->work.wq = &engine->verify_wq;
	gc_queue_work(&request->work, error);
	return false;
}
