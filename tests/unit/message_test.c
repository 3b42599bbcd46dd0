// SPDX-License-Identifier: GPL-2.0
/* The messages and the status line of docs/reference/target.md. */
#include "unit.h"

TEST(bad_messages_are_refused_with_a_reason_and_change_nothing)
{
	static const char *const bad[] = {
		"",
		"dance",
		"mode",
		"mode sideways",
		"mode back thru",
		"set",
		"set write_only",
		"set =1",
		"set write_only=",
		"set write_only=2",
		"set nothing=1",
		"set write_only=1 read_around=7",
		"get all",
		"drain now",
		"commit 1",
		"list_lost x",
		"list_lost 1 2",
		"retire",
		"retire now",
		"warm",
		"warm 0",
		"warm 0 8 16",
		"warm -1 8",
		"warm 0 x",
		"pin 524288 8",
		"pin 524280 16",
		"pin 8 18446744073709551615",
		"unpin",
		"unpin some",
		"resident 18446744073709551615 8",
	};
	u64 ssd;

	create_cache();
	gc_runtime_run_for(5000);
	ssd = ramdisk_digest(&fixture.disk[GC_SSD]);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (fixture_message("%s", bad[i]) >= 0 || !fixture.reply[0])
			fail_msg("'%s' is not refused with a reason", bad[i]);
	assert_true(gc_message(fixture.cache, 0, NULL, fixture.reply, sizeof(fixture.reply)) < 0);
	assert_int_equal(fixture_status().settings.value[GC_SET_WRITE_ONLY], 0);
	assert_int_equal(ramdisk_digest(&fixture.disk[GC_SSD]), ssd);
}

TEST(ranges_of_more_than_a_gibibyte_are_refused)
{
	fixture.backend.disks.origin_sectors = 1ull << 40;
	create_cache();
	assert_ok(fixture_message("resident 0 2097152 8 0"));
	assert_int_equal(fixture_message("warm 0 2097152 8 1"), -E2BIG);
	assert_int_equal(fixture.sectors[GC_ORIGIN][GC_READ], GC_FINGERPRINT_SECTORS);
}

TEST(settings_are_durable_when_set_returns)
{
	create_cache();
	assert_ok(fixture_message("set dirty_thresh_pct=40 writeback_rate_kb=1000"));
	crash_and_load();
	assert_ok(fixture_message("get"));
	assert_contains(fixture.reply, "dirty_limit_percent=40");
	assert_contains(fixture.reply, "writeback_rate_kb=1000");
}

TEST(mode_stays_back_until_nothing_is_dirty)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	fixture.fault[GC_ORIGIN][GC_WRITE] = everywhere;
	assert_ok(fixture_message("mode thru"));
	gc_runtime_run_for(10000);
	assert_int_equal(fixture_status().mode, GC_MODE_BACK);
	crash_and_load();
	assert_int_equal(fixture_status().mode, GC_MODE_BACK);
	fixture.fault[GC_ORIGIN][GC_WRITE] = nowhere;
	fixture.state_changes = 0;
	gc_runtime_run_for(60000);
	assert_int_equal(fixture_status().mode, GC_MODE_THRU);
	assert_true(fixture.state_changes);
	assert_true(fixture_origin_holds(SPOT, 64, 1));
	crash_and_load();
	assert_false(gc_super_may_be_dirty(&fixture.report.super));
}

TEST(optional_ssd_refuses_write_back)
{
	fixture.super.flags = GC_SUPER_OPTIONAL_SSD;
	create_default_cache(GC_MODE_THRU);
	assert_true(fixture_message("mode back") < 0);
	assert_true(fixture_message("set mode=back") < 0);
	assert_int_equal(fixture_status().mode, GC_MODE_THRU);
}

TEST(drain_brings_data_home_and_keeps_it_cached)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 800, 1);
	assert_true(fixture_origin_holds(SPOT, 800, 0));
	drain();
	assert_true(fixture_origin_holds(SPOT, 800, 1));
	assert_blocks(GC_DIRTY_BYTES, 0);
	assert_blocks(GC_USED_BYTES, 100);
}

