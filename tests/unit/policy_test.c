// SPDX-License-Identifier: GPL-2.0
/* What is admitted to the cache, and when dirty data is written back. */
#include "control/cache.h"
#include "unit.h"

#define CACHE_SAMPLES 2048u
#define SAMPLE_BLOCKS 8u
#define CACHE_BLOCKS (CACHE_SAMPLES * SAMPLE_BLOCKS)
#define MAX_SAMPLES (4 * CACHE_SAMPLES)
/* All but the headroom, in percent. */
#define USABLE 96u

static void create_training_cache(enum gc_mode mode)
{
	fixture_init(CACHE_BLOCKS, 4 * CACHE_BLOCKS / GC_DEFAULT_EXTENT_BLOCKS, 32 * CACHE_BLOCKS,
		     mode);
	fixture.without_data = true;
	create_cache();
}

static void io(enum gc_op op, u64 block, u32 blocks)
{
	fixture_submit(op, SPOT + BLOCKS(block), BLOCKS(blocks), NULL, false);
	assert_ok(fixture_wait());
	gc_runtime_run_for(1);
}

static void read_sample(u32 sample)
{
	io(GC_READ, sample * SAMPLE_BLOCKS, SAMPLE_BLOCKS);
}

static u64 percent_of_reads(enum gc_stat stat)
{
	return 100 * fixture_stat(stat) / fixture_stat(GC_READ_BYTES);
}

/* Calls @read for @count numbers from @first on, in random order. Returns the hits in percent. */
static u64 run_shuffled(u32 first, u32 count, void (*read)(u32 number))
{
	static u32 order[CACHE_BLOCKS];

	for (u32 i = 0; i < count; i++) {
		u32 other = random_below(i + 1);

		order[i] = order[other];
		order[other] = first + i;
	}
	assert_ok(fixture_message("reset_stats"));
	for (u32 i = 0; i < count; i++)
		read(order[i]);
	return percent_of_reads(GC_READ_HIT_BYTES);
}

/* Returns the hits of the last epoch. */
static u64 train(u32 first, u32 count, u32 epochs)
{
	while (--epochs)
		run_shuffled(first, count, read_sample);
	return run_shuffled(first, count, read_sample);
}

static void copy(enum gc_op op, u32 first_block, u32 blocks)
{
	for (u32 done = 0; done < blocks; done += GC_BOUNDARY_BLOCKS)
		io(op, first_block + done, GC_BOUNDARY_BLOCKS);
}

TEST(data_set_larger_than_the_cache_hits_its_share_and_stops_rewriting_the_ssd)
{
	static const u32 percents[] = { 120, 200, 400 };

	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		create_training_cache(GC_MODE_THRU);
		train(0, CACHE_SAMPLES * percents[i] / 100, 3);
		assert_in_range(train(0, CACHE_SAMPLES * percents[i] / 100, 2),
				100 * USABLE / percents[i] - 3, 100 * 100 / percents[i]);
		assert_in_range(percent_of_reads(GC_FILL_BYTES), 0, 3);
	}
}

static void read_large_sample(u32 sample)
{
	io(GC_READ, sample * 4 * SAMPLE_BLOCKS, 4 * SAMPLE_BLOCKS);
}

/* Reading around needs a cache of many windows. */
TEST(first_epoch_over_more_than_fits_keeps_what_it_has_read_ahead)
{
	fixture_init(8 * CACHE_BLOCKS, CACHE_BLOCKS, 32 * CACHE_BLOCKS, GC_MODE_THRU);
	fixture.without_data = true;
	create_cache();
	run_shuffled(0, 4 * CACHE_SAMPLES, read_large_sample);
	assert_in_range(percent_of_reads(GC_READ_AROUND_BYTES), 10, 100);
	assert_in_range(fixture_stat(GC_READ_HIT_BYTES),
			fixture_stat(GC_READ_AROUND_BYTES) / 10 * 9, U64_MAX);
}

static void read_beside_hot_set(u32 sample)
{
	read_sample(sample);
	read_sample(MAX_SAMPLES + random_below(CACHE_SAMPLES / 8));
}

TEST(hot_set_and_epochs_share_the_cache)
{
	create_training_cache(GC_MODE_THRU);
	for (int epoch = 0; epoch < 4; epoch++)
		run_shuffled(0, 2 * CACHE_SAMPLES, read_beside_hot_set);
	/* All of the hot set's reads, and 42% of the others. */
	assert_in_range(run_shuffled(0, 2 * CACHE_SAMPLES, read_beside_hot_set), 68, 72);
	assert_in_range(percent_of_reads(GC_FILL_BYTES), 0, 3);
}

