// SPDX-License-Identifier: GPL-2.0
#include "fill.h"
#include "piece.h"

static struct gc_fill *fill_of(struct gc_step *step)
{
	return container_of(step, struct gc_fill, step);
}

static struct gc_fill *fill_new(struct gc_cache *cache, u64 start, u64 end, struct gc_admission as)
{
	struct gc_fill *fill;

	if (cache->filling_blocks + (end - start) > cache->limits.filling)
		return NULL;
	fill = gc_env_alloc_nowait(sizeof(*fill) + (end - start) * sizeof(void *));
	if (!fill)
		return NULL;
	fill->step.worker = &cache->fill_worker;
	fill->start = start;
	fill->count = end - start;
	fill->as = as;
	fill->claim.cancelled = true; /* as good as, until it is taken */
	cache->filling_blocks += fill->count;
	return fill;
}

void gc_fill_free(struct gc_cache *cache, struct gc_fill *fill)
{
	gc_blocks_free(fill->blocks, fill->count);
	spin_lock_irq(&cache->lock);
	if (!fill->claim.cancelled)
		gc_claim_release(&fill->claim);
	cache->filling_blocks -= fill->count;
	cache->fills_ended += fill->count;
	gc_wake_steps(&cache->fill_waiters, 0);
	spin_unlock_irq(&cache->lock);
	gc_env_free(fill);
}

static bool still_wanted(const struct gc_cache *cache, const struct gc_fill *fill)
{
	return !fill->step.error && !fill->claim.cancelled && cache->state == GC_STATE_OK;
}

static void store(struct gc_cache *cache, struct gc_step *step);

static void map_run(struct gc_cache *cache, struct gc_fill *fill)
{
	u64 start = fill->start + fill->stored;

	/* The origin may hold this data only in its write cache. */
	cache->journal.open->relies_on_origin = true;
	if (!gc_map_insert(cache, start, fill->run, fill->as.flags, fill->as.hits))
		return;
	gc_trace(cache->disks, GC_TRACE_FILL, gc_sectors(start), gc_sectors(fill->run.blocks));
	fill->stored += fill->run.blocks;
	cache->counters[GC_FILLS] += fill->stored == fill->count;
	cache->counters[GC_FILL_BYTES] += (u64)fill->run.blocks * GC_BLOCK_SIZE;
}

static void land_run(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	bool wanted;

	spin_lock_irq(&cache->lock);
	wanted = still_wanted(cache, fill);
	if (wanted && !gc_has_room(cache, fill->run.blocks)) {
		gc_park(step, land_run, gc_room_waiters(cache));
		spin_unlock_irq(&cache->lock);
		return;
	}
	cache->index.reserved -= fill->reserved_slots;
	gc_room_changed(cache);
	if (wanted)
		map_run(cache, fill);
	else
		gc_space_free(&cache->space, fill->run);
	if (step->error)
		gc_probe_ssd(cache);
	spin_unlock_irq(&cache->lock);
	if (wanted && fill->stored < fill->count)
		store(cache, step);
	else
		gc_fill_free(cache, fill);
}

