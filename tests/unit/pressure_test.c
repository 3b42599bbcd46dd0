// SPDX-License-Identifier: GPL-2.0
/* Every request completes when space, extents, the log or memory run out. */
#include "control/cache.h"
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

static const u32 tail_block = SPOT_BLOCK + 4, split_block = 2 * SPOT_BLOCK;
static u32 grown_blocks;

/* Runs while the write to the extent's tail is on its way to the origin. */
static void grow_the_extent_and_take_all_slots(const struct gc_io *io)
{
	if (io->dev != GC_ORIGIN || io->sector != BLOCKS(tail_block))
		return;
	fixture.observe = NULL;
	fixture_message("stop_drain");
	fixture_submit(GC_WRITE, BLOCKS(SPOT_BLOCK + 8), 8, NULL, false);
	/* Each of these splits a dirty extent, if a slot is left. */
	for (u32 i = 1; i < GC_REGION_BLOCKS - 1; i += 2)
		fixture_submit(GC_DISCARD, BLOCKS(split_block + i), 8, NULL, false);
	gc_runtime_run_for(10);
	grown_blocks = fixture_mapping(SPOT_BLOCK).blocks;
}

TEST(write_to_the_origin_can_split_an_extent_that_has_grown_meanwhile)
{
	fixture_init(DATA_BLOCKS, GC_MIN_EXTENTS, ORIGIN_BLOCKS, GC_MODE_BACK);
	create_default_cache(GC_MODE_BACK);
	gc_pause_writeback(fixture.cache, true);
	write_durably(BLOCKS(split_block), BLOCKS(GC_REGION_BLOCKS), 1);
	write_durably(SPOT, BLOCKS(8), 1);
	/* During a drain, writes go to the origin. */
	assert_ok(fixture_message("drain"));
	fixture.observe = grow_the_extent_and_take_all_slots;
	assert_ok(fixture_write(BLOCKS(tail_block), BLOCKS(4), 2));
	assert_int_equal(grown_blocks, 9);
	assert_ok(fixture_read(BLOCKS(tail_block), BLOCKS(4), 2));
}

TEST(long_copy_goes_through_a_cache_that_is_mostly_pinned)
{
	const u32 pinned = DATA_BLOCKS * 3 / 4 - GC_REGION_BLOCKS, copied = 4 * DATA_BLOCKS;
	u64 began;

	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("warm %llu %llu", SPOT, BLOCKS(pinned)));
	assert_ok(fixture_message("commit"));
	assert_ok(fixture_message("pin %llu %llu", SPOT, BLOCKS(pinned)));
	began = gc_env_now_ms();
	for (u32 block = 0; block < copied; block += 16)
		assert_ok(fixture_write(2 * SPOT + BLOCKS(block), BLOCKS(16), 1));
	/* The devices take no time, so any that passes was spent waiting for a timer. */
	assert_in_range(gc_env_now_ms() - began, 0, 1000);
	assert_blocks(GC_WRITE_HIT_BYTES, copied);
	assert_blocks(GC_PINNED_BYTES, pinned);
	assert_ok(fixture_read(2 * SPOT, BLOCKS(copied), 1));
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
	assert_true(fixture_stat(GC_LOST_BYTES));
	/* Each needs a slot to split the lost extent, so it may fail, but it must end. */
	for (u32 block = 1; block < 64; block += 2)
		fixture_write(2 * SPOT + BLOCKS(block), 8, 3);
	write_durably(2 * SPOT, 512, 4);
	write_durably(3 * SPOT, 64, 4);
}

/* How often a thread has dropped its last lock: a measure of work. */
static u32 turns;

static bool count_turn(void)
{
	turns++;
	return false;
}

TEST(many_partial_writes_take_time_in_proportion)
{
	const u32 count = 1000;

	fixture_init(8192, 8192, ORIGIN_BLOCKS, GC_MODE_BACK);
	fixture.without_data = true;
	create_default_cache(GC_MODE_BACK);
	turns = 0;
	gc_runtime_hooks.preempt = count_turn;
	for (u32 i = 0; i < count; i++)
		fixture_submit(GC_WRITE, SPOT + BLOCKS(i), 1, NULL, false);
	assert_ok(fixture_wait());
	assert_in_range(turns, count, 30 * count);
}

#define ENDLESS_TURNS 10000u

/* As the cleaner does when a batch ends, just after eviction has given up on hot data. */
static bool doubt_that_only_hot_is_left(void)
{
	if (turns)
		turns++;
	if (!turns && fixture.cache->meta.reserve.only_hot_left) {
		fixture.cache->meta.reserve.only_hot_left = false;
		turns = 1;
	}
	if (turns == ENDLESS_TURNS)
		fixture.cache->meta.reserve.only_hot_left = true;
	return false;
}

TEST(eviction_gives_up_on_hot_data_a_second_time)
{
	const u32 hot = DATA_BLOCKS / 4;

	create_default_cache(GC_MODE_BACK);
	gc_pause_writeback(fixture.cache, true);
	for (int pass = 0; pass < 3; pass++)
		cache_clean(2 * SPOT, BLOCKS(hot));
	turns = 0;
	gc_runtime_hooks.preempt = doubt_that_only_hot_is_left;
	write_durably(SPOT, BLOCKS(DATA_BLOCKS - hot - gc_headroom(DATA_BLOCKS) / 2), 1);
	gc_runtime_run_for(10);
	assert_in_range(turns, 1, ENDLESS_TURNS - 1);
}

static u64 copy_beside_writeback;

static void copy_during_the_batch(const struct gc_io *io)
{
	if (io->dev != GC_ORIGIN || io->op != GC_WRITE)
		return;
	fixture.observe = NULL;
	fixture_submit(GC_WRITE, 2 * SPOT, BLOCKS(GC_LARGE_WRITE_BLOCKS), NULL, false);
	copy_beside_writeback = fixture_stat(GC_UNCACHED_WRITES);
}

TEST(large_write_at_the_dirty_limit_lets_a_batch_of_writeback_end)
{
	create_default_cache(GC_MODE_BACK);
	gc_pause_writeback(fixture.cache, true);
	write_durably(SPOT, BLOCKS(DATA_BLOCKS / 2), 1);
	assert_ok(fixture_message("set dirty_limit_percent=25"));
	copy_beside_writeback = U64_MAX;
	fixture.observe = copy_during_the_batch;
	gc_pause_writeback(fixture.cache, false);
	gc_runtime_run_for(100);
	assert_ok(fixture_wait());
	assert_int_equal(copy_beside_writeback, 0);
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

/* The simulator's caches are so small that their changes and checkpoints always fit one commit. */
TEST(changes_and_checkpoints_that_span_many_commits_survive_crashes)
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

TEST(resume_needs_no_free_memory)
{
	create_cache();
	write_durably(SPOT, 8, 1);
	fixture_stop();
	gc_runtime_hooks.fail_allocation = always;
	assert_ok(fixture_start(false));
	assert_ok(fixture_read(SPOT, 8, 1));
}

TEST(load_survives_each_failed_allocation)
{
	enum gc_error err = GC_NO_MEMORY;

	create_cache();
	write_durably(SPOT, 8, 1);
	fixture_crash();
	gc_runtime_hooks.fail_allocation = after_countdown;
	for (u32 allowed = 0; err; allowed++) {
		assert_int_equal(err, GC_NO_MEMORY);
		fixture_unload();
		assert_int_equal(gc_runtime_allocations(), 0);
		allocations_left = allowed;
		err = fixture_load();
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
