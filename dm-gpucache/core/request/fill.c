// SPDX-License-Identifier: GPL-2.0
#include "request/fill.h"
#include "base/stats.h"
#include "meta/commit.h"
#include "meta/map.h"
#include "meta/reclaim.h"
#include "meta/reserve.h"
#include "policy/policy.h"
#include "request/fragment.h"

static struct gc_fill *fill_of(struct gc_step *step)
{
	return container_of(step, struct gc_fill, step);
}

static struct gc_fill *fill_new(struct gc_engine *engine, u64 start, u64 end,
				struct gc_admission as)
{
	struct gc_fill *fill;

	if (!gc_room_begin_fill(engine->meta, end - start))
		return NULL;
	fill = gc_env_alloc_nowait(sizeof(*fill) + (end - start) * sizeof(void *));
	if (!fill) {
		gc_room_end_fill(engine->meta, end - start);
		return NULL;
	}
	fill->engine = engine;
	fill->step.worker = &engine->fill_worker;
	fill->start = start;
	fill->count = end - start;
	fill->as = as;
	fill->claim.cancelled = true; /* as good as, until it is taken */
	return fill;
}

void gc_fill_free(struct gc_engine *engine, struct gc_fill *fill)
{
	gc_blocks_free(fill->blocks, fill->count);
	spin_lock_irq(engine->lock);
	if (!fill->claim.cancelled)
		gc_claim_release(engine->claims, &fill->claim);
	gc_room_end_fill(engine->meta, fill->count);
	engine->fills_ended += fill->count;
	gc_wake_steps(&engine->fill_waiters, 0);
	spin_unlock_irq(engine->lock);
	gc_env_free(fill);
}

static bool still_wanted(const struct gc_engine *engine, const struct gc_fill *fill)
{
	return !fill->step.error && !fill->claim.cancelled && gc_ssd_works(engine->ssd);
}

static void store(struct gc_step *step);

static void map_run(struct gc_engine *engine, struct gc_fill *fill)
{
	u64 start = fill->start + fill->stored;

	/* The origin may hold this data only in its write cache. */
	gc_rely_on_origin(engine->meta);
	if (!gc_map_insert(engine->meta, start, fill->run, fill->as.flags, fill->as.hits))
		return;
	gc_trace(engine->disks, GC_TRACE_FILL, gc_sectors(start), gc_sectors(fill->run.blocks));
	fill->stored += fill->run.blocks;
	engine->counters[GC_FILLS] += fill->stored == fill->count;
	engine->counters[GC_FILL_BYTES] += (u64)fill->run.blocks * GC_BLOCK_SIZE;
}

static void land_run(struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	struct gc_engine *engine = fill->engine;
	bool wanted;

	spin_lock_irq(engine->lock);
	wanted = still_wanted(engine, fill);
	if (wanted && !gc_has_room(engine->meta, fill->run.blocks)) {
		gc_park(step, land_run, gc_room_waiters(engine->meta));
		spin_unlock_irq(engine->lock);
		return;
	}
	gc_room_release_slots(engine->meta, fill->reserved_slots);
	if (wanted)
		map_run(engine, fill);
	else
		gc_space_free(engine->space, fill->run);
	if (step->error)
		gc_probe_ssd(engine->meta);
	spin_unlock_irq(engine->lock);
	if (wanted && fill->stored < fill->count)
		store(step);
	else
		gc_fill_free(engine, fill);
}

static void store(struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	struct gc_engine *engine = fill->engine;
	u64 start = fill->start + fill->stored;
	u32 left = fill->count - fill->stored;
	bool wanted, waits;

	spin_lock_irq(engine->lock);
	wanted = still_wanted(engine, fill);
	fill->run.blocks = 0;
	if (wanted)
		fill->run = gc_room_take(engine->meta, start, left, &fill->reserved_slots);
	waits = wanted && !fill->run.blocks && !gc_is_stopping(engine->meta) &&
		gc_reclaim_can_help(engine->meta, gc_slots_needed(start, left));
	if (waits)
		gc_park(step, store, gc_room_waiters(engine->meta));
	spin_unlock_irq(engine->lock);
	if (waits)
		return;
	if (!fill->run.blocks) {
		gc_fill_free(engine, fill);
		return;
	}
	step->run = land_run;
	gc_io_then(engine->disks, &fill->io,
		   gc_data_transfer(engine->ssd, GC_WRITE, fill->run, fill->blocks + fill->stored),
		   step);
}

