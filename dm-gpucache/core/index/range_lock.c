// SPDX-License-Identifier: GPL-2.0
#include "index/range_lock.h"
#include "base/bits.h"
#include "base/workqueue.h"

static struct hlist_head *list_of(struct gc_range_locks *ranges, u64 start, u64 end)
{
	u64 span = start / GC_BOUNDARY_BLOCKS;

	if (span != (end - 1) / GC_BOUNDARY_BLOCKS)
		return &ranges->wide;
	return &ranges->buckets[gc_hash(span) >> (64 - GC_LOCK_BUCKET_BITS)];
}

static struct gc_range_lock *find_in(struct hlist_head *list, u64 start, u64 end,
				     unsigned int kinds)
{
	struct gc_range_lock *range;

	hlist_for_each_entry(range, list, link)
		if (range->start < end && start < range->end && (range->kind & kinds))
			return range;
	return NULL;
}

struct gc_range_lock *gc_range_conflict(struct gc_range_locks *ranges, u64 start, u64 end,
					unsigned int kinds)
{
	struct gc_range_lock *found = find_in(&ranges->wide, start, end, kinds);
	struct hlist_head *list = list_of(ranges, start, end);

	lockdep_assert_held(ranges->lock);
	if (list != &ranges->wide)
		return found ? found : find_in(list, start, end, kinds);
	for (size_t i = 0; i < ARRAY_SIZE(ranges->buckets) && !found; i++)
		found = find_in(&ranges->buckets[i], start, end, kinds);
	return found;
}

/* What they read may be older than the write, so it must not be mapped. */
static void cancel_fills(struct gc_range_locks *ranges, u64 start, u64 end, unsigned int kinds)
{
	struct gc_range_lock *fill;

	while ((fill = gc_range_conflict(ranges, start, end, kinds))) {
		fill->cancelled = true;
		gc_unlock_range(ranges, fill);
	}
}

void gc_lock_range(struct gc_range_locks *ranges, struct gc_range_lock *range, u64 start, u64 end,
		   enum gc_lock_kind kind)
{
	lockdep_assert_held(ranges->lock);
	if (ranges->fills && (kind & (GC_LOCK_WRITES | GC_LOCK_FILL)))
		cancel_fills(ranges, start, end,
			     kind == GC_LOCK_FILL ? GC_LOCK_AHEAD : GC_LOCK_FILLS);
	range->start = start;
	range->end = end;
	range->kind = kind;
	range->cancelled = false;
	INIT_LIST_HEAD(&range->waiters);
	ranges->fills += !!(kind & GC_LOCK_FILLS);
	hlist_add_head(&range->link, list_of(ranges, start, end));
}

void gc_unlock_range(struct gc_range_locks *ranges, struct gc_range_lock *range)
{
	lockdep_assert_held(ranges->lock);
	ranges->fills -= !!(range->kind & GC_LOCK_FILLS);
	hlist_del(&range->link);
	gc_wake_waiters(&range->waiters, 0);
}