TEST(loop_keeps_one_whole_run)
{
	/* Reads smaller than -b come to each unit twice, which is no sign of reuse. */
	static const u32 sizes[] = { GC_BOUNDARY_BLOCKS, GC_DEFAULT_EXTENT_BLOCKS / 2 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		create_training_cache(GC_MODE_THRU);
		assert_ok(fixture_message("set read_around=0"));
		for (u32 at = 0; at < 3 * 2 * CACHE_BLOCKS; at += sizes[i])
			io(GC_READ, at % (2 * CACHE_BLOCKS), sizes[i]);
		assert_ok(fixture_message("reset_stats"));
		copy(GC_READ, 0, CACHE_BLOCKS / 16 * 15);
		assert_int_equal(percent_of_reads(GC_READ_HIT_BYTES), 100);
	}
}

TEST(data_set_that_fits_hits_in_its_second_epoch)
{
	create_training_cache(GC_MODE_THRU);
	assert_in_range(train(0, CACHE_SAMPLES * 3 / 4, 2), 99, 100);
}

TEST(new_data_set_is_taken_up_within_two_epochs_and_outlasts_a_copy)
{
	create_training_cache(GC_MODE_THRU);
	train(0, 2 * CACHE_SAMPLES, 3);
	assert_in_range(train(MAX_SAMPLES, CACHE_SAMPLES * 3 / 4, 3), 90, 100);
	assert_in_range(train(MAX_SAMPLES, CACHE_SAMPLES * 3 / 4, 1), 98, 100);
	/*
	 * It takes some dozens of reads to notice a copy, so they are scaled down with the cache.
	 */
	for (u32 at = 8 * CACHE_BLOCKS; at < 11 * CACHE_BLOCKS; at += 4 * SAMPLE_BLOCKS)
		io(GC_READ, at, 4 * SAMPLE_BLOCKS);
	assert_in_range(train(MAX_SAMPLES, CACHE_SAMPLES * 3 / 4, 1), 90, 100);
}

static void read_block(u32 block)
{
	io(GC_READ, block, 1);
}

TEST(small_reads_hit_in_their_second_pass_though_the_cache_was_full)
{
	create_training_cache(GC_MODE_THRU);
	train(MAX_SAMPLES, 2 * CACHE_SAMPLES, 2);
	run_shuffled(0, CACHE_BLOCKS * 3 / 4, read_block);
	assert_in_range(run_shuffled(0, CACHE_BLOCKS * 3 / 4, read_block), 99, 100);
}

TEST(large_copy_leaves_an_idle_hot_set_alone)
{
	for (enum gc_op op = GC_READ; op <= GC_WRITE; op++) {
		create_training_cache(GC_MODE_BACK);
		train(0, CACHE_SAMPLES / 4, 3);
		copy(op, CACHE_BLOCKS, 3 * CACHE_BLOCKS);
		assert_in_range(train(0, CACHE_SAMPLES / 4, 1), 95, 100);
	}
}

TEST(large_copy_leaves_a_busy_hot_set_alone)
{
	const u32 hot = CACHE_SAMPLES / 4;

	create_training_cache(GC_MODE_THRU);
	train(0, hot, 3);
	for (u32 i = 0; i < 3 * CACHE_SAMPLES; i++) {
		read_sample(hot + i);
		if (i % 2)
			read_sample(random_below(hot));
	}
	assert_in_range(train(0, hot, 1), 95, 100);
}

TEST(working_set_that_moves_on_is_followed)
{
	create_training_cache(GC_MODE_THRU);
	for (u32 i = 0; i < 16 * CACHE_SAMPLES; i++) {
		if (i == 12 * CACHE_SAMPLES)
			assert_ok(fixture_message("reset_stats"));
		read_sample(i / 4 + random_below(CACHE_SAMPLES / 4));
	}
	/* Each sample is read four times. */
	assert_in_range(percent_of_reads(GC_READ_HIT_BYTES), 68, 77);
}

/* Backwards, since a run would be prefetched. */
static void read_stranger(u32 number)
{
	read_sample(14 * CACHE_SAMPLES - number);
}

/* One stranger in eight is read again soon, and the others never. */
TEST(unseen_blocks_get_a_probation_that_costs_the_hot_set_little)
{
	const u32 hot = CACHE_SAMPLES / 2, delay = 32;
	u32 returns = 0, hits = 0;

	create_training_cache(GC_MODE_THRU);
	train(hot, hot, 3);
	train(0, hot, 3);
	for (u32 i = delay; i < 12 * CACHE_SAMPLES; i++) {
		u64 before;

		read_stranger(i);
		read_sample(random_below(hot));
		if (i % 8)
			continue;
		before = fixture_stat(GC_READ_HITS);
		read_stranger(i - delay);
		hits += fixture_stat(GC_READ_HITS) - before;
		returns++;
		read_sample(hot + random_below(hot));
	}
	assert_in_range(100 * hits / returns, 80, 100);
	assert_in_range(train(0, hot, 1), 90, 100);
}

