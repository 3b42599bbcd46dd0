/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How many extents lie in each of a number of equal cells of the volume. The index is a hash, and
 * without these a walk over a range would look up each of its regions, however little is cached.
 * A volume that has grown wraps around them until its next load. Under the cache's lock.
 */
#ifndef GC_OCCUPANCY_H
#define GC_OCCUPANCY_H

#include "base/env.h"

struct gc_occupancy {
	u32 *extents;
	u32 mask;
	u32 shift; /* from a block to its cell */
};

/* The most that it takes, for any volume. */
u64 gc_occupancy_bytes(u32 extents);
bool gc_occupancy_init(struct gc_occupancy *occupancy, u32 extents, u64 volume_blocks);

static inline u32 *gc_cell_of(const struct gc_occupancy *occupancy, u64 block)
{
	return &occupancy->extents[block >> occupancy->shift & occupancy->mask];
}

static inline u64 gc_cell_end(const struct gc_occupancy *occupancy, u64 block)
{
	return ((block >> occupancy->shift) + 1) << occupancy->shift;
}

#endif
