// SPDX-License-Identifier: GPL-2.0
/* Room on the SSD is made on a worker, one fill at a time, so that a miss holds the lock briefly. */
#include "request/ahead.h"
#include "base/stats.h"
#include "meta/reclaim.h"
#include "meta/reserve.h"
#include "request/fragment.h"
#include "request/held.h"
#include "request/sweep.h"

/* When buffers run out, a reader that has not come for this long has probably ended. */
#define ABANDONED_MS 1000u
#define MAX_FILLS_AT_ONCE 64u

static void fetched(struct gc_work *work)
{
	struct gc_fill *fill = gc_fill_of(work);
	struct gc_engine *engine = fill->engine;

	spin_lock_irq(engine->lock);
	gc_sweep_done(engine, fill);
	if (!work->error)
		engine->counters[GC_READ_AROUND_BYTES] +=
			(gc_sectors(fill->count) - (fill->request ? fill->request->fragment : 0)) *
			GC_SECTOR_SIZE;
	spin_unlock_irq(engine->lock);
	if (fill->request)
		gc_fill_serve(fill, fill->request);
	(fill->held ? gc_held_serve : gc_fill_store)(work);
}

static bool may_store(const struct gc_engine *engine, const struct gc_fill *fill)
{
	return !fill->range.cancelled && gc_ssd_works(engine->ssd) &&
	       !gc_setting(engine->settings, GC_SET_SEQUENTIAL_CUTOFF_KB);
}

static void give_place(struct gc_engine *engine, struct gc_fill *fill, struct gc_admission as)
{
	/* The read that it is admitted for is yet to come. */
	fill->as = (struct gc_admission){ as.hits - 1, as.flags | GC_READ_AHEAD };
	fill->range.kind = GC_LOCK_FILL;
	gc_reserve_ahead(engine->meta, fill->count);
}

static void read_window_part(struct gc_work *work)
{
	struct gc_fill *fill = gc_fill_of(work);
	struct gc_engine *engine = fill->engine;
	bool admitted;

	spin_lock_irq(engine->lock);
	admitted =
		may_store(engine, fill) && gc_admit_around(engine->meta, &fill->claim, fill->count);
	if (admitted)
		give_place(engine, fill,
			   (struct gc_admission){ 1, fill->claim.by_pass ? GC_STREAMED : 0 });
	else
		engine->counters[GC_UNCACHED_READS] += !!fill->request;
	spin_unlock_irq(engine->lock);
	if (admitted) {
		gc_fill_read(fill, fetched);
	} else {
		work->error = -ENOSPC;
		fetched(work);
	}
}

/* Its readers may never miss, so the prefetch is what the policy is told of. */
static void read_stream_part(struct gc_work *work)
{
	struct gc_fill *fill = gc_fill_of(work);
	struct gc_engine *engine = fill->engine;
	struct gc_miss miss = { .start = fill->start,
				.blocks = fill->count,
				.first = fill->start,
				.asked = fill->count,
				.run = fill->run_blocks,
				.ahead = true };
	struct gc_admission as = { 0, 0 };

	spin_lock_irq(engine->lock);
	if (may_store(engine, fill))
		as = gc_admit_miss(engine->meta, &miss);
	if (as.hits)
		give_place(engine, fill, as);
	else
		gc_hold(fill);
	spin_unlock_irq(engine->lock);
	gc_fill_read(fill, fetched);
}

/* Narrows a gap to its first blocks that are not spent, of which it may have none. */
static u64 skip_spent(const struct gc_engine *engine, u64 *start, u64 end)
{
	u64 at;

	while (*start < end && gc_swap_spent(&engine->policy->swap, *start) >> *start % 64 & 1)
		*start += gc_run_length(gc_swap_spent(&engine->policy->swap, *start), *start % 64);
	for (at = *start; at < end; at = gc_region_end(at)) {
		u64 spent = gc_swap_spent(&engine->policy->swap, at) >> at % 64;

		if (spent)
			return min_t(u64, end, at + __ffs64(spent));
	}
	return end;
}

/* Locks a fill for each gap from @start on, and returns how far it got towards @end. */
static u64 plan(struct gc_engine *engine, u64 start, u64 end, bool swaps, struct list_head *fills)
{
	u32 count = 0;

	end = min_t(u64, end, engine->origin->whole_blocks);
	if (engine->ahead_blocks + GC_PREFETCH_BLOCKS > GC_AHEAD_BLOCKS)
		gc_held_drop(engine, ABANDONED_MS);
	while (start < end && count < MAX_FILLS_AT_ONCE) {
		u64 span_end = min_t(u64, end, round_up(start + 1, GC_BOUNDARY_BLOCKS));
		u64 gap_end = gc_next_gap(engine, &start, span_end, GC_LOCK_WRITES | GC_LOCK_FILLS);
		struct gc_fill *fill;

		if (swaps)
			gap_end = skip_spent(engine, &start, gap_end);
		if (gap_end <= start)
			continue;
		fill = gc_fill_new_ahead(engine, start, gap_end);
		if (!fill)
			break;
		list_add_tail(&fill->link, fills);
		start = gap_end;
		count++;
	}
	return start;
}

static bool launch(struct gc_engine *engine, struct gc_request *request, struct list_head *fills,
		   gc_work_fn *read)
{
	u64 block = gc_first_block(request);
	struct gc_fill *fill;
	bool taken = false;

	list_for_each_entry(fill, fills, link) {
		fill->work.run = read;
		fill->owner = gc_env_get_owner(request);
		if (block >= fill->start &&
		    gc_end_block(request, request->fragment) <= fill->range.end) {
			fill->request = request;
			taken = true;
		}
	}
	gc_sweep_add(engine, fills);
	return taken;
}

bool gc_read_around(struct gc_engine *engine, struct gc_request *request,
		    const struct gc_miss *miss)
{
	u64 window = round_down(miss->start, GC_WINDOW_BLOCKS);
	struct gc_fill *fill;
	LIST_HEAD(fills);

	lockdep_assert_held(engine->lock);
	plan(engine, window, window + GC_WINDOW_BLOCKS, miss->claim.swaps, &fills);
	list_for_each_entry(fill, &fills, link)
		fill->claim = miss->claim;
	return launch(engine, request, &fills, read_window_part);
}

bool gc_prefetch(struct gc_engine *engine, struct gc_request *request, u64 run, u64 *end)
{
	u64 start = gc_first_block(request);
	struct gc_fill *fill;
	LIST_HEAD(fills);

	lockdep_assert_held(engine->lock);
	*end = plan(engine, start, *end, false, &fills);
	list_for_each_entry(fill, &fills, link)
		fill->run_blocks = run + (fill->start - start);
	return launch(engine, request, &fills, read_stream_part);
}
