// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out a piece of a write, once route.c has claimed it.
 *
 * To the SSD:    [complete a partial block] -> write to fresh blocks -> map them as dirty
 * To the origin: drop clean mappings -> [commit] -> [complete a partial block] -> write ->
 *                drop dirty mappings -> [store a clean copy]
 */
#include "fill.h"
#include "piece.h"

static struct gc_run ssd_run(const struct gc_request *request)
{
	return (struct gc_run){ request->ssd, request->claim.end - request->claim.start };
}

static void release_piece(struct gc_cache *cache, struct gc_request *request)
{
	gc_scratch_return(cache, request);
	gc_claim_release(&request->claim);
}

static void abandon(struct gc_cache *cache, struct gc_request *request)
{
	cache->index.reserved -= request->reserved_slots;
	gc_room_changed(cache);
	if (request->dev == GC_SSD) {
		cache->writing_blocks -= ssd_run(request).blocks;
		gc_space_free(&cache->space, ssd_run(request));
	}
	release_piece(cache, request);
}

static bool land_on_ssd(struct gc_cache *cache, struct gc_request *request)
{
	struct gc_run run = ssd_run(request);

	if (unlikely(cache->state != GC_STATE_OK) ||
	    !gc_map_insert(cache, request->claim.start, run, GC_DIRTY, 0))
		return false;
	cache->writing_blocks -= run.blocks;
	gc_policy_wrote(&cache->policy, run.blocks);
	gc_cleaner_note_dirty(cache);
	cache->counters[GC_WRITE_HITS]++;
	cache->counters[GC_WRITE_HIT_BYTES] += (u64)request->piece * GC_SECTOR_SIZE;
	if (request->submitting && !request->block) {
		cache->counters[GC_SSD_WRITES]++;
		cache->counters[GC_SSD_WRITE_BYTES] += (u64)request->piece * GC_SECTOR_SIZE;
	}
	return true;
}

static void land_on_origin(struct gc_cache *cache, struct gc_request *request)
{
	const struct gc_claim *claim = &request->claim;

	cache->origin_unflushed = true;
	cache->origin_owes_flush = true;
	cache->counters[GC_UNCACHED_WRITES] += !request->fill;
	if (!gc_map_has_dirty(&cache->index, claim->start, claim->end))
		return;
	/* A crash must not find the drop without the write: the origin's old data would return. */
	cache->journal.open->relies_on_origin = true;
	gc_map_drop(cache, claim->start, claim->end, GC_CLEAN_AND_DIRTY);
}

bool gc_write_land(struct gc_cache *cache, struct gc_request *request)
{
	if (unlikely(!gc_has_room(cache, request->claim.end - request->claim.start)))
		return false;
	cache->index.reserved -= request->reserved_slots;
	if (request->dev == GC_ORIGIN) {
		land_on_origin(cache, request);
	} else if (!land_on_ssd(cache, request)) {
		cache->index.reserved += request->reserved_slots;
		return false;
	}
	gc_room_changed(cache);
	release_piece(cache, request);
	if (request->fill)
		gc_fill_store_copy(cache, request->fill);
	request->fill = NULL;
	return true;
}

static void give_up(struct gc_cache *cache, struct gc_request *request)
{
	spin_lock_irq(&cache->lock);
	/* Part of it may have reached the origin, where a read or a fill could find it. */
	cache->origin_unflushed |= request->dev == GC_ORIGIN;
	abandon(cache, request);
	spin_unlock_irq(&cache->lock);
	if (request->fill)
		gc_fill_free(cache, request->fill);
	request->fill = NULL;
}

static void fail(struct gc_cache *cache, struct gc_request *request, int error)
{
	give_up(cache, request);
	gc_env_complete(request, error);
}

static void retry_on_origin(struct gc_cache *cache, struct gc_request *request)
{
	give_up(cache, request);
	request->avoid_cache = true;
	request->step.error = 0;
	gc_request_resume(cache, &request->step);
}

