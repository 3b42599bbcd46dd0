// SPDX-License-Identifier: GPL-2.0
/* An SSD that returns wrong data without an error. */
#include "format/checksum.h"
#include "unit.h"

static u8 *cached_bytes(u64 origin_block)
{
	struct gc_mapping mapping = fixture_mapping(origin_block);

	assert_int_not_equal(mapping.blocks, 0);
	return ramdisk_block(&fixture.disk[GC_SSD],
			     mapping.ssd_block + (origin_block - mapping.origin_block));
}

static void flip(u64 origin_block)
{
	cached_bytes(origin_block)[random_below(GC_BLOCK_SIZE)] ^= 1 << random_below(8);
}

/* Returns the sum of one of its answers. */
static u64 scrub(const char *key)
{
	const char *next;
	u64 sum = 0, cursor = 0;

	do {
		assert_ok(fixture_message("scrub %llu", cursor));
		assert_contains(fixture.reply, key);
		sum += strtoull(strstr(fixture.reply, key) + strlen(key) + 1, NULL, 10);
		next = strstr(fixture.reply, "next=");
		cursor = next ? strtoull(next + strlen("next="), NULL, 10) : 0;
	} while (next);
	return sum / GC_BLOCK_SIZE;
}

/* Until a checkpoint has put the checksums into a table, and the log has them no more. */
static void pass_checkpoints(void)
{
	for (u32 i = 0; i < 3 * fixture.super.layout.area[GC_AREA_LOG_A].blocks; i++)
		write_durably(2 * SPOT, 8, i);
}

TEST(checksum_is_crc32c)
{
	assert_int_equal(~gc_crc32c(GC_CRC_SEED, "123456789", 9), 0xe3069283);
}

/* A CRC is linear, so one content stands for all. The bit that is left out could hide a change. */
TEST(checksum_notices_any_change_to_one_byte)
{
	static const u8 zero;

	for (u32 change = 1; change < 256; change++) {
		u8 byte = change;
		u32 difference = gc_crc32c(0, &byte, 1);

		for (u32 following = 0; following < GC_BLOCK_SIZE; following++) {
			assert_true(difference >= GC_FIRST_CHECKSUM * 2);
			difference = gc_crc32c(difference, &zero, 1);
		}
	}
}

TEST(bad_clean_block_is_read_from_the_origin)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, GC_BOUNDARY_SECTORS);
	flip(SPOT_BLOCK + 9);
	flip(SPOT_BLOCK + 200);
	assert_ok(fixture_read(SPOT + BLOCKS(9) + 3, 1, 0));
	assert_ok(fixture_read(SPOT, GC_BOUNDARY_SECTORS, 0));
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 2);
	assert_int_equal(fixture_stat(GC_SSD_READ_ERRORS), 0);
	assert_int_equal(fixture_mapping(SPOT_BLOCK + 200).blocks, 0);
	assert_int_not_equal(fixture_mapping(SPOT_BLOCK + 201).blocks, 0);
}

TEST(bad_pinned_block_is_fetched_and_pinned_again)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, BLOCKS(16));
	assert_ok(fixture_message("pin %llu %llu", SPOT, BLOCKS(16)));
	flip(SPOT_BLOCK + 5);
	assert_ok(fixture_read(SPOT, BLOCKS(16), 0));
	assert_ok(fixture_message("commit"));
	assert_blocks(GC_PINNED_BYTES, 16);
	assert_ok(fixture_read(SPOT, BLOCKS(16), 0));
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 1);
}

TEST(bad_dirty_block_fails_is_lost_and_is_counted_once)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, BLOCKS(8), 1);
	flip(SPOT_BLOCK + 3);
	assert_int_equal(fixture_read(SPOT, BLOCKS(8), 1), -EIO);
	assert_int_equal(fixture_read(SPOT + BLOCKS(3), 1, 1), -EIO);
	assert_int_equal(fixture_write(SPOT + BLOCKS(3), 1, 2), -EIO);
	assert_ok(fixture_read(SPOT + BLOCKS(4), BLOCKS(4), 1));
	assert_ok(fixture_message("list_lost"));
	assert_string_equal(fixture.reply, "32792 8\n");
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 1);
	assert_ok(fixture_write(SPOT + BLOCKS(3), BLOCKS(1), 2));
	assert_blocks(GC_LOST_BYTES, 0);
}