static void store(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	u64 start = fill->start + fill->stored;
	u32 left = fill->count - fill->stored;
	bool wanted, waits;

	spin_lock_irq(&cache->lock);
	wanted = still_wanted(cache, fill);
	fill->run.blocks = 0;
	if (wanted)
		fill->run = gc_room_take(cache, start, left, &fill->reserved_slots);
	waits = wanted && !fill->run.blocks && !cache->stopping &&
		gc_reclaim_can_help(cache, gc_slots_needed(start, left));
	if (waits)
		gc_park(step, store, gc_room_waiters(cache));
	spin_unlock_irq(&cache->lock);
	if (waits)
		return;
	if (!fill->run.blocks) {
		gc_fill_free(cache, fill);
		return;
	}
	step->run = land_run;
	gc_io_then(cache, &fill->io,
		   gc_data_transfer(cache, GC_WRITE, fill->run, fill->blocks + fill->stored), step);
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

static void loaded(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	struct gc_request *request = fill->request;

	/* The trouble may lie in the surroundings or in memory, so the request tries on its own. */
	if (request && step->error) {
		gc_piece_send(cache, request, gc_read_sent);
	} else if (request) {
		copy_to_request(fill, request);
		gc_piece_done(cache, request, 0);
	}
	store(cache, step);
}

static void load(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_fill *fill = fill_of(step);
	struct gc_transfer read =
		gc_block_transfer(GC_ORIGIN, GC_READ, fill->start, fill->count, fill->blocks);

	read.request = fill->request;
	step->run = loaded;
	if (gc_blocks_alloc(fill->blocks, fill->count))
		gc_io_then(cache, &fill->io, read, step);
	else
		gc_queue_step(step, -ENOMEM);
}

static void begin(struct gc_cache *cache, struct gc_fill *fill, gc_step_fn *first)
{
	gc_claim_take(cache, &fill->claim, fill->start, fill->start + fill->count, GC_CLAIM_FILL);
	fill->step.run = first;
	gc_queue_step(&fill->step, 0);
}

static struct gc_claim *in_the_way(struct gc_cache *cache, u64 start, u64 end)
{
	return gc_claim_find(&cache->claims, start, end, GC_CLAIM_WRITES | GC_CLAIM_FILL);
}

/* Moves *@start to the first block that is neither mapped nor claimed; returns where they end. */
static u64 next_gap(struct gc_cache *cache, u64 *start, u64 end)
{
	while (*start < end) {
		const struct gc_extent *extent = gc_index_first(&cache->index, *start, end);
		u64 gap_end = extent ? extent->origin : end;
		const struct gc_claim *claim = NULL;

		while (gap_end > *start && (claim = in_the_way(cache, *start, gap_end)))
			gap_end = claim->start;
		if (gap_end > *start)
			return gap_end;
		*start = claim ? claim->end : gc_extent_end(extent);
	}
	return *start;
}

u64 gc_fill_range(struct gc_cache *cache, u64 start, u64 end, struct gc_admission as)
{
	u64 last = min_t(u64, end, cache->whole_blocks), gap_end;

	for (; (gap_end = next_gap(cache, &start, last)) > start; start = gap_end) {
		struct gc_fill *fill = NULL;

		/* Misses keep half of the buffer room to themselves. */
		if (cache->filling_blocks <= cache->limits.filling / 2)
			fill = fill_new(cache, start, gap_end, as);
		if (!fill)
			return start;
		begin(cache, fill, load);
	}
	return end;
}

static void read_around(struct gc_cache *cache, u64 block)
{
	u64 window = round_down(block, GC_WINDOW_BLOCKS);
	u32 before = cache->filling_blocks;

	for (u64 zone = window; zone < window + GC_WINDOW_BLOCKS; zone += GC_ZONE_BLOCKS)
		gc_fill_range(cache, zone, zone + GC_ZONE_BLOCKS,
			      (struct gc_admission){ 0, GC_READ_AHEAD });
	cache->counters[GC_READ_AROUND_BYTES] +=
		(u64)(cache->filling_blocks - before) * GC_BLOCK_SIZE;
}

/* Lone small extents would use up the slots long before the blocks. */
static void widen(struct gc_cache *cache, u64 *start, u64 *end)
{
	u32 unit = cache->super.layout.extent_blocks;
	u64 at = round_down(*start, unit), gap_end;
	u64 last = min_t(u64, round_up(*end, unit), cache->whole_blocks);

	if (*end - *start >= unit)
		return;
	while ((gap_end = next_gap(cache, &at, last)) <= *start)
		at = gap_end;
	*start = at;
	*end = gap_end;
}

bool gc_fill_for_miss(struct gc_cache *cache, struct gc_request *request, u64 start, u64 end)
{
	bool past_cutoff = gc_past_cutoff(cache, request->sector);
	struct gc_fill *fill = NULL;

	if (cache->state == GC_STATE_OK && !gc_setting(cache, GC_SET_WRITE_ONLY) && !past_cutoff &&
	    end <= cache->whole_blocks && !in_the_way(cache, start, end)) {
		struct gc_admission as;

		widen(cache, &start, &end);
		as = gc_policy_admit(cache, start, end - start, gc_first_block(request));
		if (as.hits)
			fill = fill_new(cache, start, end, as);
	}
	/* A run goes on where the next miss will be. */
	gc_note_sequence(cache, request->sector,
			 fill ? gc_sectors(end) - request->sector : request->piece);
	if (!fill)
		return false;
	fill->request = request;
	begin(cache, fill, load);
	if (gc_worth_reading_around(cache, start))
		read_around(cache, start);
	return true;
}

struct gc_fill *gc_fill_copy_of(struct gc_cache *cache, struct gc_request *request)
{
	struct gc_fill *fill;

	spin_lock_irq(&cache->lock);
	fill = fill_new(cache, request->claim.start, request->claim.end,
			(struct gc_admission){ 0, 0 });
	spin_unlock_irq(&cache->lock);
	if (!fill)
		return NULL;
	if (!gc_blocks_alloc(fill->blocks, fill->count)) {
		gc_fill_free(cache, fill);
		return NULL;
	}
	for (u32 i = 0; i < fill->count; i++)
		gc_env_copy_from_request(request, request->offset + gc_sectors(i), fill->blocks[i],
					 GC_BLOCK_SECTORS);
	return fill;
}

void gc_fill_store_copy(struct gc_cache *cache, struct gc_fill *fill)
{
	gc_policy_wrote(&cache->policy, fill->count);
	begin(cache, fill, store);
}

void gc_block_for_fills(struct gc_cache *cache)
{
	u64 enough = cache->fills_ended + 2ull * cache->filling_blocks;

	while (cache->filling_blocks && cache->fills_ended < enough)
		gc_block_on(&cache->lock, &cache->fill_waiters);
}
