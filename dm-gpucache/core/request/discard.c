// SPDX-License-Identifier: GPL-2.0
#include "request/discard.h"
#include "base/stats.h"
#include "meta/journal.h"
#include "meta/map.h"
#include "request/fragment.h"

static void end_piece(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;

	spin_lock_irq(engine->lock);
	if (request->dev == GC_ORIGIN)
		gc_origin_changed(engine->origin, false);
	gc_claim_release(engine->claims, &request->claim);
	spin_unlock_irq(engine->lock);
	gc_piece_done(engine, request, step->error == -EOPNOTSUPP ? 0 : step->error);
}

/* The head stays as it is: a discard would leave it with no known fingerprint. */
static u64 first_passed_block(const struct gc_request *request)
{
	return max_t(u64, request->claim.start, GC_HEAD_BLOCKS);
}

static void pass_to_origin(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;
	u64 start = first_passed_block(request);

	if (step->error) {
		end_piece(step);
		return;
	}
	request->dev = GC_ORIGIN;
	step->run = end_piece;
	gc_io_then(
		engine->disks, &request->io,
		gc_block_transfer(GC_ORIGIN, GC_DISCARD, start, request->claim.end - start, NULL),
		step);
}

static void all_dropped(struct gc_engine *engine, struct gc_request *request)
{
	u64 batch = gc_journal_latest(engine->meta);
	bool passes =
		engine->disks->origin_discards && first_passed_block(request) < request->claim.end;

	if (passes && (!gc_is_durable(engine->meta, batch) || gc_ssd_has_failed(engine->ssd))) {
		gc_park(&request->step, pass_to_origin, gc_commit_waiters(engine->meta, batch));
		return;
	}
	request->step.run = passes ? pass_to_origin : end_piece;
	gc_queue_step(&request->step, 0);
}

/* With the cache's lock: drops a zone, or less. False if there is no room for that. */
static bool drop_some(struct gc_engine *engine, struct gc_request *request)
{
	u64 start = gc_index_skip_unmapped(engine->index, request->dev_sector / GC_BLOCK_SECTORS,
					   request->claim.end);
	u64 end = min_t(u64, request->claim.end, round_up(start + 1, GC_ZONE_BLOCKS));

	if (start < end && !gc_has_room(engine->meta, end - start))
		return false;
	gc_origin_uncovered(engine->origin);
	gc_map_drop(engine->meta, start, end, GC_CLEAN_AND_DIRTY);
	request->dev_sector = gc_sectors(end);
	return true;
}

/* request->dev_sector is how far it has got. Others have their turn after each part. */
static void drop_mappings(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;

	if (step->error) {
		end_piece(step);
		return;
	}
	spin_lock_irq(engine->lock);
	if (!drop_some(engine, request))
		gc_park(step, drop_mappings, gc_room_waiters(engine->meta));
	else if (request->dev_sector < gc_sectors(request->claim.end))
		gc_queue_step(step, 0);
	else
		all_dropped(engine, request);
	spin_unlock_irq(engine->lock);
}

static void claim_range(struct gc_engine *engine, struct gc_request *request, u64 start, u64 end)
{
	struct gc_claim *other =
		gc_claim_find(engine->claims, start, end, GC_CLAIM_WRITES | GC_CLAIM_WRITEBACK);

	if (other) {
		gc_park(&request->step, gc_request_resume, &other->waiters);
		return;
	}
	gc_claim_take(engine->claims, &request->claim, start, end, GC_CLAIM_ORIGIN_WRITE);
	engine->counters[GC_DISCARDS]++;
	request->dev = GC_SSD;
	request->dev_sector = gc_sectors(start);
	request->step.run = drop_mappings;
	gc_queue_step(&request->step, 0);
}

void gc_discard_serve(struct gc_request *request)
{
	struct gc_engine *engine = request->engine;
	u64 start = DIV_ROUND_UP(request->sector, GC_BLOCK_SECTORS), end;

	request->piece = request->sectors;
	end = (request->sector + request->piece) / GC_BLOCK_SECTORS;
	if (start >= end) {
		gc_piece_done(engine, request, 0);
		return;
	}
	spin_lock_irq(engine->lock);
	if (!gc_held_for_retirement(engine, request))
		claim_range(engine, request, start, end);
	spin_unlock_irq(engine->lock);
}
