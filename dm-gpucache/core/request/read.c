// SPDX-License-Identifier: GPL-2.0
#include "request/read.h"
#include "base/stats.h"
#include "policy/policy.h"
#include "request/bounce.h"
#include "request/fill.h"
#include "request/fragment.h"

/*
 * Follows extents from the one in @peek on while they continue the hit on the SSD, also into the
 * next regions, so that large reads stay large. Returns where the hit ends.
 */
static u64 follow(struct gc_engine *engine, const struct gc_request *request, struct gc_peek *peek)
{
	u64 start = gc_first_block(request), end = gc_end_block(request, request->sectors);
	const struct gc_extent *extent = &peek->extent;
	u64 at = start;

	while (gc_served_by_ssd(engine, extent) && !(extent->flags & GC_VOID) &&
	       extent->ssd + (at - extent->origin) == request->source + (at - start)) {
		gc_policy_touch(engine->policy, &engine->index->slots[peek->slot], at);
		at = gc_extent_end(extent);
		if (at >= end)
			return end;
		if (at % GC_REGION_BLOCKS == 0)
			gc_peek_begin(engine->index, peek, at);
		if (!gc_peek_to(engine->index, peek, at))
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

	return !request->blockwise && !((request->sector | request->sectors) & misalignment);
}

/*
 * With HIT, sets the request's source and piece. @first is the extent at its start, from a caller
 * that has the cache's lock, or else NULL.
 */
static enum lookup look_up(struct gc_engine *engine, struct gc_request *request,
			   const struct gc_extent *first)
{
	u64 start = gc_first_block(request), end;
	struct gc_peek peek;

	if (first) {
		gc_peek_at(engine->index, &peek, first);
	} else {
		gc_peek_begin(engine->index, &peek, start);
		if (!gc_peek_to(engine->index, &peek, start) ||
		    !gc_served_by_ssd(engine, &peek.extent))
			return MISS;
	}
	request->source = peek.extent.ssd + (start - peek.extent.origin);
	end = ssd_can_take(engine, request) ? follow(engine, request, &peek) : start;
	if (end == start)
		return COPY;
	request->piece = gc_sectors_before(request, end);
	return HIT;
}

/* With HIT, the request stays a reader. */
static enum lookup look_up_as_reader(struct gc_engine *engine, struct gc_request *request,
				     const struct gc_extent *first)
{
	struct gc_lane *lane = gc_own_lane(engine->readers);
	enum lookup result;
	unsigned long flags;

	spin_lock_irqsave(&lane->lock, flags);
	request->reader = gc_reader_enter_lane(engine->readers, lane);
	result = look_up(engine, request, first);
	if (result == HIT) {
		lane->hits.reads++;
		lane->hits.sectors += request->piece;
		lane->hits.remaps += request->submitting;
		lane->hits.remap_sectors += request->submitting ? request->piece : 0;
	}
	spin_unlock_irqrestore(&lane->lock, flags);
	if (result != HIT)
		gc_reader_leave(engine->readers, request->reader);
	return result;
}

static void copy_block_out(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;
	size_t skipped = request->sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;

	if (!step->error)
		gc_env_copy_to_request(request, request->offset, (u8 *)request->block + skipped,
				       request->piece);
	spin_lock_irq(engine->lock);
	gc_scratch_return(engine, request);
	spin_unlock_irq(engine->lock);
	gc_piece_done(engine, request, step->error);
}

static void load_block(struct gc_step *step)
{
	struct gc_engine *engine = gc_request_of(step)->engine;

	gc_block_load(engine, gc_request_of(step), copy_block_out);
}

static void read_by_copy(struct gc_engine *engine, struct gc_request *request)
{
	unsigned long flags;

	spin_lock_irqsave(engine->lock, flags);
	if (gc_scratch_take(engine, request)) {
		gc_piece_cut(request, gc_sectors_before(request, gc_first_block(request) + 1));
		if (request->offset >= request->counted)
			gc_count_hit(engine->readers, request->piece);
		request->step.run = load_block;
		gc_queue_step(&request->step, 0);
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

static void read_sent(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;

	if (request->dev == GC_SSD)
		gc_reader_leave(engine->readers, request->reader);
	if (request->dev == GC_ORIGIN || !step->error) {
		gc_piece_done(engine, request, step->error);
		return;
	}
	/* It stays a hit, since a monitor takes a counter that falls for one that was reset. */
	spin_lock_irq(engine->lock);
	engine->counters[GC_FAILED_HITS]++;
	spin_unlock_irq(engine->lock);
	request->counted = request->offset + request->piece;
	/* Block by block, to find which are bad. */
	request->blockwise = true;
	step->error = 0;
	gc_request_resume(step);
}

static void count_miss(struct gc_engine *engine, const struct gc_request *request)
{
	u32 from = max_t(u32, request->offset, request->counted),
	    end = request->offset + request->piece;

	if (from >= end)
		return;
	engine->counters[GC_READS]++;
	engine->counters[GC_READ_BYTES] += (u64)(end - from) * GC_SECTOR_SIZE;
}

static enum gc_verdict route_miss(struct gc_engine *engine, struct gc_request *request)
{
	u64 start = gc_first_block(request);
	u64 end = miss_end(engine, start, gc_end_block(request, request->sectors));
	struct gc_claim *fill = NULL;

	if (engine->claims->fills && !request->avoid_cache)
		fill = gc_claim_find(engine->claims, start, end, GC_CLAIM_FILL);
	if (fill) {
		gc_park(&request->step, gc_request_resume, &fill->waiters);
		return GC_TAKEN;
	}
	gc_piece_cut(request, gc_sectors_before(request, end));
	gc_trace(engine->disks, GC_TRACE_MISS, request->sector, request->piece);
	request->dev = GC_ORIGIN;
	request->dev_sector = request->sector;
	count_miss(engine, request);
	request->step.run = read_sent;
	if (gc_fill_for_miss(engine, request, start, end))
		return GC_TAKEN;
	engine->counters[GC_UNCACHED_READS]++;
	return GC_REMAP;
}

/* The block may have been mapped just now, or its chain was changing. With MISS, sets @verdict. */
static enum lookup look_again(struct gc_engine *engine, struct gc_request *request,
			      enum gc_verdict *verdict)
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
		*verdict = route_miss(engine, request);
	spin_unlock_irqrestore(engine->lock, flags);
	return result;
}

enum gc_verdict gc_read_piece(struct gc_engine *engine, struct gc_request *request)
{
	enum lookup result = look_up_as_reader(engine, request, NULL);
	enum gc_verdict verdict = GC_TAKEN;

	if (result == MISS)
		result = look_again(engine, request, &verdict);
	if (unlikely(result == COPY))
		read_by_copy(engine, request);
	if (result != HIT)
		return verdict;
	gc_piece_cut(request, request->piece);
	gc_trace(engine->disks, GC_TRACE_HIT, request->sector, request->piece);
	request->dev = GC_SSD;
	request->dev_sector =
		gc_data_sector(engine->ssd, request->source) + request->sector % GC_BLOCK_SECTORS;
	return GC_REMAP;
}

void gc_read_serve(struct gc_request *request)
{
	struct gc_engine *engine = request->engine;

	if (gc_read_piece(engine, request) == GC_REMAP)
		gc_piece_send(engine, request, read_sent);
}

bool gc_read_remap_done(struct gc_engine *engine, struct gc_request *request, int error)
{
	if (request->dev == GC_ORIGIN)
		return true;
	if (error && !request->speculative) {
		request->step.run = read_sent;
		gc_queue_step(&request->step, error);
		return false;
	}
	gc_reader_leave(engine->readers, request->reader);
	return true;
}
