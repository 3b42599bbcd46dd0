// SPDX-License-Identifier: GPL-2.0
#include "index/occupancy.h"
#include "format/ondisk.h"

#define EXTENTS_PER_CELL 16u
#define MIN_CELLS 32768u

static u32 most_cells(u32 extents)
{
	return 1u << ilog2(max_t(u32, extents / EXTENTS_PER_CELL, MIN_CELLS));
}

u64 gc_occupancy_bytes(u32 extents)
{
	return (u64)most_cells(extents) * sizeof(u32);
}

bool gc_occupancy_init(struct gc_occupancy *occupancy, u32 extents, u64 volume_blocks)
{
	u32 cells = 1;

	occupancy->shift = ilog2(GC_REGION_BLOCKS);
	while (volume_blocks >> occupancy->shift >= cells) {
		if (cells < most_cells(extents))
			cells *= 2;
		else
			occupancy->shift++;
	}
	occupancy->mask = cells - 1;
	occupancy->extents = gc_env_alloc(cells * sizeof(u32));
	return occupancy->extents;
}
