// SPDX-License-Identifier: GPL-2.0
/* An origin that changes, grows, shrinks, fails or is very large. */
#include "unit.h"

static void change_origin(u64 sector, u32 version)
{
	u8 bytes[GC_SECTOR_SIZE];

	pattern_fill(bytes, sector, version);
	ramdisk_write(&fixture.disk[GC_ORIGIN], sector, bytes);
}

TEST(change_to_any_head_sector_drops_clean_data)
{
	create_default_cache(GC_MODE_THRU);
	for (u32 sector = 0; sector < GC_FINGERPRINT_SECTORS; sector += 15) {
		cache_clean(SPOT + 64 * sector, 8);
		if (sector % 2)
			fixture_unload();
		fixture_crash();
		change_origin(sector, 9);
		change_origin(SPOT + 64 * sector, 9);
		assert_ok(fixture_load());
		assert_blocks(GC_USED_BYTES, 0);
		crash_and_load();
		assert_ok(fixture_read(SPOT + 64 * sector, 1, 9));
	}
}

TEST(changed_origin_under_dirty_data_is_refused_until_accepted)
{
	u64 origin;

	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	cache_clean(2 * SPOT, 8);
	fixture_unload();
	change_origin(2, 9);
	change_origin(2 * SPOT, 9);
	origin = ramdisk_digest(&fixture.disk[GC_ORIGIN]);
	for (int attempt = 0; attempt < 2; attempt++) {
		fixture_crash();
		assert_int_equal(fixture_load(), GC_ORIGIN_CHANGED);
	}
	assert_int_equal(gc_check_origin(fixture.cache), GC_ORIGIN_CHANGED);
	assert_int_equal(ramdisk_digest(&fixture.disk[GC_ORIGIN]), origin);
	assert_ok(fixture_start(true));
	crash_and_load();
	assert_ok(fixture_read(SPOT, 8, 1));
	assert_ok(fixture_read(2 * SPOT, 1, 9));
}

TEST(head_is_watched_again_after_the_cache_wrote_to_it)
{
	create_default_cache(GC_MODE_THRU);
	write_durably(0, 16, 1);
	cache_clean(SPOT, 8);
	fixture_unload();
	assert_ok(fixture_load());
	assert_int_not_equal(fixture_mapping(SPOT_BLOCK).blocks, 0);
	fixture_unload();
	/* Back to what the sector held before: a restored backup, say. */
	change_origin(2, 0);
	assert_ok(fixture_load());
	assert_blocks(GC_USED_BYTES, 0);
}

TEST(origin_grows_with_dirty_data)
{
	u64 end = BLOCKS(ORIGIN_BLOCKS) - 3;

	fixture.backend.disks.origin_sectors = fixture.super.origin_sectors = end;
	create_default_cache(GC_MODE_BACK);
	write_durably(end - 13, 13, 1);
	fixture_stop();
	fixture.backend.disks.origin_sectors *= 2;
	assert_ok(fixture_start(false));
	write_durably(end + 100, 64, 2);
	crash_and_load();
	assert_ok(fixture_read(end - 13, 13, 1));
	assert_ok(fixture_read(end, 100, 0));
	assert_ok(fixture_read(end + 100, 64, 2));
}

TEST(shrink_is_refused_only_below_cached_data)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	assert_true(gc_fits(fixture.cache, SPOT + 8));
	assert_false(gc_fits(fixture.cache, SPOT + 7));
	fixture_unload();
	fixture.backend.disks.origin_sectors = SPOT + 7;
	assert_int_equal(fixture_load(), GC_ORIGIN_TOO_SMALL);
	fixture.backend.disks.origin_sectors = SPOT + 8;
	assert_ok(fixture_start(false));
	assert_ok(fixture_read(SPOT, 8, 1));
}

TEST(resume_at_a_shorter_length_drops_clean_data_beyond_it_but_never_dirty)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	cache_clean(2 * SPOT, 64);
	fixture_stop();
	fixture.backend.disks.origin_sectors = SPOT;
	assert_int_equal(fixture_start(false), GC_ORIGIN_TOO_SMALL);
	fixture.backend.disks.origin_sectors = 2 * SPOT;
	assert_ok(fixture_start(false));
	crash_and_load();
	assert_blocks(GC_USED_BYTES, 1);
	assert_ok(fixture_read(SPOT, 8, 1));
}

static u32 writes_until_cut;

static void cut_ssd_off(const struct gc_io *io)
{
	if (io->dev == GC_SSD && io->op == GC_WRITE && !writes_until_cut--)
		fixture.fault[GC_SSD][GC_WRITE] = everywhere;
}

/* The origin is cut down only once the shorter table runs. */
TEST(cut_at_each_write_of_a_shrink_leaves_a_cache_that_loads)
{
	bool cut = true;

	for (u32 writes = 0; cut; writes++) {
		fixture_init(DATA_BLOCKS, EXTENTS, 4 * SPOT / GC_BLOCK_SECTORS, GC_MODE_BACK);
		create_cache();
		write_durably(SPOT, 8, 1);
		cache_clean(2 * SPOT, 64);
		fixture_stop();
		writes_until_cut = writes;
		fixture.observe = cut_ssd_off;
		fixture.backend.disks.origin_sectors = 2 * SPOT;
		/* A second try must not take the first one's drop for committed. */
		if (fixture_start(false) && fixture_start(false))
			fixture.backend.disks.origin_sectors = 4 * SPOT;
		cut = fixture.fault[GC_SSD][GC_WRITE].end;
		fixture.observe = NULL;
		fixture.fault[GC_SSD][GC_WRITE] = nowhere;
		crash_and_load();
		assert_ok(fixture_read(SPOT, 8, 1));
	}
	assert_int_equal(fixture.backend.disks.origin_sectors, 2 * SPOT);
}

