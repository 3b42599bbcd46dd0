// SPDX-License-Identifier: GPL-2.0
/* For how long data is on the SSD alone. */
#include "control/cache.h"
#include "unit.h"

#define LOG (2 * SPOT)

static void log_for(u32 seconds)
{
	for (u32 second = 0; second < seconds; second++) {
		write_durably(LOG, 8, second + 1);
		gc_runtime_run_for(1000);
	}
}

TEST(steady_writes_do_not_put_writeback_off)
{
	create_default_cache(GC_MODE_BACK);
	gc_runtime_run_for(100000);
	write_durably(SPOT, 64, 1);
	log_for(25);
	assert_true(fixture_origin_holds(SPOT, 64, 0));
	assert_in_range(fixture_stat(GC_OLDEST_DIRTY_SECONDS), 25, 26);
	log_for(7);
	assert_true(fixture_origin_holds(SPOT, 64, 1));
	assert_in_range(fixture_stat(GC_OLDEST_DIRTY_SECONDS), 0, 4);
}

TEST(bound_holds_with_a_longer_idle_delay)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set idle_delay_seconds=3600 max_dirty_seconds=20"));
	for (u32 second = 0; second < 100; second++) {
		log_for(1);
		assert_in_range(fixture_stat(GC_OLDEST_DIRTY_SECONDS), 0, 20);
	}
	assert_true(fixture_origin_holds(LOG, 8, 1));
}

TEST(idle_delay_of_0_holds_data_after_a_load_too)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set idle_delay_seconds=0"));
	write_durably(SPOT, 64, 1);
	crash_and_load();
	gc_runtime_run_for(1000000);
	assert_blocks(GC_DIRTY_BYTES, 8);
	assert_in_range(fixture_stat(GC_OLDEST_DIRTY_SECONDS), 1000, 1001);
}

TEST(age_outlasts_a_suspend_and_passes_that_fail)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	fixture.fault[GC_ORIGIN][GC_WRITE] = everywhere;
	gc_runtime_run_for(50000);
	fixture_stop();
	assert_ok(fixture_start(false));
	gc_runtime_run_for(50000);
	assert_in_range(fixture_stat(GC_OLDEST_DIRTY_SECONDS), 100, 101);
}

TEST(rate_stays_a_ceiling_for_data_that_is_late)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set max_dirty_seconds=2 writeback_rate_kb=100"));
	write_durably(SPOT, BLOCKS(256), 1);
	write_durably(LOG, BLOCKS(128), 1);
	gc_runtime_run_for(8000);
	assert_in_range(fixture_stat(GC_CLEANED_BYTES), 512 << 10, 1024 << 10);
}

static u32 slow_writes;

/* The origin takes 50 ms for each write, and a reader misses meanwhile. */
static void be_slow(const struct gc_io *io)
{
	struct gc_event never;

	if (io->dev != GC_ORIGIN || io->op != GC_WRITE)
		return;
	gc_event_init(&never);
	gc_event_wait_ms(&never, 50);
	slow_writes++;
}

/* Returns how many scattered blocks are written back in the next 10 s, beside misses. */
static u32 written_beside_misses(void)
{
	slow_writes = 0;
	for (u32 i = 0; i < 1000; i++) {
		assert_ok(fixture_read(8 * SPOT + BLOCKS(i * 16), 8, 0));
		gc_runtime_run_for(10);
	}
	return slow_writes;
}

TEST(late_data_goes_ahead_of_reads)
{
	fixture_init(8 * DATA_BLOCKS, 8 * EXTENTS, ORIGIN_BLOCKS, GC_MODE_BACK);
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set write_only=1 idle_delay_seconds=1"));
	for (u32 i = 0; i < 300; i++)
		assert_ok(fixture_write(SPOT + BLOCKS(i * 64), 8, 1));
	fixture.observe = be_slow;
	assert_in_range(written_beside_misses(), 10, 40);
	assert_ok(fixture_message("set max_dirty_seconds=20"));
	assert_in_range(written_beside_misses(), 180, 201);
}