TEST(large_write_finds_long_runs_in_an_aged_cache)
{
	const u32 spans = CACHE_BLOCKS / GC_BOUNDARY_BLOCKS / 2;

	create_training_cache(GC_MODE_BACK);
	for (u32 i = 0; i < 2 * CACHE_SAMPLES; i++)
		io(GC_WRITE, random_below(4 * CACHE_BLOCKS), 1u << random_below(9));
	gc_runtime_run_for(120000);
	copy(GC_WRITE, 8 * CACHE_BLOCKS, spans * GC_BOUNDARY_BLOCKS);
	assert_ok(fixture_message("reset_stats"));
	copy(GC_READ, 8 * CACHE_BLOCKS, spans * GC_BOUNDARY_BLOCKS);
	assert_in_range(percent_of_reads(GC_READ_HIT_BYTES), 90, 100);
	/* With random victims it is about 30 to a span. */
	assert_in_range(fixture_stat(GC_READ_HITS), spans, 14 * spans);
}

TEST(copy_into_a_full_cache_commits_seldom)
{
	const u32 spans = CACHE_BLOCKS / GC_BOUNDARY_BLOCKS / 2;

	create_training_cache(GC_MODE_BACK);
	copy(GC_READ, 0, CACHE_BLOCKS);
	gc_runtime_run_for(600000);
	assert_ok(fixture_message("reset_stats"));
	for (u32 i = 0; i < spans; i++)
		fixture_submit(GC_WRITE, SPOT + BLOCKS(CACHE_BLOCKS + i * GC_BOUNDARY_BLOCKS),
			       GC_BOUNDARY_SECTORS, NULL, false);
	assert_ok(fixture_wait());
	assert_in_range(fixture_stat(GC_COMMITS), 1, 12);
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
	assert_in_range(fixture_stat(GC_USED_BYTES), 2 * 192 << 10, 2 * 320 << 10);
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
	assert_int_equal(fixture.sectors[GC_ORIGIN][GC_DISCARD], sectors - GC_FINGERPRINT_SECTORS);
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

TEST(writeback_lets_a_burst_of_small_writes_end)
{
	create_training_cache(GC_MODE_BACK);
	gc_runtime_run_for(700);
	for (u32 at = 0; at < CACHE_BLOCKS * 3 / 4; at += 32)
		io(GC_WRITE, at, 32);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_WRITE], 0);
	gc_runtime_run_for(1000);
	assert_true(fixture.ios[GC_ORIGIN][GC_WRITE]);
}

TEST(paused_writeback_leaves_the_origin_alone)
{
	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 64, 1);
	gc_pause_writeback(fixture.cache, true);
	gc_runtime_run_for(600000);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_WRITE], 0);
}

TEST(dirty_data_keeps_to_its_limit)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_message("set dirty_limit_percent=25"));
	for (u32 i = 0; i < 200; i++) {
		assert_ok(fixture_write(SPOT + 512 * i, 128, 1));
		assert_in_range(fixture_stat(GC_DIRTY_BLOCKS), 0, DATA_BLOCKS / 4 + 16);
	}
}

static u64 written_until;
static u32 steps_back, broken_stripes;

static void note_origin_write(const struct gc_io *io)
{
	u64 stripe = BLOCKS(fixture.backend.disks.stripe.blocks);

	if (io->dev != GC_ORIGIN || io->op != GC_WRITE)
		return;
	steps_back += io->sector < written_until;
	if (io->sector != written_until)
		broken_stripes += io->sector % stripe || written_until % stripe;
	written_until = io->sector + io->sectors;
}

TEST(writeback_is_sorted_and_completes_stripes_from_clean_data)
{
	static const u32 stripes[] = { 105, 101, 107, 103 };
	const u64 stripe = BLOCKS(48);

	fixture.backend.disks.stripe = (struct gc_stripe){ 48, 0, true };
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

static u32 partial_writes;

static void note_partial_write(const struct gc_io *io)
{
	u64 stripe = BLOCKS(fixture.backend.disks.stripe.blocks);

	if (io->dev == GC_ORIGIN && io->op == GC_WRITE)
		partial_writes += io->sector % stripe || io->sectors % stripe;
}

TEST(writeback_sends_each_stripe_in_one_write)
{
	static const u32 sizes[] = { 24, 48, 96, 128, 256 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const u64 stripe = BLOCKS(sizes[i]);

		fixture_init(32768, 1024, 65536, GC_MODE_BACK);
		fixture.backend.disks.stripe.blocks = sizes[i];
		create_cache();
		for (u64 number = 101; number < 104; number++)
			write_durably(number * stripe, stripe, 1);
		fixture.observe = note_partial_write;
		drain();
		assert_int_equal(partial_writes, 0);
		assert_true(fixture_origin_holds(101 * stripe, 3 * stripe, 1));
	}
}
