// SPDX-License-Identifier: GPL-2.0
/* Reads: hits, misses, and what to do when the SSD fails one. */
#include "fill.h"
#include "piece.h"

static bool served_by_ssd(const struct gc_cache *cache, const struct gc_extent *extent)
{
	if (extent->flags & GC_DIRTY)
		return true;
	return likely(READ_ONCE(cache->state) == GC_STATE_OK);
}

/* Follows extents from @extent on while they continue the hit on the SSD. Returns its new end. */
static u64 follow(struct gc_cache *cache, const struct gc_request *request,
		  struct gc_extent *extent, u64 at, u64 end)
{
	while (extent && extent->origin <= at && served_by_ssd(cache, extent) &&
	       !(extent->flags & GC_VOID) &&
	       extent->ssd + (at - extent->origin) ==
		       request->source + (at - gc_first_block(request))) {
		gc_policy_touch(&cache->policy, extent, at);
		at = gc_extent_end(extent);
		if (at >= end)
			return end;
		extent = gc_index_before(&cache->index, extent->next, end);
	}
	return at;
}

static void count_hit(struct gc_shard *shard, const struct gc_request *request, u64 start, u64 end)
{
	u64 first = max_t(u64, request->sector, gc_sectors(start));
	u32 sectors = request->sector + gc_sectors_before(request, end) - first;

	shard->hit_sectors += sectors;
	if (request->submitting)
		shard->remap_sectors += sectors;
}

/* Large reads stay large: a hit goes on into the next regions as far as the SSD has it in a row. */
static u64 extend_hit(struct gc_cache *cache, const struct gc_request *request, u64 at, u64 end)
{
	while (at < end && at % GC_REGION_BLOCKS == 0) {
		struct gc_shard *shard = gc_shard_of(&cache->index, at);
		u64 from = at, stop = min_t(u64, end, gc_region_end(at));
		unsigned long flags;

		spin_lock_irqsave(&shard->lock, flags);
		at = follow(cache, request, gc_index_first(&cache->index, at, stop), at, stop);
		count_hit(shard, request, from, at);
		spin_unlock_irqrestore(&shard->lock, flags);
		if (at == from)
			break;
	}
	return at;
}

enum lookup {
	HIT,
	MISS,
	COPY, /* mapped, but not to be remapped */
};

static bool ssd_can_take(const struct gc_cache *cache, const struct gc_request *request)
{
	u32 misalignment = cache->disks->ssd_sector_size / GC_SECTOR_SIZE - 1;

	return !request->blockwise && !((request->sector | request->sectors) & misalignment);
}

/* With HIT the request is a reader, and *@hit_end says how far the hit goes in this region. */
static enum lookup look_up(struct gc_cache *cache, struct gc_request *request, u64 *hit_end)
{
	u64 start = gc_first_block(request);
	u64 end = min_t(u64, gc_end_block(request, request->sectors), gc_region_end(start));
	struct gc_shard *shard = gc_shard_of(&cache->index, start);
	enum lookup result = MISS;
	struct gc_extent *extent;
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	extent = gc_index_before(&cache->index, *gc_index_seek(&cache->index, start), start + 1);
	if (extent && served_by_ssd(cache, extent)) {
		request->source = extent->ssd + (start - extent->origin);
		*hit_end = ssd_can_take(cache, request) ?
				   follow(cache, request, extent, start, end) :
				   start;
		result = *hit_end > start ? HIT : COPY;
	}
	if (result == HIT) {
		request->reader = gc_reader_enter(cache, shard);
		shard->hits++;
		shard->remaps += request->submitting;
		count_hit(shard, request, start, *hit_end);
	}
	spin_unlock_irqrestore(&shard->lock, flags);
	return result;
}

static void copy_block_out(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	size_t skipped = request->sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;

	if (!step->error)
		gc_env_copy_to_request(request, request->offset, (u8 *)request->block + skipped,
				       request->piece);
	spin_lock_irq(&cache->lock);
	gc_scratch_return(cache, request);
	spin_unlock_irq(&cache->lock);
	gc_piece_done(cache, request, step->error);
}

static void load_block(struct gc_cache *cache, struct gc_step *step)
{
	gc_block_load(cache, gc_request_of(step), copy_block_out);
}

