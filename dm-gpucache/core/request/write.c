// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out a fragment of a write, once route.c has locked its range.
 *
 * To the SSD:    [complete a partial block] -> [snapshot and checksum] -> write to fresh blocks ->
 *                map them as dirty
 * To the origin: drop clean mappings -> [commit] -> [complete a partial block] -> write ->
 *                drop dirty mappings -> [store a clean copy]
 */
#include "request/write.h"
#include "base/stats.h"
#include "device/checksums.h"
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
	return (struct gc_run){ request->ssd, request->range.end - request->range.start };
}

static void release_fragment(struct gc_engine *engine, struct gc_request *request)
{
	gc_bounce_put(engine, request);
	gc_unlock_range(engine->ranges, &request->range);
	if (unlikely(!list_empty(&engine->snapshot_waiters)))
		gc_offer_memory(engine);
}

static void abandon(struct gc_engine *engine, struct gc_request *request)
{
	lockdep_assert_held(engine->lock);
	gc_reserve_release_slots(engine->meta, request->reserved_slots);
	if (request->dev == GC_SSD) {
		gc_reserve_end_write(engine->meta, ssd_run(request).blocks);
		gc_space_free(engine->space, ssd_run(request));
	}
	release_fragment(engine, request);
}

static bool finish_on_ssd(struct gc_engine *engine, struct gc_request *request)
{
	struct gc_run run = ssd_run(request);

	if (!gc_ssd_works(engine->ssd) ||
	    !gc_map_insert(engine->meta, request->range.start, run, GC_DIRTY, 0))
		return false;
	gc_reserve_end_write(engine->meta, run.blocks);
	gc_policy_wrote(engine->policy, run.blocks);
	gc_cleaner_note_dirty(engine->cleaner);
	engine->counters[GC_WRITE_HITS]++;
	engine->counters[GC_WRITE_HIT_BYTES] += (u64)request->fragment * GC_SECTOR_SIZE;
	if (request->submitting && !request->block) {
		engine->counters[GC_SSD_WRITES]++;
		engine->counters[GC_SSD_WRITE_BYTES] += (u64)request->fragment * GC_SECTOR_SIZE;
	}
	return true;
}

static void finish_on_origin(struct gc_engine *engine, struct gc_request *request)
{
	const struct gc_range_lock *range = &request->range;

	gc_origin_changed(engine->origin, true);
	engine->counters[GC_UNCACHED_WRITES] += !request->fill;
	if (!gc_has_dirty(engine->index, range->start, range->end))
		return;
	/* A crash must not find the drop without the write: the origin's old data would return. */
	gc_rely_on_origin(engine->meta);
	gc_map_drop(engine->meta, range->start, range->end, GC_CLEAN_AND_DIRTY);
}

/* Maps or unmaps what a write has done. False if there is no room yet. */
static bool try_to_finish(struct gc_engine *engine, struct gc_request *request)
{
	lockdep_assert_held(engine->lock);
	if (unlikely(
		    !gc_journal_has_space(engine->meta, request->range.end - request->range.start)))
		return false;
	/* First, since the change takes them as it needs them. */
	gc_reserve_release_slots(engine->meta, request->reserved_slots);
	request->reserved_slots = 0;
	if (request->dev == GC_ORIGIN)
		finish_on_origin(engine, request);
	else if (!finish_on_ssd(engine, request))
		return false;
	release_fragment(engine, request);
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
	request->work.error = 0;
	gc_request_resume(&request->work);
}

static void finish_write(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;
	bool finished, ssd_failed;

	if (work->error) {
		fail(engine, request, work->error);
		return;
	}
	spin_lock_irq(engine->lock);
	finished = try_to_finish(engine, request);
	ssd_failed = !finished && !gc_ssd_works(engine->ssd);
	if (!finished && !ssd_failed)
		gc_defer(work, finish_write, gc_space_waiters(engine->meta));
	spin_unlock_irq(engine->lock);
	if (finished)
		gc_fragment_done(engine, request, 0);
	else if (ssd_failed)
		retry_on_origin(engine, request);
}

static void write_sent(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;

	gc_env_snapshot_drop(request);
	if (!work->error || request->dev == GC_ORIGIN) {
		finish_write(work);
		return;
	}
	spin_lock_irq(engine->lock);
	gc_probe_ssd(engine->meta);
	spin_unlock_irq(engine->lock);
	retry_on_origin(engine, request);
}

/* What the fragment sends: its bounce block, its private copy, or the caller's buffer. */
static struct gc_io io_of(struct gc_request *request)
{
	struct gc_io io = {
		.dev = request->dev,
		.op = GC_WRITE,
		.sector = request->dev_sector,
		.sectors = request->fragment,
		.request = request,
	};

