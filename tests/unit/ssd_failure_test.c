// SPDX-License-Identifier: GPL-2.0
/* Promise 6 and ordering rule 9. */
#include "unit.h"

static void lose_block(u64 block)
{
	fixture.fault[GC_SSD][GC_READ] = ssd_range_of(block);
	assert_int_equal(fixture_read(BLOCKS(block), 8, 1), -EIO);
}

static void unplug_ssd(void)
{
	for (enum gc_op op = 0; op < GC_OP_COUNT; op++)
		fixture.fault[GC_SSD][op] = everywhere;
}

TEST(unreadable_clean_data_comes_from_the_origin)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, 64);
	fixture.fault[GC_SSD][GC_READ] = ssd_range_of(SPOT_BLOCK);
	assert_ok(fixture_read(SPOT, 64, 0));
	assert_true(fixture_stat(GC_SSD_READ_ERRORS));
	assert_blocks(GC_LOST_BYTES, 0);
}

TEST(lost_data_is_an_error_that_lasts_and_is_listed)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	write_durably(2 * SPOT, 8, 1);
	lose_block(SPOT_BLOCK);
	drain();
	assert_true(fixture_origin_holds(2 * SPOT, 8, 1));
	assert_ok(fixture_message("commit"));
	crash_and_load();
	assert_blocks(GC_LOST_BYTES, 1);
	assert_int_equal(fixture_read(SPOT, 8, 1), -EIO);
	assert_ok(fixture_message("list_lost"));
	assert_string_equal(fixture.reply, "32768 8\n");
}

TEST(writeback_notices_lost_data_by_itself)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	fixture.fault[GC_SSD][GC_READ] = ssd_range_of(SPOT_BLOCK);
	drain();
	assert_blocks(GC_LOST_BYTES, 1);
	assert_true(fixture_origin_holds(SPOT, 8, 0));
}

TEST(only_whole_blocks_replace_lost_data)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	lose_block(SPOT_BLOCK);
	assert_int_equal(fixture_write(SPOT, 1, 2), -EIO);
	assert_int_equal(fixture_read(SPOT + 1, 7, 1), -EIO);
	write_durably(SPOT, 8, 3);
	assert_blocks(GC_LOST_BYTES, 0);
	assert_ok(fixture_read(SPOT, 8, 3));
}

TEST(lost_data_comes_back_with_the_ssd)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	lose_block(SPOT_BLOCK);
	fixture.fault[GC_SSD][GC_READ] = nowhere;
	assert_ok(fixture_read(SPOT, 8, 1));
	assert_ok(fixture_message("retry_lost"));
	drain();
	assert_blocks(GC_DIRTY_BYTES, 0);
	assert_true(fixture_origin_holds(SPOT, 8, 1));
}

TEST(long_list_of_lost_data_comes_in_pages)
{
	char cursor[32] = "0", reply[128], *words[] = { "list_lost", cursor }, *next;
	u32 lines = 0;

	create_default_cache(GC_MODE_BACK);
	for (u32 i = 0; i < 40; i++)
		write_durably(SPOT + 16 * i, 8, 1);
	fixture.fault[GC_SSD][GC_READ] = everywhere;
	drain();
	do {
		assert_true(gc_message(fixture.cache, 2, words, reply, sizeof(reply)) >= 0);
		next = strstr(reply, "next=");
		for (char *at = reply; *at && at != next; at++)
			lines += *at == '\n';
	} while (next && sscanf(next, "next=%31s", cursor) == 1);
	assert_int_equal(lines, 40);
}

TEST(failed_data_write_goes_to_the_origin)
{
	const struct gc_area *data = &fixture.super.layout.area[GC_AREA_DATA];

	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	fixture.fault[GC_SSD][GC_WRITE] =
		(struct fault){ BLOCKS(data->start), BLOCKS(data->start + data->blocks) };
	write_durably(SPOT, 64, 2);
	crash_and_load();
	assert_ok(fixture_read(SPOT, 64, 2));
}

