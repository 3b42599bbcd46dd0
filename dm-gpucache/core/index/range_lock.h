/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Locks on ranges of origin blocks, under the cache's lock. Nothing blocks on one: a work item
 * waits on the lock that is in its way, and tries again when that is released. Reads take none.
 *
 *	held \ wanted	cached write	origin write	writeback	fill
 *	cached write	waits		waits		-		gives up
 *	origin write	waits		waits		locks, waits	gives up
 *	writeback	-		waits		-		-
 *	fill		cancels it	cancels it	-		waits
 */
#ifndef GC_RANGE_LOCK_H
#define GC_RANGE_LOCK_H

#include "base/env.h"

#define GC_LOCK_BUCKET_BITS 9

enum gc_lock_kind {
	GC_LOCK_CACHED_WRITE = 1 << 0,
	GC_LOCK_ORIGIN_WRITE = 1 << 1, /* discards too */
	GC_LOCK_WRITEBACK = 1 << 2,
	GC_LOCK_FILL = 1 << 3,
	GC_LOCK_AHEAD = 1 << 4, /* a fill that has no place on the SSD; any other cancels it too */
	GC_LOCK_FILLS = GC_LOCK_FILL | GC_LOCK_AHEAD,
	GC_LOCK_WRITES = GC_LOCK_CACHED_WRITE | GC_LOCK_ORIGIN_WRITE,
};

struct gc_range_lock {
	struct hlist_node link;
	struct list_head waiters;
	u64 start, end;
	u8 kind;
	bool cancelled;
};

struct gc_range_locks {
	spinlock_t *lock;
	u32 fills; /* how many of them are */
	struct hlist_head buckets[1 << GC_LOCK_BUCKET_BITS];
	struct hlist_head wide; /* those that cross spans */
};

/* A lock of one of these @kinds that overlaps the range, or NULL. */
struct gc_range_lock *gc_range_conflict(struct gc_range_locks *ranges, u64 start, u64 end,
					unsigned int kinds);
void gc_lock_range(struct gc_range_locks *ranges, struct gc_range_lock *range, u64 start, u64 end,
		   enum gc_lock_kind kind);
void gc_unlock_range(struct gc_range_locks *ranges, struct gc_range_lock *range);

#endif
