// SPDX-License-Identifier: GPL-2.0
/* Fetches one whole block for a request that cannot be remapped, from wherever it is now. */
#include "piece.h"

static void load_from_origin(struct gc_cache *cache, struct gc_request *request)
{
	request->step.run = request->block_loaded;
	gc_io_then(
		cache, &request->io,
		gc_block_transfer(GC_ORIGIN, GC_READ, gc_first_block(request), 1, &request->block),
		&request->step);
}

/* Returns whether the origin has the block's current content. Still a reader, so none is reused. */
static bool note_unreadable(struct gc_cache *cache, struct gc_request *request)
{
	u64 block = gc_first_block(request);
	bool dirty;

	spin_lock_irq(&cache->lock);
	if (gc_has_room(cache, 1))
		gc_map_unreadable(cache, block, (struct gc_run){ request->source, 1 }, GC_LOST);
	dirty = gc_map_has_dirty(&cache->index, block, block + 1);
	gc_probe_ssd(cache);
	spin_unlock_irq(&cache->lock);
	return !dirty;
}

static bool still_mapped_there(struct gc_cache *cache, const struct gc_request *request)
{
	u64 block = gc_first_block(request);
	const struct gc_extent *extent;
	bool same;

	spin_lock_irq(&cache->lock);
	extent = gc_index_first(&cache->index, block, block + 1);
	same = extent && extent->ssd + (block - extent->origin) == request->source;
	spin_unlock_irq(&cache->lock);
	return same;
}

static void loaded_from_ssd(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	bool use_origin = step->error && note_unreadable(cache, request);
	bool moved = step->error && !use_origin && !still_mapped_there(cache, request);

	gc_reader_leave(cache, request->reader);
	if (use_origin)
		load_from_origin(cache, request);
	else if (moved)
		gc_block_load(cache, request, request->block_loaded);
	else
		request->block_loaded(cache, step);
}

void gc_block_load(struct gc_cache *cache, struct gc_request *request, gc_step_fn *then)
{
	u64 block = gc_first_block(request);
	struct gc_extent *extent;
	bool from_ssd, unreadable;

	request->block_loaded = then;
	spin_lock_irq(&cache->lock);
	extent = gc_index_first(&cache->index, block, block + 1);
	unreadable = extent && (extent->flags & GC_VOID);
	from_ssd = extent && !unreadable && gc_served_by_ssd(cache, extent);
	if (from_ssd) {
		request->reader = gc_reader_enter(&cache->readers);
		request->source = extent->ssd + (block - extent->origin);
		if (request->op == GC_READ)
			gc_policy_touch(&cache->policy, extent, block);
	}
	spin_unlock_irq(&cache->lock);

	if (unreadable) {
		request->step.error = -EIO;
		then(cache, &request->step);
	} else if (from_ssd) {
		request->step.run = loaded_from_ssd;
		gc_io_then(cache, &request->io,
			   gc_data_transfer(cache, GC_READ, (struct gc_run){ request->source, 1 },
					    &request->block),
			   &request->step);
	} else {
		load_from_origin(cache, request);
	}
}
