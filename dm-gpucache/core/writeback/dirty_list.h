/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The dirty regions in origin order, for the cleaner. The index is a hash, so each round scans the
 * slots and keeps the lowest regions ahead. That costs the same for an origin of any size.
 */
#ifndef GC_DIRTY_LIST_H
#define GC_DIRTY_LIST_H

#include "index/index.h"

struct gc_cleaner;

struct gc_dirty_list {
	struct gc_scanner scanner;
	u64 *regions; /* a heap under the cache's lock while scanning, then sorted */
	u32 capacity, count, next;
	u64 from; /* the first region of the next round */
	u64 pass_began; /* in ms */
	bool last_round;
};

u64 gc_dirty_list_bytes(const struct gc_layout *layout);
bool gc_dirty_list_init(struct gc_dirty_list *list, const struct gc_layout *layout);
/* False at the end of a pass over the origin; the next call begins another. */
bool gc_dirty_list_next(struct gc_cleaner *cleaner, struct gc_dirty_list *list, u64 *region);
/* Makes the region that was just returned the next one again. */
void gc_dirty_list_put_back(struct gc_dirty_list *list);

#endif
