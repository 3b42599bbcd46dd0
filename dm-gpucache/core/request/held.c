// SPDX-License-Identifier: GPL-2.0
#include "request/held.h"
#include "base/stats.h"
#include "meta/reclaim.h"
#include "meta/reserve.h"
#include "request/fragment.h"

/* A loader that waits for its GPU can take this long over what was prefetched for it. */
#define EXPIRY_MS 30000u

/* No reader finds it from here on, so it can be freed after the cache's lock is dropped. */
static void unlock(struct gc_fill *fill)
{
	if (!fill->range.cancelled)
		gc_unlock_range(fill->engine->ranges, &fill->range);
	fill->range.cancelled = true;
}

static void wake(struct gc_fill *fill)
{
	list_del(&fill->link);
	fill->waits = false;
	gc_queue_work(&fill->work, 0);
}

void gc_held_drop(struct gc_engine *engine, u32 ms)
{
	u64 now = gc_env_now_ms();

	lockdep_assert_held(engine->lock);
	while (!list_empty(&engine->held)) {
		struct gc_fill *fill = list_first_entry(&engine->held, struct gc_fill, link);

		if (now - fill->waits_since < ms)
			return;
		unlock(fill);
		wake(fill);
	}
}

static void expire(struct gc_work *work);

static void await_expiry(struct gc_engine *engine)
{
	if (engine->expiry_pending || list_empty(&engine->held))
		return;
	engine->expiry_pending = true;
	engine->expiry.wq = &engine->fill_wq;
	gc_defer(&engine->expiry, expire, gc_tick_waiters(engine->meta));
}

static void expire(struct gc_work *work)
{
	struct gc_engine *engine = container_of(work, struct gc_engine, expiry);

	spin_lock_irq(engine->lock);
	engine->expiry_pending = false;
	gc_held_drop(engine, EXPIRY_MS);
	await_expiry(engine);
	spin_unlock_irq(engine->lock);
}

static void await_reader(struct gc_engine *engine, struct gc_fill *fill)
{
	fill->work.run = gc_held_serve;
	fill->waits = true;
	fill->waits_since = gc_env_now_ms();
	list_add_tail(&fill->link, &engine->held);
	await_expiry(engine);
	gc_wake_waiters(&engine->fill_waiters, 0);
}

void gc_held_serve(struct gc_work *work)
{
	struct gc_fill *fill = gc_fill_of(work);
	struct gc_engine *engine = fill->engine;
	bool done;

	spin_lock_irq(engine->lock);
	while (!list_empty(&fill->readers)) {
		struct gc_request *request =
			list_first_entry(&fill->readers, struct gc_request, work.link);

		list_del(&request->work.link);
		spin_unlock_irq(engine->lock);
		gc_fill_serve(fill, request);
		spin_lock_irq(engine->lock);
	}
	done = work->error || fill->read_to_end || fill->range.cancelled;
	if (done)
		unlock(fill);
	else
		await_reader(engine, fill);
	spin_unlock_irq(engine->lock);
	if (done)
		gc_fill_free(engine, fill);
}

static void note_reader(struct gc_fill *fill, const struct gc_request *request)
{
	fill->read_to_end |= request->sector + request->fragment == gc_sectors(fill->range.end);
	fill->engine->counters[GC_UNCACHED_READS]++;
}

void gc_hold(struct gc_fill *fill)
{
	lockdep_assert_held(fill->engine->lock);
	fill->held = true;
	INIT_LIST_HEAD(&fill->readers);
	if (fill->request)
		note_reader(fill, fill->request);
	gc_wake_waiters(&fill->range.waiters, 0);
}

void gc_held_read(struct gc_range_lock *range, struct gc_request *request)
{
	struct gc_fill *fill = container_of(range, struct gc_fill, range);

	lockdep_assert_held(fill->engine->lock);
	list_add_tail(&request->work.link, &fill->readers);
	note_reader(fill, request);
	if (fill->waits)
		wake(fill);
}

static u32 buffered_blocks(const struct gc_engine *engine)
{
	return gc_filling_blocks(engine->meta) + engine->ahead_blocks;
}

void gc_block_for_fills(struct gc_engine *engine)
{
	u64 enough = engine->fills_ended + 2ull * buffered_blocks(engine);

	lockdep_assert_held(engine->lock);
	while (buffered_blocks(engine) && engine->fills_ended < enough) {
		gc_held_drop(engine, 0);
		gc_block_on(engine->lock, &engine->fill_waiters);
	}
}
