// SPDX-License-Identifier: GPL-2.0
/* Jobs, backups and checkpoints that meet in a full cache. */
#include "base/bits.h"
#include "unit.h"

#define CACHE_BLOCKS (1u << 17)
#define SAMPLE_BLOCKS 32u
#define LOADERS 8u
#define TEN_MINUTES_MS 600000u

/* In percent of the cache. */
struct area {
	u32 at, size;
};

static const struct area fits = { 0, 75 }, twice = { 0, 200 }, others = { 400, 200 },
			 old_project = { 1000, 112 };

static u64 blocks_of(u32 percent)
{
	return round_down((u64)CACHE_BLOCKS * percent / 100, GC_BOUNDARY_BLOCKS);
}

static void create_job_cache(void)
{
	fixture_unload();
	fixture_init(CACHE_BLOCKS, CACHE_BLOCKS / GC_DEFAULT_EXTENT_BLOCKS, 16 * CACHE_BLOCKS,
		     GC_MODE_BACK);
	fixture.without_data = true;
	fixture.slow_misses = true;
	create_cache();
}

static void end_round(void)
{
	assert_ok(fixture_wait());
	gc_runtime_run_for(10);
}

static void submit(enum gc_op op, u64 block, u32 blocks)
{
	fixture_submit(op, SPOT + BLOCKS(block), BLOCKS(blocks), NULL, false);
}

