// SPDX-License-Identifier: GPL-2.0
#include "request/bounce.h"
#include "meta/commit.h"
#include "meta/map.h"
#include "meta/reserve.h"
#include "policy/policy.h"
#include "request/fill.h"
#include "request/fragment.h"

static void wake_first(struct list_head *waiters)
{
	struct gc_work *first = list_first_entry(waiters, struct gc_work, link);

	list_del(&first->link);
	gc_queue_work(first, 0);
}

/* One at a time, since thousands may wait for the few blocks. */
void gc_offer_memory(struct gc_engine *engine)
{
	lockdep_assert_held(engine->lock);
	if (!list_empty(&engine->bounce_waiters) && engine->bounce_count)
		wake_first(&engine->bounce_waiters);
	if (!list_empty(&engine->snapshot_waiters) && !gc_at_snapshot_limit(engine->meta))
		wake_first(&engine->snapshot_waiters);
}

/* The request may no longer need a block, or may have to wait for something else. */
static void take_turn(struct gc_work *work)
{
	struct gc_engine *engine = gc_request_of(work)->engine;

	gc_request_resume(work);
	spin_lock_irq(engine->lock);
	gc_offer_memory(engine);
	spin_unlock_irq(engine->lock);
}

bool gc_bounce_get(struct gc_engine *engine, struct gc_request *request)
{
	lockdep_assert_held(engine->lock);
	if (!engine->bounce_count) {
		gc_defer(&request->work, take_turn, &engine->bounce_waiters);
		return false;
	}
	request->block = engine->bounce[--engine->bounce_count];
	return true;
}

/* A new write joins the queue, or a stream of them would starve those who are in it. */
bool gc_waits_for_snapshots(struct gc_engine *engine, struct gc_request *request)
{
	lockdep_assert_held(engine->lock);
	if (likely(!gc_at_snapshot_limit(engine->meta) &&
		   (list_empty(&engine->snapshot_waiters) || !request->submitting)))
		return false;
	gc_defer(&request->work, take_turn, &engine->snapshot_waiters);
	return true;
}

void gc_bounce_put(struct gc_engine *engine, struct gc_request *request)
{
	lockdep_assert_held(engine->lock);
	if (!request->block)
		return;
	engine->bounce[engine->bounce_count++] = request->block;
	request->block = NULL;
	gc_offer_memory(engine);
}

static void load_from_origin(struct gc_engine *engine, struct gc_request *request)
{
	request->work.run = request->block_loaded;
	gc_io_then(engine->disks, &request->completion,
		   gc_block_io(GC_ORIGIN, GC_READ, gc_first_block(request), 1, &request->block),
		   &request->work);
}

void gc_give_up_block(struct gc_engine *engine, struct gc_place place)
{
	const struct gc_extent *extent = gc_extent_at(engine->meta, place);
	bool pinned = extent && (extent->flags & GC_PINNED) && gc_ssd_works(engine->ssd);

	lockdep_assert_held(engine->lock);
	gc_probe_ssd(engine->meta);
	if (!gc_journal_has_space(engine->meta, 1))
		return;
	gc_map_unreadable(engine->meta, place.origin, (struct gc_run){ place.ssd, 1 }, GC_LOST);
	if (pinned)
		gc_fill_range(engine, place.origin, place.origin + 1,
			      (struct gc_admission){ GC_WANTED_HITS, GC_PINNED });
}

/* Still a reader, so the data block has not been used again. */
static void loaded_from_ssd(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);
	struct gc_engine *engine = request->engine;
	struct gc_place place = { gc_first_block(request), request->source };
	bool use_origin = false, moved = false;

	if (!work->error && !gc_verify(engine->meta, place, request->block))
		work->error = -EIO;
	if (work->error) {
		spin_lock_irq(engine->lock);
		gc_give_up_block(engine, place);
		use_origin = !gc_has_dirty(engine->index, place.origin, place.origin + 1);
		moved = !gc_extent_at(engine->meta, place);
		spin_unlock_irq(engine->lock);
	}
	gc_reader_leave(engine->readers, request->reader);
	if (use_origin)
		load_from_origin(engine, request);
	else if (moved)
		gc_block_load(engine, request, request->block_loaded);
	else
		request->block_loaded(work);
}

void gc_block_load(struct gc_engine *engine, struct gc_request *request, gc_work_fn *then)
{
	u64 block = gc_first_block(request);
	struct gc_extent *extent;
	bool from_ssd, unreadable;

	request->block_loaded = then;
	spin_lock_irq(engine->lock);
	extent = gc_index_first(engine->index, block, block + 1);
	unreadable = extent && (extent->flags & GC_VOID);
	from_ssd = extent && !unreadable && gc_served_by_ssd(engine, extent);
	if (from_ssd) {
		request->reader = gc_reader_enter(engine->readers);
		request->source = extent->ssd + (block - extent->origin);
		if (request->op == GC_READ && !request->idle)
			gc_policy_touch(engine->policy, extent, block, 1);
	}
	spin_unlock_irq(engine->lock);

	if (unreadable) {
		request->work.error = -EIO;
		then(&request->work);
	} else if (from_ssd) {
		request->work.run = loaded_from_ssd;
		gc_io_then(engine->disks, &request->completion,
			   gc_data_io(engine->ssd, GC_READ, (struct gc_run){ request->source, 1 },
				      &request->block),
			   &request->work);
	} else {
		load_from_origin(engine, request);
	}
}