	if (request->block) {
		io.sector = round_down(request->dev_sector, GC_BLOCK_SECTORS);
		io.sectors = GC_BLOCK_SECTORS;
		io.blocks = &request->block;
	} else if (request->fill) {
		io.blocks = request->fill->blocks;
	} else {
		io.offset = request->offset;
	}
	return io;
}

static bool writes_fingerprint_area(const struct gc_request *request)
{
	return request->dev == GC_ORIGIN && request->sector < GC_FINGERPRINT_SECTORS;
}

static void send(struct gc_engine *engine, struct gc_request *request)
{
	request->work.run = write_sent;
	if (!writes_fingerprint_area(request)) {
		gc_io_then(engine->disks, &request->completion, io_of(request), &request->work);
		return;
	}
	request->fingerprint_write.io = io_of(request);
	request->fingerprint_write.done = &request->work;
	gc_fingerprint_write_queue(engine->cleaner, &request->fingerprint_write);
}

static void merge_into_block(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;
	size_t skipped = request->sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;

	if (work->error) {
		fail(engine, request, work->error);
		return;
	}
	gc_env_copy_from_request(request, request->offset, (u8 *)request->block + skipped,
				 request->fragment);
	if (request->dev == GC_SSD)
		gc_checksums_set(engine->ssd, ssd_run(request), &request->block);
	send(engine, request);
}

static void prepare(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;

	if (work->error) {
		fail(engine, request, work->error);
	} else if (request->block && request->fragment < GC_BLOCK_SECTORS) {
		gc_block_load(engine, request, merge_into_block);
	} else if (request->block) {
		merge_into_block(work);
	} else {
		/* The caller may change its buffer, and both devices must get the same. */
		if (request->dev == GC_ORIGIN && request->wants_copy)
			request->fill = gc_fill_copy_of(engine, request);
		send(engine, request);
	}
}

/* False if the fragment can be sent as it is, now. */
static bool deferred(struct gc_engine *engine, struct gc_request *request)
{
	lockdep_assert_held(engine->lock);
	if (request->dev == GC_ORIGIN) {
		u64 batch =
			gc_journal_drops_in(engine->meta, request->range.start, request->range.end);

		/* After a crash, a clean mapping would hide the new data until evicted. */
		if (!gc_is_durable(engine->meta, batch)) {
			gc_defer(&request->work, prepare, gc_commit_waiters(engine->meta, batch));
			return true;
		}
	}
	if (likely(!request->block) &&
	    (request->dev == GC_SSD || (!request->wants_copy && !writes_fingerprint_area(request))))
		return false;
	request->work.run = prepare;
	gc_queue_work(&request->work, 0);
	return true;
}

static void retry_block_by_block(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);

	give_up(request->engine, request);
	request->counted = request->offset + request->fragment;
	request->needs_bounce = true;
	gc_request_resume(work);
}

/*
 * The owner of a buffer may change it in flight, and change it back. So nothing but a private copy
 * is sure to have the checksum of what the SSD gets. False if the request has gone to the worker.
 */
static bool take_checksums(struct gc_engine *engine, struct gc_request *request)
{
	u32 *checksums = gc_checksums(engine->ssd);
	struct gc_run run = ssd_run(request);

	if (!checksums || request->dev != GC_SSD ||
	    likely(gc_env_snapshot(request, request->offset, run.blocks, checksums + run.start)))
		return true;
	request->work.run = retry_block_by_block;
	gc_queue_work(&request->work, 0);
	return false;
}

enum gc_map_result gc_write_fragment(struct gc_engine *engine, struct gc_request *request)
{
	unsigned long flags;
	bool ready;

	spin_lock_irqsave(engine->lock, flags);
	ready = gc_write_route(engine, request) && !deferred(engine, request);
	spin_unlock_irqrestore(engine->lock, flags);
	return ready && take_checksums(engine, request) ? GC_REMAP : GC_TAKEN;
}

void gc_write_serve(struct gc_request *request)
{
	struct gc_engine *engine = request->engine;

	if (gc_write_fragment(engine, request) == GC_REMAP)
		gc_fragment_send(engine, request, write_sent);
}

bool gc_write_remap_done(struct gc_engine *engine, struct gc_request *request, int error)
{
	bool fua = request->fua, finished;
	unsigned long flags;

	gc_env_snapshot_drop(request);
	spin_lock_irqsave(engine->lock, flags);
	finished = !error && try_to_finish(engine, request);
	if (finished && fua)
		gc_finish_when_durable(engine, request);
	spin_unlock_irqrestore(engine->lock, flags);
	if (!finished) {
		request->work.run = write_sent;
		gc_queue_work(&request->work, error);
	}
	return finished && !fua;
}