TEST(bad_dirty_block_never_reaches_the_origin)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, BLOCKS(8), 1);
	flip(SPOT_BLOCK + 3);
	assert_ok(fixture_message("set verify_reads=0"));
	for (int attempt = 0; attempt < 2; attempt++) {
		drain();
		assert_blocks(GC_LOST_BYTES, 1);
		assert_true(fixture_origin_holds(SPOT, BLOCKS(3), 1));
		assert_true(fixture_origin_holds(SPOT + BLOCKS(3), BLOCKS(1), 0));
		assert_int_equal(fixture_read(SPOT + BLOCKS(3), BLOCKS(1), 1), -EIO);
		assert_ok(fixture_message("retry_lost"));
	}
}

TEST(bad_padding_never_reaches_the_origin)
{
	fixture.backend.disks.stripe = (struct gc_stripe){ 64, 0, true };
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, BLOCKS(64));
	flip(SPOT_BLOCK);
	write_durably(SPOT + BLOCKS(1), BLOCKS(32), 1);
	drain();
	assert_blocks(GC_PADDED_BYTES, 31);
	assert_true(fixture_origin_holds(SPOT, BLOCKS(1), 0));
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 1);
}

TEST(misplaced_and_lost_writes_are_noticed_after_a_crash)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, BLOCKS(4), 1);
	pass_checkpoints();
	write_durably(SPOT + BLOCKS(8), BLOCKS(2), 1);
	gc_runtime_run_for(3000);
	memcpy(cached_bytes(SPOT_BLOCK), cached_bytes(SPOT_BLOCK + 1), GC_BLOCK_SIZE);
	memset(cached_bytes(SPOT_BLOCK + 8), 0, GC_BLOCK_SIZE);
	crash_and_load();
	assert_int_not_equal(fixture.report.super.checksum_table, 0);
	assert_blocks(GC_UNCHECKED_BYTES, 0);
	assert_int_equal(scrub("bad_dirty_bytes"), 2);
	assert_ok(fixture_read(SPOT + BLOCKS(1), BLOCKS(3), 1));
	assert_ok(fixture_read(SPOT + BLOCKS(9), BLOCKS(1), 1));
}

TEST(verify_reads_off_trusts_hits)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, BLOCKS(8));
	assert_ok(fixture_message("set verify_reads=0"));
	flip(SPOT_BLOCK);
	crash_and_load();
	assert_int_equal(fixture_read(SPOT, BLOCKS(8), 0), WRONG_DATA);
	assert_ok(fixture_message("set verify_reads=1"));
	assert_ok(fixture_read(SPOT, BLOCKS(8), 0));
}

TEST(scrub_reads_everything_once_and_tells_clean_from_dirty)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT + BLOCKS(3), BLOCKS(300));
	write_durably(BLOCKS(ORIGIN_BLOCKS - 5), BLOCKS(5), 1);
	assert_int_equal(scrub("read_bytes") * GC_BLOCK_SIZE, fixture_stat(GC_USED_BYTES));
	flip(SPOT_BLOCK + 280);
	flip(ORIGIN_BLOCKS - 1);
	assert_int_equal(scrub("bad_clean_bytes"), 1);
	assert_int_equal(scrub("bad_clean_bytes"), 0);
	assert_int_equal(scrub("bad_dirty_bytes"), 1);
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 2);
}

static u8 *table_page(u32 table)
{
	return ramdisk_block(&fixture.disk[GC_SSD],
			     gc_table_block(&fixture.super.layout, table, 0));
}

