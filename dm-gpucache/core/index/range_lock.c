// SPDX-License-Identifier: GPL-2.0
#include "index/range_lock.h"
#include "base/bits.h"
#include "base/workqueue.h"

static struct hlist_head *list_of(struct gc_claims *claims, u64 start, u64 end)
{
	u64 zone = start / GC_ZONE_BLOCKS;

	if (zone != (end - 1) / GC_ZONE_BLOCKS)
		return &claims->wide;
	return &claims->by_zone[gc_hash(zone) >> (64 - GC_CLAIM_BUCKET_BITS)];
}

static struct gc_claim *find_in(struct hlist_head *list, u64 start, u64 end, unsigned int kinds)
{
	struct gc_claim *claim;

	hlist_for_each_entry(claim, list, link)
		if (claim->start < end && start < claim->end && (claim->kind & kinds))
			return claim;
	return NULL;
}

struct gc_claim *gc_claim_find(struct gc_claims *claims, u64 start, u64 end, unsigned int kinds)
{
	struct gc_claim *found = find_in(&claims->wide, start, end, kinds);
	struct hlist_head *list = list_of(claims, start, end);

	if (list != &claims->wide)
		return found ? found : find_in(list, start, end, kinds);
	for (size_t i = 0; i < ARRAY_SIZE(claims->by_zone) && !found; i++)
		found = find_in(&claims->by_zone[i], start, end, kinds);
	return found;
}

/* What they read may be older than the write, so it must not be mapped. */
static void cancel_fills(struct gc_claims *claims, u64 start, u64 end)
{
	struct gc_claim *fill;

	while ((fill = gc_claim_find(claims, start, end, GC_CLAIM_FILL))) {
		fill->cancelled = true;
		gc_claim_release(claims, fill);
	}
}

void gc_claim_take(struct gc_claims *claims, struct gc_claim *claim, u64 start, u64 end,
		   enum gc_claim_kind kind)
{
	if ((kind & GC_CLAIM_WRITES) && claims->fills)
		cancel_fills(claims, start, end);
	claim->start = start;
	claim->end = end;
	claim->kind = kind;
	claim->cancelled = false;
	INIT_LIST_HEAD(&claim->waiters);
	claims->fills += kind == GC_CLAIM_FILL;
	hlist_add_head(&claim->link, list_of(claims, start, end));
}

void gc_claim_release(struct gc_claims *claims, struct gc_claim *claim)
{
	claims->fills -= claim->kind == GC_CLAIM_FILL;
	hlist_del(&claim->link);
	gc_wake_steps(&claim->waiters, 0);
}
