// SPDX-License-Identifier: GPL-2.0
#include "request/fill.h"
#include "base/stats.h"
#include "meta/commit.h"
#include "meta/map.h"
#include "meta/reclaim.h"
#include "meta/reserve.h"
#include "policy/policy.h"
#include "request/fragment.h"

static struct gc_fill *fill_of(struct gc_work *work)
{
	return container_of(work, struct gc_fill, work);
}

static struct gc_fill *fill_new(struct gc_engine *engine, u64 start, u64 end,
				struct gc_admission as)
{
	struct gc_fill *fill;

	lockdep_assert_held(engine->lock);
	if (!gc_reserve_begin_fill(engine->meta, end - start))
		return NULL;
	fill = gc_env_alloc_nowait(sizeof(*fill) + (end - start) * sizeof(void *));
	if (!fill) {
		gc_reserve_end_fill(engine->meta, end - start);
		return NULL;
	}
	fill->engine = engine;
	fill->work.wq = &engine->fill_wq;
	fill->start = start;
	fill->count = end - start;
	fill->as = as;
	fill->range.cancelled = true; /* as good as, until it is taken */
	return fill;
}

void gc_fill_free(struct gc_engine *engine, struct gc_fill *fill)
{
	gc_blocks_free(fill->blocks, fill->count);
	spin_lock_irq(engine->lock);
	if (!fill->range.cancelled)
		gc_unlock_range(engine->ranges, &fill->range);
	gc_reserve_end_fill(engine->meta, fill->count);
	engine->fills_ended += fill->count;
	gc_wake_waiters(&engine->fill_waiters, 0);
	spin_unlock_irq(engine->lock);
	gc_env_free(fill);
}

static bool still_wanted(const struct gc_engine *engine, const struct gc_fill *fill)
{
	lockdep_assert_held(engine->lock);
	return !fill->work.error && !fill->range.cancelled && gc_ssd_works(engine->ssd);
}

static void store(struct gc_work *work);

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
	struct gc_fill *fill = fill_of(work);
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
		store(work);
	else
		gc_fill_free(engine, fill);
}