static void copy_to_request(const struct gc_fill *fill, struct gc_request *request)
{
	u32 at = request->sector - gc_sectors(fill->start), done = 0;

	while (done < request->piece) {
		size_t skipped = at % GC_BLOCK_SECTORS;
		u32 sectors = min_t(u32, request->piece - done, GC_BLOCK_SECTORS - skipped);
		const u8 *block = fill->blocks[at / GC_BLOCK_SECTORS];

		gc_env_copy_to_request(request, request->offset + done,
				       block + skipped * GC_SECTOR_SIZE, sectors);
		at += sectors;
		done += sectors;
	}
}

static void loaded(struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	struct gc_engine *engine = fill->engine;
	struct gc_request *request = fill->request;

	/* The trouble may lie in the surroundings or in memory, so the request tries on its own. */
	if (request && step->error) {
		gc_piece_send(engine, request, request->step.run);
	} else if (request) {
		copy_to_request(fill, request);
		gc_piece_done(engine, request, 0);
	}
	store(step);
}

static void load(struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	struct gc_engine *engine = fill->engine;
	struct gc_transfer read =
		gc_block_transfer(GC_ORIGIN, GC_READ, fill->start, fill->count, fill->blocks);

	read.request = fill->request;
	step->run = loaded;
	if (gc_blocks_alloc(fill->blocks, fill->count))
		gc_io_then(engine->disks, &fill->io, read, step);
	else
		gc_queue_step(step, -ENOMEM);
}

static void begin(struct gc_engine *engine, struct gc_fill *fill, gc_step_fn *first)
{
	gc_claim_take(engine->claims, &fill->claim, fill->start, fill->start + fill->count,
		      GC_CLAIM_FILL);
	fill->step.run = first;
	gc_queue_step(&fill->step, 0);
}

static struct gc_claim *in_the_way(struct gc_engine *engine, u64 start, u64 end)
{
	return gc_claim_find(engine->claims, start, end, GC_CLAIM_WRITES | GC_CLAIM_FILL);
}

/* Moves *@start to the first block that is neither mapped nor claimed; returns where they end. */
static u64 next_gap(struct gc_engine *engine, u64 *start, u64 end)
{
	while (*start < end) {
		const struct gc_extent *extent = gc_index_first(engine->index, *start, end);
		u64 gap_end = extent ? extent->origin : end;
		const struct gc_claim *claim = NULL;

		while (gap_end > *start && (claim = in_the_way(engine, *start, gap_end)))
			gap_end = claim->start;
		if (gap_end > *start)
			return gap_end;
		*start = claim ? claim->end : gc_extent_end(extent);
	}
	return *start;
}

u64 gc_fill_range(struct gc_engine *engine, u64 start, u64 end, struct gc_admission as)
{
	u64 last = min_t(u64, end, engine->origin->whole_blocks), gap_end;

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

	for (u64 zone = window; zone < window + GC_WINDOW_BLOCKS; zone += GC_ZONE_BLOCKS)
		gc_fill_range(engine, zone, zone + GC_ZONE_BLOCKS,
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
	bool past_cutoff = gc_past_cutoff(engine->pattern, request->sector);
	struct gc_fill *fill = NULL;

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
	gc_note_sequence(engine->pattern, request->sector,
			 fill ? gc_sectors(end) - request->sector : request->piece);
	if (!fill)
		return false;
	fill->request = request;
	begin(engine, fill, load);
	if (gc_worth_reading_around(engine->pattern, start, gc_spare_blocks(engine->meta)))
		read_around(engine, start);
	return true;
}

struct gc_fill *gc_fill_copy_of(struct gc_engine *engine, struct gc_request *request)
{
	struct gc_fill *fill;

	spin_lock_irq(engine->lock);
	fill = fill_new(engine, request->claim.start, request->claim.end,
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
	gc_policy_wrote(engine->policy, fill->count);
	begin(engine, fill, store);
}

void gc_block_for_fills(struct gc_engine *engine)
{
	u64 enough = engine->fills_ended + 2ull * gc_filling_blocks(engine->meta);

	while (gc_filling_blocks(engine->meta) && engine->fills_ended < enough)
		gc_block_on(engine->lock, &engine->fill_waiters);
}
