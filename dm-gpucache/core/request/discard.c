// SPDX-License-Identifier: GPL-2.0
#include "request/discard.h"
#include "base/stats.h"
#include "meta/journal.h"
#include "meta/map.h"
#include "request/fragment.h"

static void end_fragment(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;

	spin_lock_irq(engine->lock);
	if (request->dev == GC_ORIGIN)
		gc_origin_changed(engine->origin, false);
	gc_unlock_range(engine->ranges, &request->range);
	spin_unlock_irq(engine->lock);
	gc_fragment_done(engine, request, work->error == -EOPNOTSUPP ? 0 : work->error);
}

/* The fingerprint area stays as it is: a discard would leave it with no known fingerprint. */
static u64 first_passed_block(const struct gc_request *request)
{
	return max_t(u64, request->range.start, GC_FINGERPRINT_BLOCKS);
}

static void pass_to_origin(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;
	u64 start = first_passed_block(request);

	if (work->error) {
		end_fragment(work);
		return;
	}
	request->dev = GC_ORIGIN;
	work->run = end_fragment;
	gc_io_then(engine->disks, &request->completion,
		   gc_block_io(GC_ORIGIN, GC_DISCARD, start, request->range.end - start, NULL),
		   work);
}

static void all_dropped(struct gc_engine *engine, struct gc_request *request)
{
	u64 batch = gc_journal_latest(engine->meta);
	bool passes =
		engine->disks->origin_discards && first_passed_block(request) < request->range.end;

	lockdep_assert_held(engine->lock);
	if (passes && (!gc_is_durable(engine->meta, batch) || gc_ssd_has_failed(engine->ssd))) {
		gc_defer(&request->work, pass_to_origin, gc_commit_waiters(engine->meta, batch));
		return;
	}
	request->work.run = passes ? pass_to_origin : end_fragment;
	gc_queue_work(&request->work, 0);
}

/* With the cache's lock: drops a span, or less. False if there is no room for that. */
static bool drop_some(struct gc_engine *engine, struct gc_request *request)
{
	u64 start = gc_index_skip_unmapped(engine->index, request->dev_sector / GC_BLOCK_SECTORS,
					   request->range.end);
	u64 end = min_t(u64, request->range.end, round_up(start + 1, GC_BOUNDARY_BLOCKS));

	lockdep_assert_held(engine->lock);
	if (start < end && !gc_journal_has_space(engine->meta, end - start))
		return false;
	gc_origin_uncovered(engine->origin);
	gc_map_drop(engine->meta, start, end, GC_CLEAN_AND_DIRTY);
	request->dev_sector = gc_sectors(end);
	return true;
}

/* request->dev_sector is how far it has got. Others have their turn after each part. */
static void drop_mappings(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;

	if (work->error) {
		end_fragment(work);
		return;
	}
	spin_lock_irq(engine->lock);
	if (!drop_some(engine, request))
		gc_defer(work, drop_mappings, gc_space_waiters(engine->meta));
	else if (request->dev_sector < gc_sectors(request->range.end))
		gc_queue_work(work, 0);
	else
		all_dropped(engine, request);
	spin_unlock_irq(engine->lock);
}

static void lock_range(struct gc_engine *engine, struct gc_request *request, u64 start, u64 end)
{
	struct gc_range_lock *other =
		gc_range_conflict(engine->ranges, start, end, GC_LOCK_WRITES | GC_LOCK_WRITEBACK);

	lockdep_assert_held(engine->lock);
	if (other) {
		gc_defer(&request->work, gc_request_resume, &other->waiters);
		return;
	}
	gc_lock_range(engine->ranges, &request->range, start, end, GC_LOCK_ORIGIN_WRITE);
	engine->counters[GC_DISCARDS]++;
	request->dev = GC_SSD;
	request->dev_sector = gc_sectors(start);
	request->work.run = drop_mappings;
	gc_queue_work(&request->work, 0);
}

void gc_discard_serve(struct gc_request *request)
{
	struct gc_engine *engine = request->engine;
	u64 start = DIV_ROUND_UP(request->sector, GC_BLOCK_SECTORS), end;

	request->fragment = request->sectors;
	end = (request->sector + request->fragment) / GC_BLOCK_SECTORS;
	if (start >= end) {
		gc_fragment_done(engine, request, 0);
		return;
	}
	spin_lock_irq(engine->lock);
	if (!gc_held_for_retirement(engine, request))
		lock_range(engine, request, start, end);
	spin_unlock_irq(engine->lock);
}
