/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A backup in directory order seeks as an epoch does, but it is not shuffled anew each time. This
 * notes in which order misses pass evenly spaced marks on the origin. Under the cache's lock.
 */
#ifndef GC_ORDER_H
#define GC_ORDER_H

#include "format/ondisk.h"

struct gc_order {
	spinlock_t *lock;
	u16 *marks; /* the count at which each was last passed, or 0 */
	u32 shift; /* from a block to its mark */
	u16 count;
	u16 recent[2]; /* what the last marks had */
	u32 in_order;
};

u64 gc_order_bytes(void);
bool gc_order_init(struct gc_order *order, const struct gc_layout *layout);
void gc_order_note_miss(struct gc_order *order, u64 start, u32 blocks);
/* Whether misses have for some time come in the order that they had before. */
bool gc_order_repeats(const struct gc_order *order);
/* The first sign of that. */
bool gc_order_may_repeat(const struct gc_order *order);

#endif
