/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Victims in the order in which they lie on the SSD, so that large writes find long free runs
 * however small the extents were that had the space before.
 *
 * Nothing maps SSD blocks back to extents. A scan goes through the slots, a few at each call,
 * and lists those of one window of the SSD. The lists are hints, and are checked when they are
 * used.
 */
#ifndef GC_SEQ_EVICT_H
#define GC_SEQ_EVICT_H

#include "index/index.h"

struct gc_policy;

struct gc_listed {
	u32 slot;
	u32 next;
};

struct gc_seq_evict {
	u32 *lists; /* one for each cluster of the window */
	struct gc_listed *entries; /* numbered from 1 */
	u32 capacity, used;
	u32 window_start, window_clusters;
	u32 cluster; /* the next to clear, within the window */
	u32 scanned; /* slots */
	u32 began; /* the tick of the last scan */
	bool scanning;
};

u64 gc_seq_evict_bytes(const struct gc_layout *layout);
bool gc_seq_evict_init(struct gc_seq_evict *seq_evict, const struct gc_layout *layout);
void gc_seq_evict_destroy(struct gc_seq_evict *seq_evict);
/* A clean extent that is not in use, or NULL if none is listed now. Under the cache's lock. */
struct gc_extent *gc_seq_evict_next(struct gc_policy *policy);

#endif
