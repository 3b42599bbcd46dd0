// SPDX-License-Identifier: GPL-2.0
/* The index grows with small extents, up to the limit that its log was made for. */
#include "control/cache.h"
#include "format/layout.h"
#include "unit.h"

#define CACHE_BLOCKS 32768u
#define BASE (CACHE_BLOCKS / GC_DEFAULT_EXTENT_BLOCKS)
#define LIMIT (4 * BASE)

static void create_growing_cache(void)
{
	fixture_init(CACHE_BLOCKS, LIMIT, 16 * CACHE_BLOCKS, GC_MODE_BACK);
	create_cache();
}

static u64 place_of(u32 number)
{
	return SPOT + BLOCKS(3 * number);
}

static void scatter(u32 count)
{
	for (u32 i = 0; i < count; i++)
		assert_ok(fixture_write(place_of(i), BLOCKS(1), 1));
	assert_ok(fixture_flush());
}

static void expect_scattered(u32 count)
{
	for (u32 i = 0; i < count; i++)
		assert_ok(fixture_read(place_of(i), BLOCKS(1), 1));
}

static bool always(void)
{
	return true;
}

TEST(scattered_writes_grow_the_index_and_survive_a_crash)
{
	u64 ram;

	create_growing_cache();
	ram = fixture_stat(GC_RAM_BYTES);
	scatter(2 * BASE);
	assert_blocks(GC_DIRTY_BYTES, 2 * BASE);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_WRITE], 0);
	assert_in_range(fixture_stat(GC_RAM_BYTES) - ram, 24 * BASE, 28 * BASE);
	crash_and_load();
	assert_blocks(GC_DIRTY_BYTES, 2 * BASE);
	expect_scattered(2 * BASE);
}

TEST(large_extents_leave_the_index_as_it_is)
{
	u64 ram;

	create_growing_cache();
	ram = fixture_stat(GC_RAM_BYTES);
	for (u64 at = 0; at < BLOCKS(2 * CACHE_BLOCKS); at += BLOCKS(32))
		assert_ok(fixture_write(SPOT + 2 * at, BLOCKS(32), 1));
	assert_int_equal(fixture_stat(GC_RAM_BYTES), ram);
}

TEST(index_stops_at_its_limit)
{
	create_growing_cache();
	scatter(LIMIT + BASE);
	assert_in_range(fixture_stat(GC_USED_EXTENTS), LIMIT - BASE / 8, LIMIT);
	crash_and_load();
	expect_scattered(LIMIT + BASE);
}

TEST(writes_go_on_when_the_index_cannot_grow)
{
	create_growing_cache();
	gc_runtime_hooks.fail_allocation = always;
	scatter(2 * BASE);
	gc_runtime_hooks.fail_allocation = NULL;
	assert_in_range(fixture_stat(GC_USED_EXTENTS), 1, BASE);
	expect_scattered(2 * BASE);
}

TEST(grown_cache_is_refused_for_memory_and_not_as_damaged)
{
	create_growing_cache();
	scatter(2 * BASE);
	fixture_crash();
	fixture.memory_limit = gc_memory_needed(&fixture.super.layout) + 4 * GC_BLOCK_SIZE;
	assert_int_equal(fixture_load(), GC_NO_MEMORY);
	assert_int_equal(gc_runtime_allocations(), 0);
	fixture.memory_limit = U64_MAX;
	assert_ok(fixture_load());
	expect_scattered(2 * BASE);
}

TEST(load_reads_no_more_log_for_the_room_to_grow)
{
	u64 ring;

	create_growing_cache();
	ring = fixture.super.layout.area[GC_AREA_LOG_A].blocks;
	for (u32 i = 0; i < 3 * ring; i++) {
		write_durably(SPOT, BLOCKS(1), 1);
		assert_in_range(fixture.cache->meta.log.head - fixture.cache->meta.super.log_tail,
				0, ring / 3);
	}
}

/* The slots end with a page here, so that a load leaves none free. */
TEST(recovery_has_slots_to_void_only_what_is_unreadable)
{
	struct fault last;

	create_growing_cache();
	for (u32 i = 1; i < BASE + GC_PAGE_SLOTS; i++)
		assert_ok(fixture_write(place_of(100 + i), BLOCKS(1), 1));
	assert_ok(fixture_flush());
	for (u32 i = 0; i < 40; i++)
		write_durably(SPOT + BLOCKS(i), BLOCKS(1), 1);
	assert_int_equal(fixture_stat(GC_USED_EXTENTS), BASE + GC_PAGE_SLOTS);
	last = ssd_range_of(SPOT_BLOCK + 39);
	fixture_crash();
	fixture.fault[GC_SSD][GC_READ] = (struct fault){ last.end - BLOCKS(1), last.end };
	assert_ok(fixture_load());
	assert_blocks(GC_LOST_BYTES, 1);
	assert_ok(fixture_read(SPOT, BLOCKS(39), 1));
}
