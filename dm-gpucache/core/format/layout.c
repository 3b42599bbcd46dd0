// SPDX-License-Identifier: GPL-2.0
#include "format/layout.h"
#include "format/checksum.h"

#define DATA_CHECKSUM_BYTES 8u
#define DATA_ALIGNMENT_BLOCKS 16u
#define MIN_PLANNED_DATA_BLOCKS 512u
#define MAX_GROWTH 4u
#define MAX_LOG_PAGES (1ull << 28)

/* The pages that it takes to log every extent and the fingerprint. */
static u64 snapshot_pages(u32 extents)
{
	return DIV_ROUND_UP((u64)extents + GC_FINGERPRINT_SECTORS, GC_PAGE_RECORDS);
}

u32 gc_layout_max_commit_pages(const struct gc_layout *layout)
{
	return (1 + GC_CHECKPOINT_RATIO) * layout->change_pages;
}

static u64 checkpoint_pages(const struct gc_layout *layout, u32 extents)
{
	u64 snapshot = snapshot_pages(extents);

	return snapshot + DIV_ROUND_UP(snapshot, GC_CHECKPOINT_RATIO) + layout->change_pages + 1;
}

u64 gc_layout_checkpoint_pages(const struct gc_layout *layout)
{
	return checkpoint_pages(layout, layout->extents);
}

/* What passes between checkpoints; without it every commit would carry one. */
static u64 slack_pages(u32 extents)
{
	return snapshot_pages(extents) / 2 + 8;
}

u64 gc_layout_live_pages(const struct gc_layout *layout, u32 extents)
{
	extents = max_t(u32, extents, gc_base_extents(layout));
	return checkpoint_pages(layout, extents) + slack_pages(extents);
}

/* The last checkpoint must stay until the next is whole, which starts at most one commit late. */
static u64 min_log_pages(const struct gc_layout *layout)
{
	return 2 * gc_layout_checkpoint_pages(layout) + layout->change_pages;
}

static u64 place(struct gc_layout *layout, enum gc_area_type type, u64 start, u64 blocks)
{
	layout->area[type] = (struct gc_area){ start, blocks };
	return start + blocks;
}

void gc_layout_exact(u32 data_blocks, u32 extents, u32 extent_blocks, struct gc_layout *layout)
{
	u64 log_pages, at;
	u32 base;

	*layout = (struct gc_layout){ .extents = extents,
				      .extent_blocks = extent_blocks,
				      .area[GC_AREA_DATA].blocks = data_blocks };
	base = gc_base_extents(layout);
	layout->change_pages =
		clamp_t(u64, snapshot_pages(base) / 6, GC_MIN_CHANGE_PAGES, GC_MAX_CHANGE_PAGES);
	log_pages = min_log_pages(layout) + slack_pages(base);

	place(layout, GC_AREA_SPARE, GC_GUARD_BLOCKS, GC_SUPER_BLOCK(1) - GC_GUARD_BLOCKS);
	at = place(layout, GC_AREA_LOG_A, GC_SUPER_BLOCK(1) + 1, log_pages);
	at = place(layout, GC_AREA_DATA_CHECKSUMS, at,
		   DIV_ROUND_UP((u64)data_blocks * DATA_CHECKSUM_BYTES, GC_BLOCK_SIZE));
	/* With the data between them, one stray write or bad area seldom reaches both mirrors. */
	at = place(layout, GC_AREA_DATA, round_up(at, DATA_ALIGNMENT_BLOCKS), data_blocks);
	at = place(layout, GC_AREA_LOG_B, at, log_pages);
	layout->ssd_blocks = at + GC_GUARD_BLOCKS;
}

void gc_layout_for_data(u32 data_blocks, u32 extent_blocks, struct gc_layout *layout)
{
	u32 smallest_mean = DIV_ROUND_UP(extent_blocks, MAX_GROWTH);
	u32 extents = clamp_t(u32, data_blocks / smallest_mean, GC_MIN_EXTENTS, GC_MAX_EXTENTS);

	gc_layout_exact(data_blocks, extents, extent_blocks, layout);
}

u64 gc_layout_min_blocks(u32 extent_blocks)
{
	struct gc_layout layout;

	gc_layout_for_data(MIN_PLANNED_DATA_BLOCKS, extent_blocks, &layout);
	return layout.ssd_blocks;
}

enum gc_error gc_layout_plan(u64 ssd_blocks, u32 extent_blocks, struct gc_layout *layout)
{
	u32 low = MIN_PLANNED_DATA_BLOCKS / GC_REGION_BLOCKS;
	u32 high = GC_MAX_DATA_BLOCKS / GC_REGION_BLOCKS;

	if (ssd_blocks < gc_layout_min_blocks(extent_blocks))
		return GC_SSD_TOO_SMALL;
	while (low < high) {
		u32 middle = low + (high - low + 1) / 2;

		gc_layout_for_data(middle * GC_REGION_BLOCKS, extent_blocks, layout);
		if (layout->ssd_blocks <= ssd_blocks)
			low = middle;
		else
			high = middle - 1;
	}
	gc_layout_for_data(low * GC_REGION_BLOCKS, extent_blocks, layout);
	/* The end guard belongs at the very end of the device, if the cache gets that far. */
	if (low < GC_MAX_DATA_BLOCKS / GC_REGION_BLOCKS)
		layout->ssd_blocks = ssd_blocks;
	return GC_OK;
}

static bool areas_overlap(const struct gc_area *a, const struct gc_area *b)
{
	return a->blocks && b->blocks && a->start < b->start + b->blocks &&
	       b->start < a->start + a->blocks;
}

static bool area_valid(const struct gc_layout *layout, unsigned int type)
{
	const struct gc_area *area = &layout->area[type];

	if (area->start > layout->ssd_blocks || area->blocks > layout->ssd_blocks - area->start)
		return false;
	for (unsigned int copy = 0; copy < GC_COPIES; copy++)
		if (areas_overlap(area, &(struct gc_area){ GC_SUPER_BLOCK(copy), 1 }))
			return false;
	for (unsigned int other = 0; other < type; other++)
		if (areas_overlap(area, &layout->area[other]))
			return false;
	return true;
}

static bool sizes_valid(const struct gc_layout *layout)
{
	u64 data = layout->area[GC_AREA_DATA].blocks, log = layout->area[GC_AREA_LOG_A].blocks;

	return data >= GC_MIN_DATA_BLOCKS && data <= GC_MAX_DATA_BLOCKS &&
	       layout->extents >= GC_MIN_EXTENTS && layout->extents <= GC_MAX_EXTENTS &&
	       is_power_of_2(layout->extent_blocks) && layout->extent_blocks <= GC_REGION_BLOCKS &&
	       layout->change_pages >= GC_MIN_CHANGE_PAGES &&
	       layout->change_pages <= GC_MAX_CHANGE_PAGES &&
	       log == layout->area[GC_AREA_LOG_B].blocks && log >= min_log_pages(layout) &&
	       log <= min_t(u64, 4 * min_log_pages(layout), MAX_LOG_PAGES);
}

bool gc_layout_valid(const struct gc_layout *layout)
{
	if (layout->ssd_blocks <= GC_SUPER_BLOCK(1) || layout->ssd_blocks > U64_MAX / GC_BLOCK_SIZE)
		return false;
	for (unsigned int type = 0; type < GC_AREA_SLOTS; type++)
		if (!area_valid(layout, type))
			return false;
	return sizes_valid(layout) && (!layout->checksums || gc_tables_fit(layout));
}