static u32 *shuffle(u32 count)
{
	static u32 order[4 * CACHE_BLOCKS / SAMPLE_BLOCKS];

	for (u32 i = 0; i < count; i++) {
		u32 other = random_below(i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

static u64 percent_of_reads(enum gc_stat stat)
{
	return 100 * fixture_stat(stat) / fixture_stat(GC_READ_BYTES);
}

/* Returns the hits of the last, in percent. */
static u64 epochs_by(u32 loaders, struct area area, u32 count)
{
	u32 samples = blocks_of(area.size) / SAMPLE_BLOCKS;

	while (count--) {
		const u32 *order = shuffle(samples);

		assert_ok(fixture_message("reset_stats"));
		for (u32 i = 0; i < samples; i++) {
			submit(GC_READ, blocks_of(area.at) + order[i] * SAMPLE_BLOCKS,
			       SAMPLE_BLOCKS);
			if ((i + 1) % loaders == 0)
				end_round();
		}
		end_round();
	}
	return percent_of_reads(GC_READ_HIT_BYTES);
}

static u64 epochs(struct area area, u32 count)
{
	return epochs_by(LOADERS, area, count);
}

/* Each of @readers goes through its share in order. */
static void pass(enum gc_op op, struct area area, u32 readers, u32 blocks)
{
	u64 share = blocks_of(area.size) / readers;

	for (u64 at = 0; at < share; at += blocks) {
		for (u32 i = 0; i < readers; i++)
			submit(op, blocks_of(area.at) + i * share + at, blocks);
		end_round();
	}
}

/* In percent. */
static u64 resident(struct area area)
{
	u64 cached = 0, total = blocks_of(area.size);

	for (u64 at = 0; at < total; at += SAMPLE_BLOCKS)
		cached += !!fixture_mapping(SPOT_BLOCK + blocks_of(area.at) + at).blocks;
	return 100 * cached * SAMPLE_BLOCKS / total;
}

TEST(new_job_is_taken_up_in_its_first_epoch_the_moment_the_last_has_ended)
{
	create_job_cache();
	epochs(old_project, 2);
	assert_in_range(epochs(fits, 1), 65, 100);
	assert_in_range(epochs(fits, 1), 99, 100);
}

TEST(lone_loader_is_taken_up_once_it_has_reshuffled)
{
	create_job_cache();
	epochs(old_project, 2);
	assert_in_range(epochs_by(1, fits, 1), 0, 2);
	assert_in_range(epochs_by(1, fits, 2), 98, 100);
}

TEST(job_that_does_not_fit_fills_the_cache_once)
{
	create_job_cache();
	epochs(old_project, 2);
	assert_in_range(epochs(twice, 1), 30, 50);
	assert_in_range(percent_of_reads(GC_FILL_BYTES), 45, 54);
	assert_in_range(epochs(twice, 2), 47, 50);
	assert_in_range(percent_of_reads(GC_FILL_BYTES), 0, 2);
}

TEST(projects_that_take_turns_are_each_taken_up_at_once)
{
	create_job_cache();
	for (u32 turn = 0; turn < 4; turn++)
		epochs((struct area){ turn % 2 * 400, 75 }, 3);
	assert_in_range(epochs(fits, 1), 65, 100);
}

TEST(training_and_validation_do_not_churn_each_other)
{
	static const struct area validation = { 400, 50 };
	u64 filled = 0;

	create_job_cache();
	for (u32 round = 0; round < 6; round++) {
		epochs(fits, 1);
		filled += round >= 3 ? fixture_stat(GC_FILL_BYTES) : 0;
		epochs(validation, 1);
		filled += round >= 3 ? fixture_stat(GC_FILL_BYTES) : 0;
	}
	assert_in_range(filled / GC_BLOCK_SIZE, 0, blocks_of(10));
}

TEST(data_set_outlasts_a_week_of_backups_but_not_a_month)
{
	create_job_cache();
	epochs(fits, 1);
	for (u32 night = 0; night < 7; night++) {
		pass(GC_READ, others, 1, GC_BOUNDARY_BLOCKS);
		gc_runtime_run_for(TEN_MINUTES_MS);
	}
	assert_in_range(resident(fits), 99, 100);
	for (u32 night = 7; night < 18; night++)
		pass(GC_READ, others, 1, GC_BOUNDARY_BLOCKS);
	assert_in_range(resident(fits), 0, 10);
}

/* As the page cache does for a reader of a whole file: in pieces that grow. */
static void read_file(u64 block, u64 end)
{
	for (u32 piece = SAMPLE_BLOCKS; block < end; block += piece, piece *= 2) {
		submit(GC_READ, block, min_t(u64, piece, end - block));
		end_round();
	}
}

/* Files lie end to end, with no alignment, and are half to one and a half times the mean. */
static u64 file_start(u32 file, u32 mean_blocks)
{
	return blocks_of(others.at) + file * mean_blocks + gc_mix(file) % (mean_blocks / 2);
}

/* A long weekend of them. Each directory is read in the order of its hashes. */
static void backups_with_tar(u32 mean_blocks, u32 per_directory)
{
	u32 files = blocks_of(others.size) / mean_blocks / per_directory * per_directory;
	const u32 *order = shuffle(per_directory);

	for (u32 i = 0; i < 4 * files; i++) {
		u32 file = i % files - i % per_directory + order[i % per_directory];

		read_file(file_start(file, mean_blocks), file_start(file + 1, mean_blocks));
	}
}

TEST(data_set_outlasts_tar_whatever_the_size_of_its_files)
{
	for (u32 mean_blocks = 8; mean_blocks <= 512; mean_blocks *= 4) {
		for (u32 per_directory = 16; per_directory <= 256; per_directory *= 16) {
			create_job_cache();
			epochs(fits, 1);
			backups_with_tar(mean_blocks, per_directory);
			assert_in_range(resident(fits), 80, 100);
		}
	}
}

TEST(data_set_of_a_lone_loader_outlasts_tar)
{
	create_job_cache();
	epochs_by(1, fits, 2);
	backups_with_tar(128, 256);
	assert_in_range(resident(fits), 80, 100);
}

TEST(data_set_outlasts_tar_after_a_load)
{
	create_job_cache();
	epochs(fits, 2);
	fixture_unload();
	assert_ok(fixture_load());
	backups_with_tar(128, 256);
	assert_in_range(resident(fits), 80, 100);
}

static void warm(struct area area)
{
	assert_ok(fixture_message("warm %llu %llu", SPOT + BLOCKS(blocks_of(area.at)),
				  BLOCKS(blocks_of(area.size))));
	assert_ok(fixture_message("commit"));
}

TEST(warmed_data_set_outlasts_tar)
{
	create_job_cache();
	warm(fits);
	backups_with_tar(8, 256);
	assert_in_range(resident(fits), 97, 100);
}

TEST(warm_takes_the_place_of_data_in_use_and_not_its_own)
{
	create_job_cache();
	gc_runtime_run_for(TEN_MINUTES_MS);
	epochs(old_project, 2);
	warm(fits);
	assert_in_range(resident(fits), 90, 100);
}

TEST(small_set_of_a_lone_reader_gets_in_beside_an_idle_data_set)
{
	create_job_cache();
	epochs(old_project, 2);
	assert_in_range(epochs_by(1, (struct area){ 400, 1 }, 12), 75, 100);
}

TEST(data_set_that_a_backup_has_fetched_is_kept_once_it_is_trained_on)
{
	create_job_cache();
	pass(GC_READ, fits, 1, GC_BOUNDARY_BLOCKS);
	epochs(fits, 2);
	for (u32 night = 0; night < 5; night++)
		pass(GC_READ, (struct area){ 400, 80 }, 1, GC_BOUNDARY_BLOCKS);
	assert_in_range(resident(fits), 97, 100);
}

TEST(new_shards_replace_old_ones_but_no_data_that_is_read_by_seeks)
{
	static const struct area samples = { 1000, 20 }, shards = { 0, 50 };

	create_job_cache();
	epochs(samples, 2);
	for (u32 epoch = 0; epoch < 3; epoch++)
		pass(GC_READ, others, LOADERS, SAMPLE_BLOCKS);
	for (u32 epoch = 0; epoch < 3; epoch++)
		pass(GC_READ, shards, LOADERS, SAMPLE_BLOCKS);
	assert_in_range(resident(shards), 90, 100);
	assert_in_range(resident(samples), 98, 100);
}

TEST(checkpoints_leave_a_running_job_its_data_and_take_that_of_an_old_one)
{
	create_job_cache();
	epochs(fits, 1);
	for (u32 round = 0; round < 3; round++)
		pass(GC_WRITE, (struct area){ 200 + 50 * round, 40 }, 1, GC_BOUNDARY_BLOCKS);
	assert_int_equal(resident(fits), 100);
	gc_runtime_run_for(TEN_MINUTES_MS);
	assert_ok(fixture_message("reset_stats"));
	pass(GC_WRITE, (struct area){ 400, 40 }, 1, GC_BOUNDARY_BLOCKS);
	assert_int_equal(fixture_stat(GC_UNCACHED_WRITES), 0);
}

TEST(small_writes_get_room_beside_a_running_job)
{
	create_job_cache();
	epochs(twice, 2);
	for (u32 i = 0; i < 4096; i++) {
		submit(GC_WRITE, blocks_of(400) + 3 * i, 1);
		end_round();
	}
	assert_int_equal(fixture_stat(GC_UNCACHED_WRITES), 0);
}

TEST(swapping_passes_the_share_that_fits)
{
	create_job_cache();
	assert_ok(fixture_message("set wear_budget_percent=1000000000"));
	assert_in_range(epochs(twice, 3), 65, 100);
	assert_in_range(percent_of_reads(GC_FILL_BYTES), 20, 55);
}

TEST(swapping_keeps_to_its_budget)
{
	u64 filled = 0;

	create_job_cache();
	epochs(twice, 2);
	assert_ok(fixture_message("set wear_budget_percent=7200"));
	gc_runtime_run_for(TEN_MINUTES_MS);
	for (u32 epoch = 0; epoch < 4; epoch++) {
		epochs(twice, 1);
		filled += fixture_stat(GC_FILL_BYTES);
	}
	/* Half of the cache in those ten minutes, and a little during the epochs. */
	assert_in_range(filled / GC_BLOCK_SIZE, blocks_of(35), blocks_of(58));
}

/* A search that never ends would otherwise stop the clock. */
static bool work_takes_time(void)
{
	static u32 steps;

	gc_runtime_advance(++steps % 16 == 0);
	return false;
}

TEST(copy_goes_to_the_array_when_the_only_victim_is_in_use)
{
	const u32 pinned = CACHE_BLOCKS / 1000 * 899 / 8 * 8;

	create_job_cache();
	assert_ok(fixture_message("set pin_limit_percent=90 read_around=0"));
	for (u32 at = 0; at < pinned; at += 8) {
		submit(GC_WRITE, 2 * at, 8);
		assert_ok(fixture_wait());
	}
	drain();
	assert_ok(fixture_message("pin %llu %llu", SPOT, BLOCKS(2 * pinned)));
	submit(GC_READ, blocks_of(300), 8);
	end_round();
	assert_ok(fixture_message("pause_writeback"));
	gc_runtime_hooks.preempt = work_takes_time;
	pass(GC_WRITE, (struct area){ 400, 20 }, 1, GC_BOUNDARY_BLOCKS);
	assert_true(fixture_stat(GC_UNCACHED_WRITES));
}