static u32 version;

static void rewrite(const struct gc_io *io)
{
	static u8 block[GC_BLOCK_SECTORS][GC_SECTOR_SIZE];

	if (io->dev != GC_ORIGIN || io->op != GC_WRITE)
		return;
	version++;
	for (u32 i = 0; i < GC_BLOCK_SECTORS; i++)
		pattern_fill(block[i], SPOT + i, version);
	fixture_submit(GC_WRITE, SPOT, GC_BLOCK_SECTORS, block, false);
}

TEST(block_that_is_never_left_alone_reaches_the_origin)
{
	create_default_cache(GC_MODE_BACK);
	version = 1;
	write_durably(SPOT, 8, version);
	fixture.observe = rewrite;
	for (u32 round = 0; round < 5; round++) {
		gc_runtime_run_for(32000);
		assert_blocks(GC_DIRTY_BYTES, 1);
		assert_true(version > round + 1 && fixture_origin_holds(SPOT, 8, version - 1));
		assert_in_range(fixture_stat(GC_OLDEST_DIRTY_SECONDS), 0, 31);
	}
	fixture.observe = NULL;
}

static bool interfered;

static bool stop_in_second_round(void)
{
	struct gc_cleaner *cleaner = &fixture.cache->cleaner;

	if (!interfered && cleaner->pass_left_some && cleaner->index->scanner)
		interfered = cleaner->task.stop = true;
	return false;
}

TEST(age_outlasts_a_stop_in_the_middle_of_a_pass_that_fails)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set idle_delay_seconds=0"));
	for (u32 i = 0; i < 40; i++)
		write_durably(SPOT + BLOCKS(64 * i), 8, 1);
	gc_runtime_run_for(1000000);
	fixture.fault[GC_ORIGIN][GC_WRITE] = (struct fault){ SPOT, SPOT + 8 };
	interfered = false;
	gc_runtime_hooks.preempt = stop_in_second_round;
	assert_ok(fixture_message("drain"));
	gc_runtime_run_for(3000);
	assert_true(interfered);
	fixture_stop();
	assert_ok(fixture_start(false));
	gc_runtime_run_for(10000);
	assert_in_range(fixture_stat(GC_OLDEST_DIRTY_SECONDS), 1013, 1014);
}

/* The end of the extent moves to a slot that the scan has passed, and its beginning goes. */
static bool split_behind_the_scan(void)
{
	const struct gc_index *index = &fixture.cache->index;
	struct gc_event never;

	if (interfered || !index->scanner || index->dirty_groups[0])
		return false;
	interfered = true;
	fixture_submit(GC_WRITE, SPOT + 8, 8, NULL, false);
	fixture_submit(GC_DISCARD, SPOT, 8, NULL, false);
	gc_event_init(&never);
	gc_event_wait_ms(&never, 20);
	return false;
}

TEST(pass_finds_data_that_moves_to_another_slot)
{
	const u32 slots = 64 * GC_SLOT_GROUP + 200;

	fixture_init(8 * slots, 8 * slots, 1u << 20, GC_MODE_BACK);
	create_cache();
	assert_ok(fixture_message("set idle_delay_seconds=0"));
	for (u32 i = 0; i < slots; i++)
		assert_ok(fixture_write(2 * SPOT + BLOCKS(2 * i), 8, 1));
	write_durably(SPOT, BLOCKS(8), 1);
	fixture_submit(GC_DISCARD, 2 * SPOT + BLOCKS(20), BLOCKS(2 * (slots - 30)), NULL, false);
	assert_ok(fixture_wait());
	fixture_submit(GC_DISCARD, 2 * SPOT, BLOCKS(20), NULL, false);
	gc_runtime_run_for(100000);
	interfered = false;
	gc_runtime_hooks.preempt = split_behind_the_scan;
	assert_ok(fixture_message("set idle_delay_seconds=30"));
	gc_runtime_run_for(5000);
	assert_true(interfered);
	assert_true(fixture_origin_holds(SPOT + 16, BLOCKS(6), 1));
}