TEST(stale_table_condemns_nothing_and_vouches_for_nothing)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set idle_delay_seconds=0"));
	write_durably(SPOT, BLOCKS(4), 1);
	cache_clean(SPOT + BLOCKS(64), BLOCKS(8));
	pass_checkpoints();
	fixture_unload();
	assert_ok(fixture_open());
	fixture_unload();
	memcpy(table_page(fixture.report.super.checksum_table),
	       table_page(3 - fixture.report.super.checksum_table), GC_BLOCK_SIZE);
	assert_ok(fixture_load());
	assert_int_equal(fixture.report.missing_checksums, 12);
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 1);
	flip(SPOT_BLOCK + 64);
	assert_ok(fixture_read(SPOT + BLOCKS(64), BLOCKS(8), 0));
	assert_ok(fixture_read(SPOT, BLOCKS(4), 1));
	assert_int_equal(scrub("bad_dirty_bytes"), 0);
	assert_blocks(GC_UNCHECKED_BYTES, 0);
}

static u8 buffer[GC_BLOCK_SIZE];

static void change_buffer(const struct gc_io *io)
{
	buffer[100] += io->op == GC_WRITE && !io->blocks;
}

TEST(buffer_that_changes_in_flight_is_no_error)
{
	create_default_cache(GC_MODE_BACK);
	fixture.observe = change_buffer;
	fixture_submit(GC_WRITE, SPOT, BLOCKS(1), buffer, false);
	assert_ok(fixture_wait());
	assert_int_equal(buffer[100], 1);
	drain();
	assert_blocks(GC_DIRTY_BYTES, 0);
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 0);
}

static bool always(void)
{
	return true;
}

TEST(write_without_memory_for_a_snapshot_is_cached_all_the_same)
{
	create_default_cache(GC_MODE_BACK);
	gc_runtime_hooks.fail_allocation = always;
	assert_ok(fixture_write(SPOT, BLOCKS(20), 1));
	assert_ok(fixture_read(SPOT, BLOCKS(20), 1));
	assert_blocks(GC_DIRTY_BYTES, 20);
	assert_blocks(GC_WRITE_BYTES, 20);
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 0);
}

TEST(upgrade_on_a_mirror_waits_until_data_is_clean)
{
	fixture.super.layout.checksums = false;
	fixture.backend.disks.ssd_mirrored = true;
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, BLOCKS(4), 1);
	cache_clean(SPOT + BLOCKS(64), BLOCKS(8));
	assert_ok(fixture_message("upgrade"));
	assert_blocks(GC_UNCHECKED_BYTES, 12);
	scrub("read_bytes");
	assert_blocks(GC_UNCHECKED_BYTES, 4);
	drain();
	scrub("read_bytes");
	assert_blocks(GC_UNCHECKED_BYTES, 0);
}

TEST(upgrade_is_refused_if_the_next_load_would_lack_the_memory)
{
	fixture_init(1u << 20, 1u << 17, ORIGIN_BLOCKS, GC_MODE_BACK);
	fixture.super.layout.checksums = false;
	fixture.memory_limit = gc_memory_needed(&fixture.super.layout) + (1 << 20);
	create_cache();
	assert_int_equal(fixture_message("upgrade"), -ENOMEM);
	crash_and_load();
	assert_int_equal(fixture.report.super.version, 1);
}

static struct gc_completion *held[64];
static u32 held_count;

static void hold_origin_reads(struct gc_backend *backend __maybe_unused, const struct gc_io *io,
			      struct gc_completion *completion)
{
	if (io->dev != GC_ORIGIN || io->op != GC_READ)
		gc_io_done(completion, io->dev, io->op, 0);
	else
		held[held_count++] = completion;
}

TEST(whole_blocks_are_written_while_partial_ones_wait_for_the_origin)
{
	const u32 partial = 20;

	create_default_cache(GC_MODE_BACK);
	fixture.backend.io = hold_origin_reads;
	for (u32 i = 0; i < partial; i++)
		fixture_submit(GC_WRITE, 2 * SPOT + BLOCKS(i), 1, NULL, false);
	gc_runtime_run_for(100);
	fixture_submit(GC_WRITE, SPOT, BLOCKS(1), NULL, false);
	gc_runtime_run_for(100);
	assert_int_equal(fixture.pending, partial);
	assert_blocks(GC_DIRTY_BYTES, 1);
	while (held_count) {
		gc_io_done(held[--held_count], GC_ORIGIN, GC_READ, 0);
		gc_runtime_run_for(1);
	}
	assert_ok(fixture_wait());
}