TEST(failed_ssd_with_dirty_data_freezes_the_origin)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	assert_ok(fixture_write(2 * SPOT, 64, 2));
	unplug_ssd();
	assert_int_not_equal(fixture_flush(), 0);
	assert_int_equal(fixture_status().state, GC_STATE_SSD_FAILED);
	assert_int_not_equal(fixture_write(3 * SPOT, 8, 3), 0);
	assert_ok(fixture_read(3 * SPOT, 8, 0));
	assert_int_equal(fixture_read(SPOT, 8, 1), -EIO);
	assert_true(fixture_message("retire") < 0);
	fixture_unload();
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_WRITE], 0);
	memset(fixture.fault, 0, sizeof(fixture.fault));
	assert_ok(fixture_load());
	assert_ok(fixture_read(SPOT, 64, 1));
}

TEST(discard_dirty_retires_a_failed_ssd_with_dirty_data)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_write(SPOT, 64, 1));
	unplug_ssd();
	assert_int_not_equal(fixture_flush(), 0);
	assert_ok(fixture_message("retire discard_dirty"));
	assert_int_equal(fixture_read(SPOT, 64, 0), -EIO);
	write_durably(SPOT, 64, 2);
	assert_true(fixture_origin_holds(SPOT, 64, 2));
}

TEST(write_over_clean_data_waits_for_retire)
{
	static u8 buffer[GC_BLOCK_SIZE];

	create_default_cache(GC_MODE_THRU);
	cache_clean(SPOT, 64);
	unplug_ssd();
	fixture_submit(GC_WRITE, SPOT, 8, buffer, false);
	gc_runtime_run_for(20000);
	assert_int_equal(fixture.pending, 1);
	assert_true(fixture_origin_holds(SPOT, 64, 0));
	assert_ok(fixture_message("retire"));
	assert_ok(fixture_wait());
	assert_int_equal(fixture_status().state, GC_STATE_RETIRED);
	write_durably(SPOT, 8, 1);
	assert_ok(fixture_read(SPOT, 8, 1));
	assert_ok(fixture_read(SPOT + 8, 56, 0));
}

TEST(without_retire_writes_fail_after_half_a_minute)
{
	u64 began;

	create_default_cache(GC_MODE_THRU);
	cache_clean(SPOT, 64);
	unplug_ssd();
	began = gc_env_now_ms();
	assert_int_equal(fixture_write(SPOT, 8, 1), -EIO);
	assert_in_range(gc_env_now_ms() - began, 29000, 33000);
	assert_true(fixture_origin_holds(SPOT, 64, 0));
}

TEST(unwritable_ssd_refuses_the_start)
{
	assert_ok(fixture_format());
	fixture.fault[GC_SSD][GC_WRITE] = everywhere;
	assert_int_equal(fixture_load(), GC_SSD_UNWRITABLE);
	assert_int_equal(fixture_format(), GC_SSD_UNWRITABLE);
}

static u64 hits_seen;
static bool hits_fell;

static void watch_hits(const struct gc_io *io __maybe_unused)
{
	u64 hits = fixture_stat(GC_READ_HIT_BYTES);

	hits_fell |= hits < hits_seen;
	hits_seen = hits;
}

TEST(failed_hit_is_counted_apart_and_no_counter_falls)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, 64);
	assert_ok(fixture_message("reset_stats"));
	fixture.fault[GC_SSD][GC_READ] = ssd_range_of(SPOT_BLOCK);
	fixture.observe = watch_hits;
	assert_ok(fixture_read(SPOT, 64, 0));
	assert_false(hits_fell);
	assert_int_equal(fixture_stat(GC_FAILED_HITS), 1);
	assert_int_equal(fixture_stat(GC_READS), 1);
	assert_blocks(GC_READ_BYTES, 8);
}
