// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out a piece of a write, once route.c has claimed it.
 *
 * To the SSD:    [complete a partial block] -> write to fresh blocks -> map them as dirty
 * To the origin: drop clean mappings -> [commit] -> [complete a partial block] -> write ->
 *                drop dirty mappings -> [store a clean copy]
 */
#include "request/write.h"
#include "base/stats.h"
#include "meta/commit.h"
#include "meta/map.h"
#include "meta/reserve.h"
#include "policy/policy.h"
#include "request/bounce.h"
#include "request/fill.h"
#include "request/fragment.h"
#include "request/route.h"
#include "writeback/cleaner.h"

static struct gc_run ssd_run(const struct gc_request *request)
{
	return (struct gc_run){ request->ssd, request->claim.end - request->claim.start };
}

static void release_piece(struct gc_engine *engine, struct gc_request *request)
{
	gc_scratch_return(engine, request);
	gc_claim_release(engine->claims, &request->claim);
}

static void abandon(struct gc_engine *engine, struct gc_request *request)
{
	gc_room_release_slots(engine->meta, request->reserved_slots);
	if (request->dev == GC_SSD) {
		gc_room_end_write(engine->meta, ssd_run(request).blocks);
		gc_space_free(engine->space, ssd_run(request));
	}
	release_piece(engine, request);
}

static bool land_on_ssd(struct gc_engine *engine, struct gc_request *request)
{
	struct gc_run run = ssd_run(request);

	if (!gc_ssd_works(engine->ssd) ||
	    !gc_map_insert(engine->meta, request->claim.start, run, GC_DIRTY, 0))
		return false;
	gc_room_end_write(engine->meta, run.blocks);
	gc_policy_wrote(engine->policy, run.blocks);
	gc_cleaner_note_dirty(engine->cleaner);
	engine->counters[GC_WRITE_HITS]++;
	engine->counters[GC_WRITE_HIT_BYTES] += (u64)request->piece * GC_SECTOR_SIZE;
	if (request->submitting && !request->block) {
		engine->counters[GC_SSD_WRITES]++;
		engine->counters[GC_SSD_WRITE_BYTES] += (u64)request->piece * GC_SECTOR_SIZE;
	}
	return true;
}

static void land_on_origin(struct gc_engine *engine, struct gc_request *request)
{
	const struct gc_claim *claim = &request->claim;

	gc_origin_changed(engine->origin, true);
	engine->counters[GC_UNCACHED_WRITES] += !request->fill;
	if (!gc_has_dirty(engine->index, claim->start, claim->end))
		return;
	/* A crash must not find the drop without the write: the origin's old data would return. */
	gc_rely_on_origin(engine->meta);
	gc_map_drop(engine->meta, claim->start, claim->end, GC_CLEAN_AND_DIRTY);
}

/* Maps or unmaps what a write has done. False if there is no room yet. */
static bool try_to_land(struct gc_engine *engine, struct gc_request *request)
{
	if (unlikely(!gc_has_room(engine->meta, request->claim.end - request->claim.start)))
		return false;
	/* First, since the change takes them as it needs them. */
	gc_room_release_slots(engine->meta, request->reserved_slots);
	request->reserved_slots = 0;
	if (request->dev == GC_ORIGIN)
		land_on_origin(engine, request);
	else if (!land_on_ssd(engine, request))
		return false;
	release_piece(engine, request);
	if (request->fill)
		gc_fill_store_copy(engine, request->fill);
	request->fill = NULL;
	return true;
}

static void give_up(struct gc_engine *engine, struct gc_request *request)
{
	spin_lock_irq(engine->lock);
	/* Part of it may have reached the origin, where a read or a fill could find it. */
	if (request->dev == GC_ORIGIN)
		gc_origin_changed(engine->origin, false);
	abandon(engine, request);
	spin_unlock_irq(engine->lock);
	if (request->fill)
		gc_fill_free(engine, request->fill);
	request->fill = NULL;
}

static void fail(struct gc_engine *engine, struct gc_request *request, int error)
{
	give_up(engine, request);
	gc_env_complete(request, error);
}

