// SPDX-License-Identifier: GPL-2.0
#include "request/fill.h"
#include "base/stats.h"
#include "device/checksums.h"
#include "meta/commit.h"
#include "meta/map.h"
#include "meta/reserve.h"
#include "policy/policy.h"
#include "request/fragment.h"

static struct gc_fill *allocate(struct gc_engine *engine, u64 start, u64 end)
{
	struct gc_fill *fill = gc_env_alloc_nowait(sizeof(*fill) + (end - start) * sizeof(void *));

	if (!fill)
		return NULL;
	fill->engine = engine;
	fill->work.wq = &engine->fill_wq;
	fill->start = start;
	fill->count = end - start;
	fill->range.cancelled = true; /* as good as, until it is taken */
	return fill;
}

struct gc_fill *gc_fill_new(struct gc_engine *engine, u64 start, u64 end, struct gc_admission as)
{
	struct gc_fill *fill;

	lockdep_assert_held(engine->lock);
	if (!gc_reserve_begin_fill(engine->meta, end - start))
		return NULL;
	fill = allocate(engine, start, end);
	if (fill)
		fill->as = as;
	else
		gc_reserve_end_fill(engine->meta, end - start);
	return fill;
}

struct gc_fill *gc_fill_new_ahead(struct gc_engine *engine, u64 start, u64 end)
{
	struct gc_fill *fill = NULL;

	lockdep_assert_held(engine->lock);
	if (engine->ahead_blocks + gc_fill_weight(end - start) <= GC_AHEAD_BLOCKS)
		fill = allocate(engine, start, end);
	if (!fill)
		return NULL;
	engine->ahead_blocks += gc_fill_weight(fill->count);
	fill->ahead = true;
	gc_lock_range(engine->ranges, &fill->range, start, end, GC_LOCK_AHEAD);
	return fill;
}

void gc_fill_free(struct gc_engine *engine, struct gc_fill *fill)
{
	gc_blocks_free(fill->blocks, fill->count);
	spin_lock_irq(engine->lock);
	if (!fill->range.cancelled)
		gc_unlock_range(engine->ranges, &fill->range);
	if (!fill->ahead)
		gc_reserve_end_fill(engine->meta, fill->count);
	else if (fill->range.kind == GC_LOCK_FILL)
		gc_reserve_ahead(engine->meta, -(int)fill->count);
	engine->ahead_blocks -= fill->ahead ? gc_fill_weight(fill->count) : 0;
	engine->fills_ended += fill->ahead ? gc_fill_weight(fill->count) : fill->count;
	gc_wake_waiters(&engine->fill_waiters, 0);
	spin_unlock_irq(engine->lock);
	gc_env_put_owner(fill->owner);
	gc_env_free(fill);
}

static bool still_wanted(const struct gc_engine *engine, const struct gc_fill *fill)
{
	lockdep_assert_held(engine->lock);
	return !fill->work.error && !fill->range.cancelled && gc_ssd_works(engine->ssd);
}

static void map_run(struct gc_engine *engine, struct gc_fill *fill)
{
	u64 start = fill->start + fill->stored;

	lockdep_assert_held(engine->lock);
	/* The origin may hold this data only in its write cache. */
	gc_rely_on_origin(engine->meta);
	if (!gc_map_insert(engine->meta, start, fill->run, fill->as.flags, fill->as.hits))
		return;
	gc_trace(engine->disks, GC_TRACE_FILL, gc_sectors(start), gc_sectors(fill->run.blocks));
	fill->stored += fill->run.blocks;
	engine->counters[GC_FILLS] += fill->stored == fill->count;
	engine->counters[GC_FILL_BYTES] += (u64)fill->run.blocks * GC_BLOCK_SIZE;
}

static void insert_run(struct gc_work *work)
{
	struct gc_fill *fill = gc_fill_of(work);
	struct gc_engine *engine = fill->engine;
	bool wanted;

	spin_lock_irq(engine->lock);
	wanted = still_wanted(engine, fill);
	if (wanted && !gc_journal_has_space(engine->meta, fill->run.blocks)) {
		gc_defer(work, insert_run, gc_space_waiters(engine->meta));
		spin_unlock_irq(engine->lock);
		return;
	}
	gc_reserve_release_slots(engine->meta, fill->reserved_slots);
	if (wanted)
		map_run(engine, fill);
	else
		gc_space_free(engine->space, fill->run);
	if (work->error)
		gc_probe_ssd(engine->meta);
	spin_unlock_irq(engine->lock);
	if (wanted && fill->stored < fill->count)
		gc_fill_store(work);
	else
		gc_fill_free(engine, fill);
}

