// SPDX-License-Identifier: GPL-2.0
#include "request/sweep.h"
#include "request/state.h"

/* Enough for each disk to have its next read at hand. */
#define MIN_IN_FLIGHT 2048u
#define STRIPES_IN_FLIGHT 4u

static struct gc_fill *fill_at(struct list_head *link)
{
	return container_of(link, struct gc_fill, link);
}

/* From @at on, the first that starts at @block or later, or the list's head. */
static struct list_head *seek(struct gc_sweep *sweep, struct list_head *at, u64 block)
{
	while (at != &sweep->queue && fill_at(at)->start < block)
		at = at->next;
	return at;
}

static void dispatch(struct gc_engine *engine, struct gc_sweep *sweep)
{
	u64 most = max_t(u64, MIN_IN_FLIGHT,
			 (u64)STRIPES_IN_FLIGHT * gc_get_stripe(engine->disks).blocks);
	struct list_head *at = seek(sweep, sweep->queue.next, sweep->position);

	if (at == sweep->queue.next)
		sweep->overtaken = 0;
	/* A stream that always has a read pending would never let the sweep end. */
	if (sweep->overtaken >= GC_AHEAD_BLOCKS)
		at = &sweep->queue;
	/* The way back is taken with empty queues, so that other reads get their turn. */
	if (at == &sweep->queue && !sweep->in_flight) {
		at = sweep->queue.next;
		sweep->overtaken = 0;
	}
	while (at != &sweep->queue && sweep->in_flight < most) {
		struct gc_fill *fill = fill_at(at);

		at = at->next;
		list_del(&fill->link);
		sweep->position = fill->start + fill->count;
		sweep->in_flight += gc_fill_weight(fill->count);
		sweep->overtaken += gc_fill_weight(fill->count);
		gc_queue_work(&fill->work, 0);
	}
}

/* A cgroup that is throttled must not hold up the others. Beyond GC_SWEEPS, they share the last. */
static struct gc_sweep *sweep_for(struct gc_engine *engine, const void *cgroup)
{
	struct gc_sweep *idle = NULL;

	for (struct gc_sweep *sweep = engine->sweeps; sweep < engine->sweeps + GC_SWEEPS; sweep++) {
		if (sweep->cgroup == cgroup)
			return sweep;
		if (!idle && !sweep->in_flight)
			idle = sweep;
	}
	if (!idle)
		return &engine->sweeps[GC_SWEEPS - 1];
	idle->cgroup = cgroup;
	return idle;
}

void gc_sweep_add(struct gc_engine *engine, struct list_head *fills)
{
	struct gc_sweep *sweep;
	struct list_head *at;

	lockdep_assert_held(engine->lock);
	if (list_empty(fills))
		return;
	sweep = sweep_for(engine, fill_at(fills->next)->owner.cgroup);
	at = sweep->queue.next;
	while (!list_empty(fills)) {
		struct gc_fill *fill = fill_at(fills->next);

		fill->sweep = sweep;
		at = seek(sweep, at, fill->start);
		list_del(&fill->link);
		list_add_tail(&fill->link, at);
	}
	dispatch(engine, sweep);
}

void gc_sweep_done(struct gc_engine *engine, const struct gc_fill *fill)
{
	lockdep_assert_held(engine->lock);
	fill->sweep->in_flight -= gc_fill_weight(fill->count);
	dispatch(engine, fill->sweep);
}
