// SPDX-License-Identifier: GPL-2.0
#include "request/miss.h"
#include "meta/reclaim.h"
#include "request/ahead.h"
#include "request/fill.h"
#include "request/fragment.h"

#define ANY_LOCK (GC_LOCK_WRITES | GC_LOCK_FILLS)

/* Lone small extents would use up the slots long before the blocks. */
static void widen(struct gc_engine *engine, u64 *start, u64 *end)
{
	u32 unit = engine->extent_blocks;
	u64 at = round_down(*start, unit), gap_end;
	u64 last = min_t(u64, round_up(*end, unit), engine->origin->whole_blocks);

	if (*end - *start >= unit)
		return;
	while ((gap_end = gc_next_gap(engine, &at, last, ANY_LOCK)) <= *start)
		at = gap_end;
	*start = at;
	*end = gap_end;
}

/* Short of the cut-off, that would hide from it how long a run is. */
static bool may_read_ahead(const struct gc_engine *engine, bool past_cutoff)
{
	return gc_setting(engine->settings, GC_SET_READ_AROUND) &&
	       (past_cutoff || !gc_setting(engine->settings, GC_SET_SEQUENTIAL_CUTOFF_KB));
}

static u64 run_of(const struct gc_stream *stream)
{
	return DIV_ROUND_UP(stream->sectors, GC_BLOCK_SECTORS);
}

/* Both return the block up to which their fills fetch, or 0 if none has taken the fragment. */
static u64 prefetch_for(struct gc_engine *engine, struct gc_request *request,
			const struct gc_stream *stream, u64 end)
{
	u32 blocks = gc_stream_prefetch(engine->streams, stream, GC_AHEAD_BLOCKS);

	end = round_up(max_t(u64, end, gc_first_block(request) + blocks), GC_BOUNDARY_BLOCKS);
	return blocks && gc_prefetch(engine, request, run_of(stream), &end) ? end : 0;
}

static u64 admit(struct gc_engine *engine, struct gc_request *request,
		 const struct gc_stream *stream, u64 end)
{
	struct gc_miss miss = { .start = gc_first_block(request),
				.first = gc_first_block(request),
				.asked = end - gc_first_block(request),
				.run = run_of(stream),
				.others = atomic_read(&engine->misses) - 1 };
	struct gc_admission as;
	struct gc_fill *fill;

	widen(engine, &miss.start, &end);
	miss.blocks = end - miss.start;
	as = gc_admit_miss(engine->meta, &miss);
	if ((miss.claim.swaps || (as.hits && miss.clustered && !miss.contested)) &&
	    may_read_ahead(engine, false) && gc_read_around(engine, request, &miss))
		return end;
	fill = as.hits ? gc_fill_new(engine, miss.start, end, as) : NULL;
	if (!fill)
		return 0;
	fill->request = request;
	fill->owner = gc_env_get_owner(request);
	gc_fill_begin(fill, gc_fill_load);
	return end;
}

bool gc_fill_for_miss(struct gc_engine *engine, struct gc_request *request, u64 start, u64 end)
{
	bool past_cutoff = gc_past_cutoff(engine->streams, request->sector);
	struct gc_stream *stream = gc_stream_at(engine->streams, request->sector);
	u64 next = request->sector + request->fragment, fetched = 0;

	lockdep_assert_held(engine->lock);
	if (gc_ssd_works(engine->ssd) && !gc_setting(engine->settings, GC_SET_WRITE_ONLY) &&
	    end <= engine->origin->whole_blocks &&
	    !gc_range_conflict(engine->ranges, start, end, ANY_LOCK)) {
		if (may_read_ahead(engine, past_cutoff))
			fetched = prefetch_for(engine, request, stream, end);
		if (!fetched && !past_cutoff)
			fetched = admit(engine, request, stream, end);
	}
	gc_stream_advance(engine->streams, stream, fetched ? gc_sectors(fetched) : next);
	return fetched;
}
