// SPDX-License-Identifier: GPL-2.0
#include "unit.h"
#include "format/layout.h"

#define GIB_BLOCKS (1u << 18)

TEST(planned_layouts_are_valid_and_waste_little)
{
	for (int i = 0; i < 3000; i++) {
		u32 extent_blocks = 1u << random_below(7);
		u64 ssd = gc_layout_min_blocks(extent_blocks) + random_magnitude(1u << 30) - 1;
		struct gc_layout layout, larger;
		u32 more;

		assert_ok(gc_layout_plan(ssd, extent_blocks, &layout));
		assert_true(gc_layout_valid(&layout));
		assert_int_equal(layout.ssd_blocks, ssd);
		for (int area = 0; area < GC_AREA_SLOTS; area++)
			if (layout.area[area].blocks)
				assert_in_range(layout.area[area].start, GC_GUARD_BLOCKS,
						ssd - GC_GUARD_BLOCKS - layout.area[area].blocks);
		more = layout.area[GC_AREA_DATA].blocks + GC_REGION_BLOCKS;
		gc_layout_for_data(more, extent_blocks, &larger);
		assert_true(larger.ssd_blocks > ssd);
	}
}

TEST(layout_at_the_smallest_and_largest_sizes)
{
	struct gc_layout layout;

	assert_int_equal(gc_layout_plan(gc_layout_min_blocks(8) - 1, 8, &layout), GC_SSD_TOO_SMALL);
	for (u32 extent_blocks = 1; extent_blocks <= GC_REGION_BLOCKS; extent_blocks *= 2) {
		assert_ok(gc_layout_plan(1ull << 40, extent_blocks, &layout));
		assert_true(gc_layout_valid(&layout));
		assert_int_equal(layout.area[GC_AREA_DATA].blocks, GC_MAX_DATA_BLOCKS);
	}
}

TEST(default_cache_keeps_to_its_ram_and_metadata_budget)
{
	const u64 gib = 512;
	struct gc_layout layout;

	assert_ok(gc_layout_plan(gib * GIB_BLOCKS, GC_DEFAULT_EXTENT_BLOCKS, &layout));
	assert_true(layout.area[GC_AREA_DATA].blocks >= gib * GIB_BLOCKS * 98 / 100);
	assert_true(gc_memory_needed(&layout) <= gib * 1100 * 1024);
	layout.checksums = true;
	assert_true(gc_memory_needed(&layout) <= gib * 2200 * 1024);
}

#define assert_invalid_with(change)                                                                \
	do {                                                                                       \
		struct gc_layout changed = fixture.super.layout;                                   \
		changed.change;                                                                    \
		assert_false(gc_layout_valid(&changed));                                           \
	} while (0)

TEST(impossible_layouts_are_invalid)
{
	assert_true(gc_layout_valid(&fixture.super.layout));
	assert_invalid_with(ssd_blocks = 1);
	assert_invalid_with(ssd_blocks = U64_MAX);
	assert_invalid_with(extents = GC_MIN_EXTENTS - 1);
	assert_invalid_with(extents = GC_MAX_EXTENTS);
	assert_invalid_with(extents = U32_MAX);
	assert_invalid_with(extent_blocks = 0);
	assert_invalid_with(extent_blocks = 3);
	assert_invalid_with(extent_blocks = 2 * GC_REGION_BLOCKS);
	assert_invalid_with(change_pages = GC_MIN_CHANGE_PAGES - 1);
	assert_invalid_with(change_pages = GC_MAX_CHANGE_PAGES + 1);
	assert_invalid_with(area[GC_AREA_DATA].blocks = GC_MIN_DATA_BLOCKS - 1);
	assert_invalid_with(area[GC_AREA_DATA].blocks++);
	assert_invalid_with(area[GC_AREA_DATA].blocks = U64_MAX);
	assert_invalid_with(area[GC_AREA_DATA].start = U64_MAX);
	assert_invalid_with(area[GC_AREA_LOG_A].start--);
	assert_invalid_with(area[GC_AREA_LOG_B].blocks--);
	assert_invalid_with(area[GC_AREA_SLOTS - 1].blocks = 1);
}