TEST(stop_drain_ends_a_drain)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	fixture.fault[GC_ORIGIN][GC_WRITE] = everywhere;
	assert_ok(fixture_message("drain"));
	gc_runtime_run_for(1000);
	assert_true(fixture_stat(GC_DRAINING));
	assert_ok(fixture_message("stop_drain"));
	assert_false(fixture_stat(GC_DRAINING));
	assert_blocks(GC_DIRTY_BYTES, 1);
}

TEST(drop_clean_spares_dirty_and_pinned_data)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	cache_clean(2 * SPOT, 64);
	cache_clean(3 * SPOT, 64);
	assert_ok(fixture_message("pin %llu 64", 3 * SPOT));
	assert_ok(fixture_message("drop_clean"));
	assert_ok(fixture_message("resident 0 %llu", 4 * SPOT));
	assert_string_equal(fixture.reply,
			    "cached_bytes=36864 dirty_bytes=4096 pinned_bytes=32768");
}

TEST(warm_reads_a_range_into_the_cache)
{
	create_default_cache(GC_MODE_THRU);
	assert_ok(fixture_message("warm %llu 4096 %llu 64", SPOT, 2 * SPOT));
	assert_ok(fixture_message("commit"));
	assert_ok(fixture_read(SPOT, 4096, 0));
	assert_ok(fixture_read(2 * SPOT, 64, 0));
	assert_blocks(GC_READ_HIT_BYTES, 520);
}

TEST(pins_outlast_pressure_and_a_crash)
{
	create_default_cache(GC_MODE_THRU);
	cache_clean(SPOT, 512);
	assert_ok(fixture_message("pin %llu 512", SPOT));
	assert_ok(fixture_message("commit"));
	crash_and_load();
	assert_ok(fixture_message("warm %llu %llu", 2 * SPOT, BLOCKS(8 * DATA_BLOCKS)));
	assert_ok(fixture_message("commit"));
	assert_true(fixture_stat(GC_REPLACEMENTS));
	assert_ok(fixture_message("resident %llu 512", SPOT));
	assert_string_equal(fixture.reply, "cached_bytes=262144 dirty_bytes=0 pinned_bytes=262144");
	assert_ok(fixture_message("unpin %llu 512", SPOT));
	assert_blocks(GC_PINNED_BYTES, 0);
}

TEST(pins_stop_at_their_limit)
{
	create_default_cache(GC_MODE_THRU);
	assert_ok(fixture_message("set pin_limit_percent=10"));
	cache_clean(SPOT, 2048);
	assert_int_equal(fixture_message("pin %llu 2048", SPOT), -ENOSPC);
	assert_in_range(fixture_stat(GC_PINNED_BYTES), 1, fixture_stat(GC_PIN_LIMIT_BYTES));
	assert_ok(fixture_message("unpin all"));
	assert_blocks(GC_PINNED_BYTES, 0);
}

TEST(counters_count_and_reset)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, 64);
	assert_ok(fixture_read(SPOT, 16, 0));
	write_durably(SPOT, 24, 1);
	assert_blocks(GC_READ_BYTES, 10);
	assert_blocks(GC_READ_HIT_BYTES, 2);
	assert_blocks(GC_FILL_BYTES, 8);
	assert_blocks(GC_WRITE_BYTES, 3);
	assert_blocks(GC_WRITE_HIT_BYTES, 3);
	assert_int_equal(fixture_stat(GC_FLUSHES), 1);
	assert_int_equal(fixture_stat(GC_DISK_WRITES), 0);
	assert_ok(fixture_message("reset_stats"));
	for (enum gc_stat counter = GC_FIRST_COUNTER; counter < GC_STAT_COUNT; counter++)
		assert_int_equal(fixture_stat(counter), 0);
	assert_blocks(GC_USED_BYTES, 8);
}

TEST(status_line_has_every_key_and_is_cut_to_size)
{
	struct gc_status status;
	char line[4096], key[64];

	create_default_cache(GC_MODE_AROUND);
	status = fixture_status();
	gc_status_format(&status, line, sizeof(line));
	assert_contains(line, "state=ok ");
	assert_contains(line, " mode=around ");
	assert_contains(line, " cache_bytes=4194304 ");
	for (enum gc_stat stat = 0; stat < GC_STAT_COUNT; stat++) {
		snprintf(key, sizeof(key), " %s=", gc_stat_name[stat]);
		assert_contains(line, key);
	}
	gc_status_format(&status, key, sizeof(key));
	assert_int_equal(strlen(key), sizeof(key) - 1);
}