static void store(struct gc_work *work)
{
	struct gc_fill *fill = fill_of(work);
	struct gc_engine *engine = fill->engine;
	u64 start = fill->start + fill->stored;
	u32 left = fill->count - fill->stored;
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
		gc_defer(work, store, gc_space_waiters(engine->meta));
	spin_unlock_irq(engine->lock);
	if (waits)
		return;
	if (!fill->run.blocks) {
		gc_fill_free(engine, fill);
		return;
	}
	work->run = insert_run;
	gc_io_then(engine->disks, &fill->completion,
		   gc_data_io(engine->ssd, GC_WRITE, fill->run, fill->blocks + fill->stored), work);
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

static void loaded(struct gc_work *work)
{
	struct gc_fill *fill = fill_of(work);
	struct gc_engine *engine = fill->engine;
	struct gc_request *request = fill->request;

	/* The trouble may lie in the surroundings or in memory, so the request tries on its own. */
	if (request && work->error) {
		gc_fragment_send(engine, request, request->work.run);
	} else if (request) {
		copy_to_request(fill, request);
		gc_fragment_done(engine, request, 0);
	}
	store(work);
}

static void load(struct gc_work *work)
{
	struct gc_fill *fill = fill_of(work);
	struct gc_engine *engine = fill->engine;
	struct gc_io read = gc_block_io(GC_ORIGIN, GC_READ, fill->start, fill->count, fill->blocks);

	read.request = fill->request;
	work->run = loaded;
	if (gc_blocks_alloc(fill->blocks, fill->count))
		gc_io_then(engine->disks, &fill->completion, read, work);
	else
		gc_queue_work(work, -ENOMEM);
}

static void begin(struct gc_engine *engine, struct gc_fill *fill, gc_work_fn *first)
{
	gc_lock_range(engine->ranges, &fill->range, fill->start, fill->start + fill->count,
		      GC_LOCK_FILL);
	fill->work.run = first;
	gc_queue_work(&fill->work, 0);
}

static struct gc_range_lock *in_the_way(struct gc_engine *engine, u64 start, u64 end)
{
	return gc_range_conflict(engine->ranges, start, end, GC_LOCK_WRITES | GC_LOCK_FILL);
}

/* Moves *@start to the first block that is neither mapped nor locked; returns where they end. */
static u64 next_gap(struct gc_engine *engine, u64 *start, u64 end)
{
	while (*start < end) {
		const struct gc_extent *extent = gc_index_first(engine->index, *start, end);
		u64 gap_end = extent ? extent->origin : end;
		const struct gc_range_lock *range = NULL;

		while (gap_end > *start && (range = in_the_way(engine, *start, gap_end)))
			gap_end = range->start;
		if (gap_end > *start)
			return gap_end;
		*start = range ? range->end : gc_extent_end(extent);
	}
	return *start;
}

u64 gc_fill_range(struct gc_engine *engine, u64 start, u64 end, struct gc_admission as)
{
	u64 last = min_t(u64, end, engine->origin->whole_blocks), gap_end;

	lockdep_assert_held(engine->lock);
	for (; (gap_end = next_gap(engine, &start, last)) > start; start = gap_end) {
		struct gc_fill *fill = NULL;

		if (gc_may_fill_ahead(engine->meta))
			fill = fill_new(engine, start, gap_end, as);
		if (!fill)
			return start;
		begin(engine, fill, load);
	}
	return end;
}

static void read_around(struct gc_engine *engine, u64 block)
{
	u64 window = round_down(block, GC_WINDOW_BLOCKS);
	u32 before = gc_filling_blocks(engine->meta);

	for (u64 span = window; span < window + GC_WINDOW_BLOCKS; span += GC_BOUNDARY_BLOCKS)
		gc_fill_range(engine, span, span + GC_BOUNDARY_BLOCKS,
			      (struct gc_admission){ 0, GC_READ_AHEAD });
	engine->counters[GC_READ_AROUND_BYTES] +=
		(u64)(gc_filling_blocks(engine->meta) - before) * GC_BLOCK_SIZE;
}

/* Lone small extents would use up the slots long before the blocks. */
static void widen(struct gc_engine *engine, u64 *start, u64 *end)
{
	u32 unit = engine->extent_blocks;
	u64 at = round_down(*start, unit), gap_end;
	u64 last = min_t(u64, round_up(*end, unit), engine->origin->whole_blocks);

	if (*end - *start >= unit)
		return;
	while ((gap_end = next_gap(engine, &at, last)) <= *start)
		at = gap_end;
	*start = at;
	*end = gap_end;
}

bool gc_fill_for_miss(struct gc_engine *engine, struct gc_request *request, u64 start, u64 end)
{
	bool past_cutoff = gc_past_cutoff(engine->readahead, request->sector);
	struct gc_fill *fill = NULL;

	lockdep_assert_held(engine->lock);
	if (gc_ssd_works(engine->ssd) && !gc_setting(engine->settings, GC_SET_WRITE_ONLY) &&
	    !past_cutoff && end <= engine->origin->whole_blocks &&
	    !in_the_way(engine, start, end)) {
		struct gc_admission as;

		widen(engine, &start, &end);
		as = gc_admit_miss(engine->meta, start, end - start, gc_first_block(request));
		if (as.hits)
			fill = fill_new(engine, start, end, as);
	}
	/* A run goes on where the next miss will be. */
	gc_note_sequence(engine->readahead, request->sector,
			 fill ? gc_sectors(end) - request->sector : request->fragment);
	if (!fill)
		return false;
	fill->request = request;
	begin(engine, fill, load);
	if (gc_worth_reading_around(engine->readahead, start, gc_spare_blocks(engine->meta)))
		read_around(engine, start);
	return true;
}

struct gc_fill *gc_fill_copy_of(struct gc_engine *engine, struct gc_request *request)
{
	struct gc_fill *fill;

	spin_lock_irq(engine->lock);
	fill = fill_new(engine, request->range.start, request->range.end,
			(struct gc_admission){ 0, 0 });
	spin_unlock_irq(engine->lock);
	if (!fill)
		return NULL;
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
	begin(engine, fill, store);
}

void gc_block_for_fills(struct gc_engine *engine)
{
	u64 enough = engine->fills_ended + 2ull * gc_filling_blocks(engine->meta);

	lockdep_assert_held(engine->lock);
	while (gc_filling_blocks(engine->meta) && engine->fills_ended < enough)
		gc_block_on(engine->lock, &engine->fill_waiters);
}
