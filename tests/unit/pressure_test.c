// SPDX-License-Identifier: GPL-2.0
/* Every request completes when space, extents, the log or memory run out. */
#include "unit.h"

static void write_and_verify(u32 count, u32 sectors, u32 stride)
{
	for (u32 i = 0; i < count; i++)
		assert_ok(fixture_write(SPOT + (u64)i * stride, sectors, i + 1));
	assert_ok(fixture_flush());
	crash_and_load();
	for (u32 i = 0; i < count; i++)
		assert_ok(fixture_read(SPOT + (u64)i * stride, sectors, i + 1));
}

TEST(cache_full_of_dirty_data_takes_more_writes)
{
	create_cache();
	gc_pause_writeback(fixture.cache, true);
	write_and_verify(48, 512, 512);
}

TEST(cache_with_every_extent_dirty_takes_more_writes)
{
	create_cache();
	gc_pause_writeback(fixture.cache, true);
	write_and_verify(4 * EXTENTS, 8, 16);
}

TEST(write_splits_a_dirty_extent_when_extents_are_used_up)
{
	create_cache();
	gc_pause_writeback(fixture.cache, true);
	write_durably(2 * SPOT, 512, 1);
	for (u32 i = 0; i < 2 * EXTENTS; i++)
		assert_ok(fixture_write(SPOT + 16 * i, 8, 2));
	for (u32 block = 1; block < 64; block += 2)
		write_durably(2 * SPOT + BLOCKS(block), 8, 3);
	crash_and_load();
	for (u32 block = 0; block < 64; block++)
		assert_ok(fixture_read(2 * SPOT + BLOCKS(block), 8, block % 2 ? 3 : 1));
}

TEST(cache_whose_every_extent_is_lost_takes_more_writes)
{
	create_default_cache(GC_MODE_BACK);
	gc_pause_writeback(fixture.cache, true);
	write_durably(2 * SPOT, 512, 1);
	for (u32 i = 0; i < 2 * EXTENTS; i++)
		assert_ok(fixture_write(SPOT + 16 * i, 8, 2));
	fixture.fault[GC_SSD][GC_READ] = everywhere;
	gc_pause_writeback(fixture.cache, false);
	drain();
	assert_true(fixture_figure(GC_LOST_BYTES));
	/* Each needs a slot to split the lost extent, so it may fail, but it must end. */
	for (u32 block = 1; block < 64; block += 2)
		fixture_write(2 * SPOT + BLOCKS(block), 8, 3);
	write_durably(2 * SPOT, 512, 4);
	write_durably(3 * SPOT, 64, 4);
}

TEST(log_wraps_many_times_around_old_dirty_data)
{
	fixture.super.settings.value[GC_SET_IDLE_DELAY_SECONDS] = 0;
	create_default_cache(GC_MODE_BACK);
	write_durably(2 * SPOT, 64, 1);
	for (u32 i = 1; i < 20 * fixture.super.layout.area[GC_AREA_LOG_A].blocks; i++) {
		write_durably(SPOT, 8, i);
		if (one_in(20))
			crash_and_load();
		assert_ok(fixture_read(SPOT, 8, i));
	}
	assert_ok(fixture_read(2 * SPOT, 64, 1));
	assert_true(fixture_origin_holds(2 * SPOT, 64, 0));
}

/* The simulator's caches are so small that their changes and sweeps always fit one commit. */
TEST(changes_and_sweeps_that_span_many_commits_survive_crashes)
{
	enum {
		PLACES = 6000
	};
	static u32 version[PLACES];

	memset(version, 0, sizeof(version));
	fixture_init(8192, 8192, ORIGIN_BLOCKS, GC_MODE_BACK);
	create_default_cache(GC_MODE_BACK);
	for (u32 round = 1; round <= 60; round++) {
		for (u32 left = random_magnitude(2000); left; left--) {
			u32 place = random_below(PLACES);

			version[place] = round;
			assert_ok(fixture_write(SPOT + 16 * place, 8, round));
		}
		assert_ok(fixture_flush());
		if (one_in(3))
			crash_and_load();
	}
	crash_and_load();
	for (u32 place = 0; place < PLACES; place++)
		assert_ok(fixture_read(SPOT + 16 * place, 8, version[place]));
}

static bool always(void)
{
	return true;
}

TEST(io_and_writeback_need_no_free_memory)
{
	create_cache();
	gc_runtime_hooks.fail_allocation = always;
	write_durably(3, 4000, 1);
	assert_ok(fixture_read(3, 4000, 1));
	assert_ok(fixture_read(SPOT + 1, 100, 0));
	drain();
	assert_true(fixture_origin_holds(3, 4000, 1));
}

static u32 allocations_left;

static bool after_countdown(void)
{
	return !allocations_left--;
}

TEST(load_survives_each_failed_allocation)
{
	enum gc_refusal refusal = GC_NO_MEMORY;

	create_cache();
	write_durably(SPOT, 8, 1);
	fixture_crash();
	gc_runtime_hooks.fail_allocation = after_countdown;
	for (u32 allowed = 0; refusal; allowed++) {
		assert_int_equal(refusal, GC_NO_MEMORY);
		fixture_unload();
		assert_int_equal(gc_runtime_allocations(), 0);
		allocations_left = allowed;
		refusal = fixture_load();
	}
	assert_ok(fixture_read(SPOT, 8, 1));
}

TEST(cache_beyond_the_memory_limit_is_refused)
{
	assert_ok(fixture_format());
	fixture.memory_limit = gc_memory_needed(&fixture.super.layout) - 1;
	assert_int_equal(fixture_open(), GC_NO_MEMORY);
	fixture.memory_limit++;
	assert_ok(fixture_open());
}
