// SPDX-License-Identifier: GPL-2.0
/* What is admitted to the cache, and when dirty data is written back. */
#include "unit.h"

#define CACHE_SAMPLES 2048u
#define SAMPLE_BLOCKS 32u
#define MAX_SAMPLES (2 * CACHE_SAMPLES)

static void create_training_cache(void)
{
	u32 blocks = CACHE_SAMPLES * SAMPLE_BLOCKS;

	fixture_init(blocks, blocks / GC_DEFAULT_EXTENT_BLOCKS, 16 * blocks, GC_MODE_THRU);
	fixture.without_data = true;
	create_cache();
}

static void read_sample(u32 sample)
{
	fixture_submit(GC_READ, SPOT + BLOCKS(sample * SAMPLE_BLOCKS), BLOCKS(SAMPLE_BLOCKS), NULL,
		       false);
	assert_ok(fixture_wait());
	gc_runtime_run_for(5);
}

static u64 percent_of_reads(enum gc_figure figure)
{
	return 100 * fixture_figure(figure) / fixture_figure(GC_READ_BYTES);
}

/* Reads each sample once, in random order. Returns the hit rate in percent. */
static u64 run_epoch(u32 first, u32 count)
{
	static u32 order[MAX_SAMPLES];

	for (u32 i = 0; i < count; i++) {
		u32 other = random_below(i + 1);

		order[i] = order[other];
		order[other] = first + i;
	}
	assert_ok(fixture_message("reset_stats"));
	for (u32 i = 0; i < count; i++)
		read_sample(order[i]);
	return percent_of_reads(GC_READ_HIT_BYTES);
}

TEST(data_set_of_twice_the_cache_hits_half_and_stops_rewriting_the_ssd)
{
	create_training_cache();
	for (int epoch = 0; epoch < 3; epoch++)
		run_epoch(0, 2 * CACHE_SAMPLES);
	assert_in_range(run_epoch(0, 2 * CACHE_SAMPLES), 45, 50);
	assert_in_range(percent_of_reads(GC_FILL_BYTES), 0, 5);
}

TEST(data_set_that_fits_hits_in_its_second_epoch)
{
	create_training_cache();
	run_epoch(0, CACHE_SAMPLES * 3 / 4);
	assert_in_range(run_epoch(0, CACHE_SAMPLES * 3 / 4), 99, 100);
}

TEST(new_data_set_that_fits_replaces_the_old)
{
	create_training_cache();
	for (int epoch = 0; epoch < 2; epoch++)
		run_epoch(0, 2 * CACHE_SAMPLES);
	for (int epoch = 0; epoch < 5; epoch++)
		run_epoch(MAX_SAMPLES, CACHE_SAMPLES * 3 / 4);
	assert_in_range(run_epoch(MAX_SAMPLES, CACHE_SAMPLES * 3 / 4), 95, 100);
}

TEST(large_copy_leaves_a_busy_hot_set_alone)
{
	const u32 hot = CACHE_SAMPLES / 4;

	create_training_cache();
	for (int epoch = 0; epoch < 3; epoch++)
		run_epoch(0, hot);
	for (u32 i = 0; i < 3 * CACHE_SAMPLES; i++) {
		read_sample(hot + i);
		if (i % 2)
			read_sample(random_below(hot));
	}
	assert_in_range(run_epoch(0, hot), 95, 100);
}

TEST(small_miss_fills_the_aligned_block_size_around_it)
{
	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT + 17, 1);
	assert_ok(fixture_read(SPOT, BLOCKS(GC_DEFAULT_EXTENT_BLOCKS), 0));
	assert_blocks(GC_READ_HIT_BYTES, GC_DEFAULT_EXTENT_BLOCKS);
}

TEST(each_mode_keeps_what_it_should_of_a_write)
{
	for (enum gc_mode mode = GC_MODE_BACK; mode <= GC_MODE_AROUND; mode++) {
		fixture_init(DATA_BLOCKS, EXTENTS, ORIGIN_BLOCKS, mode);
		create_default_cache(mode);
		write_durably(SPOT, 64, 1);
		assert_ok(fixture_message("commit"));
		assert_blocks(GC_USED_BYTES, mode == GC_MODE_AROUND ? 0 : 8);
		assert_true(fixture_origin_holds(SPOT, 64, mode != GC_MODE_BACK));
	}
}

