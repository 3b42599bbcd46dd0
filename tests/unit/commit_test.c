// SPDX-License-Identifier: GPL-2.0
/* When the cache commits, and what a flush costs. */
#include "unit.h"

static void forget_ios(void)
{
	memset(fixture.ios, 0, sizeof(fixture.ios));
}

TEST(fills_are_durable_within_30_seconds_without_a_flush)
{
	for (enum gc_mode mode = GC_MODE_BACK; mode <= GC_MODE_AROUND; mode++) {
		fixture_init(DATA_BLOCKS, EXTENTS, ORIGIN_BLOCKS, mode);
		create_default_cache(mode);
		assert_ok(fixture_write(2 * SPOT, 8, 1));
		assert_ok(fixture_read(SPOT, 512, 0));
		gc_runtime_run_for(30000);
		crash_and_load();
		assert_ok(fixture_read(SPOT, 512, 0));
		assert_blocks(GC_READ_HIT_BYTES, 64);
	}
}

TEST(flushes_that_wait_together_share_a_commit)
{
	static u8 buffer[GC_BLOCK_SIZE];

	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	assert_ok(fixture_message("reset_stats"));
	for (u32 i = 0; i < 32; i++) {
		fixture_submit(GC_WRITE, SPOT + 16 * i, 8, buffer, i % 2);
		fixture_submit(GC_FLUSH, 0, 0, NULL, false);
	}
	assert_ok(fixture_wait());
	assert_in_range(fixture_stat(GC_COMMITS), 1, 2);
}

static u32 fua_writes;

static void count_fua(const struct gc_io *io)
{
	fua_writes += io->fua;
}

TEST(small_fsync_costs_one_ssd_flush_and_nothing_of_the_origin)
{
	fixture_init(65536, 8192, ORIGIN_BLOCKS, GC_MODE_BACK);
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	forget_ios();
	fua_writes = 0;
	fixture.observe = count_fua;
	for (u32 i = 0; i < 20; i++)
		write_durably(SPOT + 16 * i, 8, 2);
	assert_int_equal(fixture.ios[GC_SSD][GC_FLUSH] + fua_writes, 20);
	for (enum gc_op op = 0; op < GC_OP_COUNT; op++)
		assert_int_equal(fixture.ios[GC_ORIGIN][op], 0);
}

/* Ordering rule 6. */
TEST(flush_reaches_the_origin_only_after_a_foreground_write_to_it)
{
	create_default_cache(GC_MODE_THRU);
	forget_ios();
	cache_clean(SPOT, 64);
	assert_ok(fixture_flush());
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_FLUSH], 0);
	write_durably(2 * SPOT, 8, 1);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_FLUSH], 1);
	assert_ok(fixture_flush());
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_FLUSH], 1);
}

static u64 ssd_writes_before_discard;

static void note_discard(const struct gc_io *io)
{
	if (io->op == GC_DISCARD)
		ssd_writes_before_discard = fixture.ios[GC_SSD][GC_WRITE];
}

/* Ordering rule 2. The simulator cannot see this, since discarded sectors may hold anything. */
TEST(discard_reaches_the_origin_after_the_commit_that_drops_clean_data)
{
	create_default_cache(GC_MODE_THRU);
	cache_clean(SPOT, 64);
	forget_ios();
	fixture.observe = note_discard;
	fixture_submit(GC_DISCARD, SPOT, 64, NULL, false);
	assert_ok(fixture_wait());
	assert_int_equal(fixture.sectors[GC_ORIGIN][GC_DISCARD], 64);
	assert_int_not_equal(ssd_writes_before_discard, 0);
}

TEST(hit_is_one_ssd_read_and_no_write)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, GC_BOUNDARY_SECTORS);
	gc_runtime_run_for(60000);
	forget_ios();
	fixture_submit(GC_READ, SPOT, GC_BOUNDARY_SECTORS, NULL, false);
	assert_ok(fixture_wait());
	gc_runtime_run_for(60000);
	assert_int_equal(fixture.ios[GC_SSD][GC_READ], 1);
	assert_int_equal(fixture.ios[GC_SSD][GC_WRITE], 0);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_READ], 0);
}

TEST(removal_commits_and_does_not_drain)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_write(SPOT, 64, 1));
	fixture_unload();
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_WRITE], 0);
	assert_ok(fixture_load());
	assert_int_equal(fixture.report.super.dirty_blocks, 8);
	assert_ok(fixture_read(SPOT, 64, 1));
}

/* A power cut would otherwise leave a clean copy of what the origin has then forgotten. */
TEST(fill_of_what_a_failed_writeback_left_flushes_the_origin)
{
	fixture.backend.disks.origin_discards = false;
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	fixture.fault[GC_ORIGIN][GC_FLUSH] = everywhere;
	assert_ok(fixture_message("drain"));
	gc_runtime_run_for(100);
	assert_ok(fixture_message("stop_drain"));
	fixture.fault[GC_ORIGIN][GC_FLUSH] = nowhere;
	forget_ios();
	fixture_submit(GC_DISCARD, SPOT, 64, NULL, false);
	assert_ok(fixture_wait());
	assert_ok(fixture_read(SPOT, 64, 1));
	gc_runtime_run_for(30000);
	assert_int_not_equal(fixture_mapping(SPOT_BLOCK).blocks, 0);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_FLUSH], 1);
}