void gc_fill_store(struct gc_work *work)
{
	struct gc_fill *fill = gc_fill_of(work);
	struct gc_engine *engine = fill->engine;
	u64 start = fill->start + fill->stored;
	u32 left = fill->count - fill->stored;
	struct gc_io write;
	bool wanted, waits;

	spin_lock_irq(engine->lock);
	wanted = still_wanted(engine, fill);
	fill->run.blocks = 0;
	if (wanted)
		fill->run = gc_reserve_for_fill(engine->meta, start, left, &fill->reserved_slots);
	waits = wanted && !fill->run.blocks && !gc_is_stopping(engine->meta) &&
		gc_reclaim_can_help(engine->meta,
				    gc_slots_needed(start, left) + GC_SLOTS_LEFT_BY_FILLS);
	if (waits)
		gc_defer(work, gc_fill_store, gc_space_waiters(engine->meta));
	spin_unlock_irq(engine->lock);
	if (waits)
		return;
	if (!fill->run.blocks) {
		gc_fill_free(engine, fill);
		return;
	}
	gc_checksums_set(engine->ssd, fill->run, fill->blocks + fill->stored);
	work->run = insert_run;
	write = gc_data_io(engine->ssd, GC_WRITE, fill->run, fill->blocks + fill->stored);
	write.owner = &fill->owner;
	gc_io_then(engine->disks, &fill->completion, write, work);
}

static void copy_to_request(const struct gc_fill *fill, struct gc_request *request)
{
	u32 at = request->sector - gc_sectors(fill->start), done = 0;

	while (done < request->fragment) {
		size_t skipped = at % GC_BLOCK_SECTORS;
		u32 sectors = min_t(u32, request->fragment - done, GC_BLOCK_SECTORS - skipped);
		const u8 *block = fill->blocks[at / GC_BLOCK_SECTORS];

		gc_env_copy_to_request(request, request->offset + done,
				       block + skipped * GC_SECTOR_SIZE, sectors);
		at += sectors;
		done += sectors;
	}
}

void gc_fill_serve(const struct gc_fill *fill, struct gc_request *request)
{
	/* The trouble may lie in the surroundings or in memory, so the request tries on its own. */
	if (fill->work.error) {
		gc_fragment_send(fill->engine, request, request->work.run);
		return;
	}
	copy_to_request(fill, request);
	gc_fragment_done(fill->engine, request, 0);
}

void gc_fill_read(struct gc_fill *fill, gc_work_fn *then)
{
	struct gc_io read = gc_block_io(GC_ORIGIN, GC_READ, fill->start, fill->count, fill->blocks);

	read.request = fill->request;
	read.owner = &fill->owner;
	fill->work.run = then;
	if (gc_blocks_alloc(fill->blocks, fill->count))
		gc_io_then(fill->engine->disks, &fill->completion, read, &fill->work);
	else
		gc_queue_work(&fill->work, -ENOMEM);
}

static void loaded(struct gc_work *work)
{
	struct gc_fill *fill = gc_fill_of(work);

	if (fill->request)
		gc_fill_serve(fill, fill->request);
	gc_fill_store(work);
}

void gc_fill_load(struct gc_work *work)
{
	gc_fill_read(gc_fill_of(work), loaded);
}

void gc_fill_begin(struct gc_fill *fill, gc_work_fn *first)
{
	gc_lock_range(fill->engine->ranges, &fill->range, fill->start, fill->start + fill->count,
		      GC_LOCK_FILL);
	fill->work.run = first;
	gc_queue_work(&fill->work, 0);
}

u64 gc_next_gap(struct gc_engine *engine, u64 *start, u64 end, unsigned int locks)
{
	while (*start < end) {
		const struct gc_extent *extent = gc_index_first(engine->index, *start, end);
		u64 gap_end = extent ? extent->origin : end;
		const struct gc_range_lock *range = NULL;

		while (gap_end > *start &&
		       (range = gc_range_conflict(engine->ranges, *start, gap_end, locks)))
			gap_end = range->start;
		if (gap_end > *start)
			return gap_end;
		*start = range ? range->end : gc_extent_end(extent);
	}
	return *start;
}

u64 gc_fill_range(struct gc_engine *engine, u64 start, u64 end, struct gc_admission as)
{
	const unsigned int locks = GC_LOCK_WRITES | GC_LOCK_FILL;
	u64 last = min_t(u64, end, engine->origin->whole_blocks), gap_end;

	lockdep_assert_held(engine->lock);
	for (; (gap_end = gc_next_gap(engine, &start, last, locks)) > start; start = gap_end) {
		struct gc_fill *fill = NULL;

		if (gc_may_fill_ahead(engine->meta))
			fill = gc_fill_new(engine, start, gap_end, as);
		if (!fill)
			return start;
		gc_fill_begin(fill, gc_fill_load);
	}
	return end;
}

struct gc_fill *gc_fill_copy_of(struct gc_engine *engine, struct gc_request *request)
{
	struct gc_fill *fill;

	spin_lock_irq(engine->lock);
	fill = gc_fill_new(engine, request->range.start, request->range.end,
			   (struct gc_admission){ 0, 0 });
	spin_unlock_irq(engine->lock);
	if (!fill)
		return NULL;
	fill->owner = gc_env_get_owner(request);
	if (!gc_blocks_alloc(fill->blocks, fill->count)) {
		gc_fill_free(engine, fill);
		return NULL;
	}
	for (u32 i = 0; i < fill->count; i++)
		gc_env_copy_from_request(request, request->offset + gc_sectors(i), fill->blocks[i],
					 GC_BLOCK_SECTORS);
	return fill;
}

void gc_fill_store_copy(struct gc_engine *engine, struct gc_fill *fill)
{
	lockdep_assert_held(engine->lock);
	gc_policy_wrote(engine->policy, fill->count);
	gc_fill_begin(fill, gc_fill_store);
}