static void land(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	bool landed, ssd_failed;

	if (step->error) {
		fail(cache, request, step->error);
		return;
	}
	spin_lock_irq(&cache->lock);
	landed = gc_write_land(cache, request);
	ssd_failed = !landed && cache->state != GC_STATE_OK;
	if (!landed && !ssd_failed)
		gc_park(step, land, gc_room_waiters(cache));
	spin_unlock_irq(&cache->lock);
	if (landed)
		gc_piece_done(cache, request, 0);
	else if (ssd_failed)
		retry_on_origin(cache, request);
}

void gc_write_sent(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);

	if (!step->error || request->dev == GC_ORIGIN) {
		land(cache, step);
		return;
	}
	spin_lock_irq(&cache->lock);
	gc_probe_ssd(cache);
	spin_unlock_irq(&cache->lock);
	retry_on_origin(cache, request);
}

struct gc_transfer gc_write_transfer(struct gc_request *request)
{
	struct gc_transfer transfer = {
		.dev = request->dev,
		.op = GC_WRITE,
		.sector = request->dev_sector,
		.sectors = request->piece,
		.request = request,
	};

	if (request->block) {
		transfer.sector = round_down(request->dev_sector, GC_BLOCK_SECTORS);
		transfer.sectors = GC_BLOCK_SECTORS;
		transfer.blocks = &request->block;
	} else if (request->fill) {
		transfer.blocks = request->fill->blocks;
	} else {
		transfer.offset = request->offset;
	}
	return transfer;
}

static bool writes_head(const struct gc_request *request)
{
	return request->dev == GC_ORIGIN && request->sector < GC_HEAD_SECTORS;
}

static void send(struct gc_cache *cache, struct gc_request *request)
{
	request->step.run = gc_write_sent;
	if (writes_head(request))
		gc_head_write_queue(cache, request);
	else
		gc_io_then(cache, &request->io, gc_write_transfer(request), &request->step);
}

static void merge_into_block(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	size_t skipped = request->sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;

	if (step->error) {
		fail(cache, request, step->error);
		return;
	}
	gc_env_copy_from_request(request, request->offset, (u8 *)request->block + skipped,
				 request->piece);
	send(cache, request);
}

static void prepare(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);

	if (step->error) {
		fail(cache, request, step->error);
	} else if (request->block && request->piece < GC_BLOCK_SECTORS) {
		gc_block_load(cache, request, merge_into_block);
	} else if (request->block) {
		merge_into_block(cache, step);
	} else {
		/* The caller may change its buffer meanwhile, and both devices must get the same. */
		if (request->dev == GC_ORIGIN && request->wants_copy)
			request->fill = gc_fill_copy_of(cache, request);
		send(cache, request);
	}
}

/* False if the piece can be sent as it is, now. */
static bool deferred(struct gc_cache *cache, struct gc_request *request)
{
	if (request->dev == GC_ORIGIN) {
		u64 batch = gc_journal_drops_in(&cache->journal, request->claim.start,
						request->claim.end);

		/* After a crash, a clean mapping would hide the new data only until its eviction. */
		if (batch > cache->journal.durable) {
			gc_park(&request->step, prepare, gc_commit_waiters(cache, batch));
			return true;
		}
	}
	if (likely(!request->block) &&
	    (request->dev == GC_SSD || (!request->wants_copy && !writes_head(request))))
		return false;
	request->step.run = prepare;
	gc_queue_step(&request->step, 0);
	return true;
}

enum gc_verdict gc_write_piece(struct gc_cache *cache, struct gc_request *request)
{
	unsigned long flags;
	bool ready;

	spin_lock_irqsave(&cache->lock, flags);
	ready = gc_write_route(cache, request) && !deferred(cache, request);
	spin_unlock_irqrestore(&cache->lock, flags);
	return ready ? GC_REMAP : GC_TAKEN;
}
