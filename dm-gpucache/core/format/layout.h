/* SPDX-License-Identifier: GPL-2.0 */
/* How an SSD is divided, and how large the log must be never to fill. */
#ifndef GC_LAYOUT_H
#define GC_LAYOUT_H

#include "format/ondisk.h"

/* While a checkpoint runs, a commit carries this many pages of it for each page of changes. */
#define GC_CHECKPOINT_RATIO 4u
#define GC_MIN_CHANGE_PAGES 3u
#define GC_MAX_CHANGE_PAGES 32u

/* The layout with exactly this much data and these many extents. */
void gc_layout_exact(u32 data_blocks, u32 extents, u32 extent_blocks, struct gc_layout *layout);
/*
 * The layout with the most data that fits @ssd_blocks; beyond GC_MAX_DATA_BLOCKS the rest is left
 * unused. @extent_blocks is a power of two up to GC_REGION_BLOCKS.
 */
enum gc_error gc_layout_plan(u64 ssd_blocks, u32 extent_blocks, struct gc_layout *layout);
/* With as many extents as a new cache gets. */
void gc_layout_for_data(u32 data_blocks, u32 extent_blocks, struct gc_layout *layout);
/* How long the log may get before a checkpoint, while no more than @extents were ever in use. */
u64 gc_layout_live_pages(const struct gc_layout *layout, u32 extents);
/* The smallest @ssd_blocks that gc_layout_plan() takes. */
u64 gc_layout_min_blocks(u32 extent_blocks);
bool gc_layout_valid(const struct gc_layout *layout);

u32 gc_layout_max_commit_pages(const struct gc_layout *layout);
/* The most pages that the log grows by from the start of a checkpoint to its end. */
u64 gc_layout_checkpoint_pages(const struct gc_layout *layout);

#endif