TEST(write_only_caches_no_reads)
{
	create_cache();
	assert_ok(fixture_message("set write_only=1"));
	assert_ok(fixture_read(SPOT, 512, 0));
	assert_ok(fixture_message("commit"));
	assert_blocks(GC_USED_BYTES, 0);
}

TEST(sequential_cutoff_stops_caching_a_long_run)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set sequential_cutoff_kb=256"));
	for (u32 i = 0; i < 32; i++) {
		assert_ok(fixture_read(SPOT + 128 * i, 128, 0));
		assert_ok(fixture_write(2 * SPOT + 128 * i, 128, 1));
	}
	assert_ok(fixture_message("commit"));
	assert_in_range(fixture_figure(GC_USED_BYTES), 2 * 192 << 10, 2 * 320 << 10);
}

TEST(discard_lowers_dirty_data)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 512, 1);
	fixture_submit(GC_DISCARD, SPOT + 4, 256, NULL, false);
	assert_ok(fixture_wait());
	assert_blocks(GC_DIRTY_BYTES, 64 - 31);
	assert_ok(fixture_read(SPOT, 4, 1));
	assert_ok(fixture_read(SPOT + 260, 252, 1));
}

TEST(discard_of_gibibytes_reaches_the_origin_but_for_its_head)
{
	const u32 sectors = 5u << 20;

	fixture.backend.disks.origin_sectors = sectors;
	create_default_cache(GC_MODE_BACK);
	for (u32 sector = 0; sector < sectors; sector += sectors / 8)
		write_durably(sector, 64, 1);
	fixture_submit(GC_DISCARD, 0, sectors, NULL, false);
	assert_ok(fixture_wait());
	assert_blocks(GC_USED_BYTES, 0);
	assert_int_equal(fixture.sectors[GC_ORIGIN][GC_DISCARD], sectors - GC_HEAD_SECTORS);
}

TEST(idle_cache_writes_everything_back)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	gc_runtime_run_for(25000);
	assert_blocks(GC_DIRTY_BYTES, 8);
	gc_runtime_run_for(10000);
	assert_blocks(GC_DIRTY_BYTES, 0);
}

TEST(paused_writeback_leaves_the_origin_alone)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	gc_pause_writeback(fixture.cache, true);
	gc_runtime_run_for(600000);
	assert_int_equal(fixture.transfers[GC_ORIGIN][GC_WRITE], 0);
}

TEST(dirty_data_keeps_to_its_limit)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set dirty_limit_percent=25"));
	for (u32 i = 0; i < 200; i++) {
		assert_ok(fixture_write(SPOT + 512 * i, 128, 1));
		assert_in_range(fixture_figure(GC_DIRTY_BLOCKS), 0, DATA_BLOCKS / 4 + 16);
	}
}

static u64 written_until;
static u32 steps_back, broken_stripes;

static void note_origin_write(const struct gc_transfer *transfer)
{
	u64 stripe = BLOCKS(fixture.backend.disks.stripe_blocks);

	if (transfer->dev != GC_ORIGIN || transfer->op != GC_WRITE)
		return;
	steps_back += transfer->sector < written_until;
	if (transfer->sector != written_until)
		broken_stripes += transfer->sector % stripe || written_until % stripe;
	written_until = transfer->sector + transfer->sectors;
}

TEST(writeback_is_sorted_and_completes_stripes_from_clean_data)
{
	static const u32 stripes[] = { 105, 101, 107, 103 };
	const u64 stripe = BLOCKS(48);

	fixture.backend.disks.stripe_blocks = 48;
	create_default_cache(GC_MODE_BACK);
	for (size_t i = 0; i < ARRAY_SIZE(stripes); i++) {
		cache_clean(stripes[i] * stripe, stripe);
		write_durably(stripes[i] * stripe + 16, stripe - 64, 1);
	}
	written_until = 0;
	fixture.observe = note_origin_write;
	drain();
	assert_int_equal(steps_back, 0);
	assert_int_equal(broken_stripes, 0);
	assert_int_equal(written_until, 108 * stripe);
	assert_int_equal(fixture.sectors[GC_ORIGIN][GC_WRITE], 4 * stripe);
}