static noinline void read_by_copy(struct gc_cache *cache, struct gc_request *request)
{
	struct gc_shard *shard = gc_shard_of(&cache->index, gc_first_block(request));
	unsigned long flags;

	spin_lock_irqsave(&cache->lock, flags);
	if (gc_scratch_take(cache, request)) {
		gc_piece_cut(request, gc_sectors_before(request, gc_first_block(request) + 1));
		spin_lock(&shard->lock);
		shard->hits++;
		shard->hit_sectors += request->piece;
		spin_unlock(&shard->lock);
		request->step.run = load_block;
		gc_queue_step(cache, &request->step, 0);
	}
	spin_unlock_irqrestore(&cache->lock, flags);
}

/* Where the origin stops being the place to read from. */
static u64 miss_end(struct gc_cache *cache, u64 start, u64 end)
{
	const struct gc_extent *extent;

	gc_for_each_extent(extent, &cache->index, start, end)
		if (served_by_ssd(cache, extent))
			return max_t(u64, start, extent->origin);
	return end;
}

static enum gc_verdict route_miss(struct gc_cache *cache, struct gc_request *request)
{
	u64 start = gc_first_block(request);
	u64 end = miss_end(cache, start, gc_end_block(request, request->sectors));
	struct gc_claim *fill = NULL;

	if (end == start) {
		/* It was mapped just now. */
		request->step.run = gc_request_resume;
		gc_queue_step(cache, &request->step, 0);
		return GC_TAKEN;
	}
	if (cache->filling_blocks && !request->avoid_cache)
		fill = gc_claim_find(&cache->claims, start, end, GC_CLAIM_FILL);
	if (fill) {
		gc_park(&request->step, gc_request_resume, &fill->waiters);
		return GC_TAKEN;
	}
	gc_piece_cut(request, gc_sectors_before(request, end));
	gc_trace(cache->disks, GC_TRACE_MISS, request->sector, request->piece);
	request->dev = GC_ORIGIN;
	request->dev_sector = request->sector;
	cache->counters[GC_READS]++;
	cache->counters[GC_READ_BYTES] += (u64)request->piece * GC_SECTOR_SIZE;
	if (gc_fill_for_miss(cache, request, start, end))
		return GC_TAKEN;
	cache->counters[GC_UNCACHED_READS]++;
	return GC_REMAP;
}

static noinline enum gc_verdict read_miss(struct gc_cache *cache, struct gc_request *request)
{
	enum gc_verdict verdict;
	unsigned long flags;

	spin_lock_irqsave(&cache->lock, flags);
	verdict = route_miss(cache, request);
	spin_unlock_irqrestore(&cache->lock, flags);
	return verdict;
}

enum gc_verdict gc_read_piece(struct gc_cache *cache, struct gc_request *request)
{
	enum lookup result;
	u64 end = 0;

	result = look_up(cache, request, &end);
	if (result == MISS)
		return read_miss(cache, request);
	if (unlikely(result == COPY)) {
		read_by_copy(cache, request);
		return GC_TAKEN;
	}
	end = extend_hit(cache, request, end, gc_end_block(request, request->sectors));
	gc_piece_cut(request, gc_sectors_before(request, end));
	gc_trace(cache->disks, GC_TRACE_HIT, request->sector, request->piece);
	request->dev = GC_SSD;
	request->dev_sector = gc_sectors(cache->data_start + request->source) +
			      request->sector % GC_BLOCK_SECTORS;
	return GC_REMAP;
}

/* The pieces that follow count again. */
static void uncount_hit(struct gc_cache *cache, const struct gc_request *request)
{
	struct gc_shard *shard = gc_shard_of(&cache->index, gc_first_block(request));

	spin_lock_irq(&shard->lock);
	shard->hits--;
	shard->hit_sectors -= request->piece;
	spin_unlock_irq(&shard->lock);
}

void gc_read_sent(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);

	if (request->dev == GC_SSD)
		gc_reader_leave(cache, request->reader);
	if (request->dev == GC_ORIGIN || !step->error) {
		gc_piece_done(cache, request, step->error);
		return;
	}
	/* Block by block, to find which are bad. */
	uncount_hit(cache, request);
	request->blockwise = true;
	step->error = 0;
	gc_request_resume(cache, step);
}