TEST(shrink_is_refused_for_as_long_as_its_drop_cannot_be_committed)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(2 * SPOT, 64);
	assert_ok(fixture_message("mode around"));
	assert_ok(fixture_write(SPOT, 8, 1));
	fixture.fault[GC_ORIGIN][GC_FLUSH] = everywhere;
	assert_ok(fixture_read(SPOT, 8, 1));
	fixture_stop();
	fixture.backend.disks.origin_sectors = 2 * SPOT;
	assert_int_equal(fixture_start(false), GC_ORIGIN_UNREADABLE);
	assert_int_equal(fixture_start(false), GC_ORIGIN_UNREADABLE);
	fixture.fault[GC_ORIGIN][GC_FLUSH] = nowhere;
	assert_ok(fixture_start(false));
	crash_and_load();
	assert_ok(fixture_read(SPOT, 8, 1));
}

TEST(sectors_that_differ_only_in_high_bits_stay_apart)
{
	fixture_init(DATA_BLOCKS, EXTENTS, GC_MAX_ORIGIN_SECTORS / GC_BLOCK_SECTORS, GC_MODE_BACK);
	fixture.backend.disks.stripe = (struct gc_stripe){ 48, 0, true };
	create_cache();
	for (u32 bit = 28; bit < 62; bit++)
		write_durably((1ull << bit) + 3, 30, bit);
	crash_and_load();
	for (u32 bit = 28; bit < 62; bit++)
		assert_ok(fixture_read((1ull << bit) + 3, 30, bit));
	drain();
	for (u32 bit = 28; bit < 62; bit++)
		assert_true(fixture_origin_holds((1ull << bit) + 3, 30, bit));
}

TEST(unreadable_origin_refuses_the_start)
{
	create_cache();
	fixture_unload();
	fixture.fault[GC_ORIGIN][GC_READ] = everywhere;
	assert_int_equal(fixture_load(), GC_ORIGIN_UNREADABLE);
	fixture.fault[GC_ORIGIN][GC_READ] = nowhere;
	assert_ok(fixture_start(false));
}

TEST(dirty_data_outlives_origin_errors)
{
	for (enum gc_op op = GC_WRITE; op <= GC_FLUSH; op++) {
		fixture_init(DATA_BLOCKS, EXTENTS, ORIGIN_BLOCKS, GC_MODE_BACK);
		create_cache();
		write_durably(SPOT, 64, 1);
		fixture.fault[GC_ORIGIN][op] = everywhere;
		assert_ok(fixture_message("drain"));
		gc_runtime_run_for(60000);
		assert_true(fixture_stat(GC_ORIGIN_FAILING));
		assert_in_range(fixture_stat(GC_DISK_WRITE_ERRORS), 1, 200);
		assert_blocks(GC_DIRTY_BYTES, 8);
		assert_ok(fixture_read(SPOT, 64, 1));
		fixture.fault[GC_ORIGIN][op] = nowhere;
		drain();
		assert_false(fixture_stat(GC_ORIGIN_FAILING));
		assert_true(fixture_origin_holds(SPOT, 64, 1));
	}
}

TEST(bad_range_of_the_origin_holds_up_no_other_writeback)
{
	create_default_cache(GC_MODE_BACK);
	for (u32 i = 1; i <= 3; i++)
		write_durably(i * SPOT, 64, 1);
	fixture.fault[GC_ORIGIN][GC_WRITE] = (struct fault){ 2 * SPOT, 2 * SPOT + 1 };
	assert_ok(fixture_message("drain"));
	gc_runtime_run_for(60000);
	assert_blocks(GC_DIRTY_BYTES, 8);
	assert_true(fixture_mapping(2 * SPOT_BLOCK).flags & GC_DIRTY);
}

TEST(bad_origin_sector_fails_only_the_reads_that_want_it)
{
	create_cache();
	fixture.fault[GC_ORIGIN][GC_READ] = (struct fault){ SPOT + 8, SPOT + 9 };
	assert_ok(fixture_read(SPOT, 8, 0));
	assert_int_equal(fixture_read(SPOT + 8, 8, 0), -EIO);
}

TEST(read_only_origin_is_never_written_or_flushed)
{
	fixture.super.flags = GC_SUPER_READ_ONLY_ORIGIN;
	create_default_cache(GC_MODE_AROUND);
	cache_clean(SPOT, 64);
	assert_int_equal(fixture_write(SPOT, 8, 1), -EROFS);
	assert_ok(fixture_flush());
	assert_true(fixture_message("mode back") < 0);
	crash_and_load();
	fixture_unload();
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_WRITE], 0);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_FLUSH], 0);
}