static void retry_on_origin(struct gc_engine *engine, struct gc_request *request)
{
	give_up(engine, request);
	request->avoid_cache = true;
	request->step.error = 0;
	gc_request_resume(&request->step);
}

static void land(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;
	bool landed, ssd_failed;

	if (step->error) {
		fail(engine, request, step->error);
		return;
	}
	spin_lock_irq(engine->lock);
	landed = try_to_land(engine, request);
	ssd_failed = !landed && !gc_ssd_works(engine->ssd);
	if (!landed && !ssd_failed)
		gc_park(step, land, gc_room_waiters(engine->meta));
	spin_unlock_irq(engine->lock);
	if (landed)
		gc_piece_done(engine, request, 0);
	else if (ssd_failed)
		retry_on_origin(engine, request);
}

static void write_sent(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;

	if (!step->error || request->dev == GC_ORIGIN) {
		land(step);
		return;
	}
	spin_lock_irq(engine->lock);
	gc_probe_ssd(engine->meta);
	spin_unlock_irq(engine->lock);
	retry_on_origin(engine, request);
}

/* What the piece sends: its scratch block, its private copy, or the caller's buffer. */
static struct gc_transfer transfer_of(struct gc_request *request)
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

static void send(struct gc_engine *engine, struct gc_request *request)
{
	request->step.run = write_sent;
	if (!writes_head(request)) {
		gc_io_then(engine->disks, &request->io, transfer_of(request), &request->step);
		return;
	}
	request->head_write.transfer = transfer_of(request);
	request->head_write.done = &request->step;
	gc_head_write_queue(engine->cleaner, &request->head_write);
}

static void merge_into_block(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;
	size_t skipped = request->sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;

	if (step->error) {
		fail(engine, request, step->error);
		return;
	}
	gc_env_copy_from_request(request, request->offset, (u8 *)request->block + skipped,
				 request->piece);
	send(engine, request);
}

static void prepare(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;

	if (step->error) {
		fail(engine, request, step->error);
	} else if (request->block && request->piece < GC_BLOCK_SECTORS) {
		gc_block_load(engine, request, merge_into_block);
	} else if (request->block) {
		merge_into_block(step);
	} else {
		/* The caller may change its buffer meanwhile, and both devices must get the same. */
		if (request->dev == GC_ORIGIN && request->wants_copy)
			request->fill = gc_fill_copy_of(engine, request);
		send(engine, request);
	}
}

/* False if the piece can be sent as it is, now. */
static bool deferred(struct gc_engine *engine, struct gc_request *request)
{
	if (request->dev == GC_ORIGIN) {
		u64 batch =
			gc_journal_drops_in(engine->meta, request->claim.start, request->claim.end);

		/* After a crash, a clean mapping would hide the new data only until its eviction. */
		if (!gc_is_durable(engine->meta, batch)) {
			gc_park(&request->step, prepare, gc_commit_waiters(engine->meta, batch));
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

enum gc_verdict gc_write_piece(struct gc_engine *engine, struct gc_request *request)
{
	unsigned long flags;
	bool ready;

	spin_lock_irqsave(engine->lock, flags);
	ready = gc_write_route(engine, request) && !deferred(engine, request);
	spin_unlock_irqrestore(engine->lock, flags);
	return ready ? GC_REMAP : GC_TAKEN;
}

void gc_write_serve(struct gc_request *request)
{
	struct gc_engine *engine = request->engine;

	if (gc_write_piece(engine, request) == GC_REMAP)
		gc_piece_send(engine, request, write_sent);
}

bool gc_write_remap_done(struct gc_engine *engine, struct gc_request *request, int error)
{
	bool fua = request->fua, landed;
	unsigned long flags;

	spin_lock_irqsave(engine->lock, flags);
	landed = !error && try_to_land(engine, request);
	if (landed && fua)
		gc_finish_when_durable(engine, request);
	spin_unlock_irqrestore(engine->lock, flags);
	if (!landed) {
		request->step.run = write_sent;
		gc_queue_step(&request->step, error);
	}
	return landed && !fua;
}
