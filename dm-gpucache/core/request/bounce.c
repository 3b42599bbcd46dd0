// SPDX-License-Identifier: GPL-2.0
#include "request/bounce.h"
#include "meta/commit.h"
#include "meta/map.h"
#include "policy/policy.h"
#include "request/fragment.h"

/* One at a time, since thousands may wait for the few blocks. */
static void offer_scratch(struct gc_engine *engine)
{
	struct gc_step *first;

	if (!engine->scratch_count || list_empty(&engine->scratch_waiters))
		return;
	first = list_first_entry(&engine->scratch_waiters, struct gc_step, link);
	list_del(&first->link);
	gc_queue_step(first, 0);
}

/* The request may no longer need a block, or may have to wait for something else. */
static void take_turn(struct gc_step *step)
{
	struct gc_engine *engine = gc_request_of(step)->engine;

	gc_request_resume(step);
	spin_lock_irq(engine->lock);
	offer_scratch(engine);
	spin_unlock_irq(engine->lock);
}

bool gc_scratch_take(struct gc_engine *engine, struct gc_request *request)
{
	if (!engine->scratch_count) {
		gc_park(&request->step, take_turn, &engine->scratch_waiters);
		return false;
	}
	request->block = engine->scratch[--engine->scratch_count];
	return true;
}

void gc_scratch_return(struct gc_engine *engine, struct gc_request *request)
{
	if (!request->block)
		return;
	engine->scratch[engine->scratch_count++] = request->block;
	request->block = NULL;
	offer_scratch(engine);
}

static void load_from_origin(struct gc_engine *engine, struct gc_request *request)
{
	request->step.run = request->block_loaded;
	gc_io_then(
		engine->disks, &request->io,
		gc_block_transfer(GC_ORIGIN, GC_READ, gc_first_block(request), 1, &request->block),
		&request->step);
}

/* Returns whether the origin has the block's current content. Still a reader, so none is reused. */
static bool note_unreadable(struct gc_engine *engine, struct gc_request *request)
{
	u64 block = gc_first_block(request);
	bool dirty;

	spin_lock_irq(engine->lock);
	if (gc_has_room(engine->meta, 1))
		gc_map_unreadable(engine->meta, block, (struct gc_run){ request->source, 1 },
				  GC_LOST);
	dirty = gc_has_dirty(engine->index, block, block + 1);
	gc_probe_ssd(engine->meta);
	spin_unlock_irq(engine->lock);
	return !dirty;
}

static bool still_mapped_there(struct gc_engine *engine, const struct gc_request *request)
{
	u64 block = gc_first_block(request);
	const struct gc_extent *extent;
	bool same;

	spin_lock_irq(engine->lock);
	extent = gc_index_first(engine->index, block, block + 1);
	same = extent && extent->ssd + (block - extent->origin) == request->source;
	spin_unlock_irq(engine->lock);
	return same;
}

static void loaded_from_ssd(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	struct gc_engine *engine = request->engine;
	bool use_origin = step->error && note_unreadable(engine, request);
	bool moved = step->error && !use_origin && !still_mapped_there(engine, request);

	gc_reader_leave(engine->readers, request->reader);
	if (use_origin)
		load_from_origin(engine, request);
	else if (moved)
		gc_block_load(engine, request, request->block_loaded);
	else
		request->block_loaded(step);
}

void gc_block_load(struct gc_engine *engine, struct gc_request *request, gc_step_fn *then)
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
		if (request->op == GC_READ)
			gc_policy_touch(engine->policy, extent, block);
	}
	spin_unlock_irq(engine->lock);

	if (unreadable) {
		request->step.error = -EIO;
		then(&request->step);
	} else if (from_ssd) {
		request->step.run = loaded_from_ssd;
		gc_io_then(engine->disks, &request->io,
			   gc_data_transfer(engine->ssd, GC_READ,
					    (struct gc_run){ request->source, 1 }, &request->block),
			   &request->step);
	} else {
		load_from_origin(engine, request);
	}
}
