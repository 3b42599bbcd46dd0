/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Locks on ranges of origin blocks, under the cache's lock. Nothing blocks on one: a step waits on
 * the claim that is in its way, and tries again when that is released. Reads take none.
 *
 *	held \ wanted	cached write	origin write	writeback	fill
 *	cached write	waits		waits		-		gives up
 *	origin write	waits		waits		skips		gives up
 *	writeback	-		waits		skips		-
 *	fill		cancels it	cancels it	-		waits
 */
#ifndef GC_RANGE_LOCK_H
#define GC_RANGE_LOCK_H

#include "base/env.h"

#define GC_CLAIM_BUCKET_BITS 9

enum gc_claim_kind {
	GC_CLAIM_CACHED_WRITE = 1 << 0,
	GC_CLAIM_ORIGIN_WRITE = 1 << 1, /* discards too */
	GC_CLAIM_WRITEBACK = 1 << 2,
	GC_CLAIM_FILL = 1 << 3,
	GC_CLAIM_WRITES = GC_CLAIM_CACHED_WRITE | GC_CLAIM_ORIGIN_WRITE,
};

struct gc_claim {
	struct hlist_node link;
	struct list_head waiters;
	u64 start, end;
	u8 kind;
	bool cancelled;
};

struct gc_claims {
	spinlock_t *lock;
	u32 fills; /* how many of them are */
	struct hlist_head by_zone[1 << GC_CLAIM_BUCKET_BITS];
	struct hlist_head wide; /* those that cross zones */
};

/* A claim of one of these @kinds that overlaps the range, or NULL. */
struct gc_claim *gc_claim_find(struct gc_claims *claims, u64 start, u64 end, unsigned int kinds);
void gc_claim_take(struct gc_claims *claims, struct gc_claim *claim, u64 start, u64 end,
		   enum gc_claim_kind kind);
void gc_claim_release(struct gc_claims *claims, struct gc_claim *claim);

#endif
