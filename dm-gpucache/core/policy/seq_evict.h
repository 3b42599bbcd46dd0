/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Victims in the order in which they lie on the SSD, so that large writes find long free runs
 * however small the extents were that had the space before.
 *
 * Nothing maps SSD blocks back to extents. A survey goes through the slots, a few at each call,
 * and lists those of one band of the SSD. The lists are hints, and are checked when they are used.
 */
#ifndef GC_SEQ_EVICT_H
#define GC_SEQ_EVICT_H

#include "index/index.h"

struct gc_policy;

struct gc_listed {
	u32 slot;
	u32 next;
};

struct gc_clearing {
	u32 *lists; /* one for each plot of the band */
	struct gc_listed *entries; /* numbered from 1 */
	u32 capacity, used;
	u32 band_start, band_plots;
	u32 plot; /* the next to clear, within the band */
	u32 surveyed; /* slots */
	u32 began; /* the tick of the last survey */
	bool surveying;
};

u64 gc_clearing_bytes(const struct gc_layout *layout);
bool gc_clearing_init(struct gc_clearing *clearing, const struct gc_layout *layout);
void gc_clearing_destroy(struct gc_clearing *clearing);
/* A clean extent that is not in use, or NULL if none is listed now. Under the cache's lock. */
struct gc_extent *gc_clearing_next(struct gc_policy *policy);

#endif
