// SPDX-License-Identifier: GPL-2.0
/* The measurements, in the order that needs the least filling and emptying. */
#include <fcntl.h>
#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"
#include "blockdev/redundancy.h"
#include "ops/drain.h"

/* Enough for a steady result, and little enough for a cold array. */
#define MAX_SMALL_SET (4096 * BENCH_UNIT)
#define MAX_SAMPLE (1024 * BENCH_UNIT)
/* A cold test that read much of its set would warm it. */
#define COLD_SHARE 256

struct test_name test_name(enum test test)
{
	static const struct test_name names[] = {
		{ "checkpoint", "Checkpoint write" },
		{ "random_cold", "Random 4 KiB, cold" },
		{ "random_warm", "Random 4 KiB, warm" },
		{ "sequential_cold", "Sequential, cold" },
		{ "sequential_warm", "Sequential, warm" },
		{ "epoch_1", "Shuffled epoch 1" },
		{ "epoch_2", "Shuffled epoch 2" },
		{ "epoch_3", "Shuffled epoch 3" },
		{ "working_set", "Working set" },
	};

	return names[MIN(test, TEST_FIRST_WORKING_SET)];
}

struct test_name bare_test_name(enum bare_test test)
{
	static const struct test_name names[] = {
		{ "random", "Bare: random 4 KiB" },
		{ "sequential", "Bare: sequential" },
		{ "epoch", "Bare: shuffled" },
	};

	return names[test];
}

static uint64_t whole_units(uint64_t bytes)
{
	return MAX(bytes / BENCH_UNIT, 1) * BENCH_UNIT;
}

/* In a @cold cache, what is fetched just ahead of its read has come from the array all the same. */
static double hit_percent(const u64 *before, const u64 *after, bool wrote, bool cold)
{
	int all = wrote ? GC_WRITE_BYTES : GC_READ_BYTES;
	int hit = wrote ? GC_WRITE_HIT_BYTES : GC_READ_HIT_BYTES;
	double ahead =
		cold ? (double)after[GC_READ_AROUND_BYTES] - before[GC_READ_AROUND_BYTES] : 0;

	if (after[all] <= before[all] || after[hit] < before[hit])
		return NAN;
	return MIN(100,
		   100 * MAX(after[hit] - before[hit] - ahead, 0) / (after[all] - before[all]));
}

/* The commit waits for the copies that the last job left on their way to the SSD. */
static int measure(struct bench *bench, enum test test, struct fio_job job)
{
	struct measurement *result = &bench->results[test];
	struct gc_status before;

	fprintf(stderr, "[%2d/%d] %s, %s\n", test + 1, TEST_COUNT, test_name(test).title,
		text_size(job.size).text);
	if (volume_send(&bench->volume, "commit") || volume_refresh(&bench->volume))
		return -1;
	before = bench->volume.status;
	job.seed = test + 1;
	if (fio_run(&job, bench->file, &result->fio) || volume_refresh(&bench->volume))
		return -1;
	result->set_bytes = job.size;
	result->hit_percent =
		hit_percent(before.stat, bench->volume.status.stat, result->fio.wrote,
			    test == TEST_RANDOM_COLD || test == TEST_SEQUENTIAL_COLD ||
				    test == TEST_FIRST_EPOCH);
	return 0;
}

static int pass_over(struct bench *bench, const char *text, uint64_t from, uint64_t to)
{
	struct fio_job job = { .text = text, .offset = from, .size = to - from };
	struct fio_result ignored;

	return from < to ? fio_run(&job, bench->file, &ignored) : 0;
}

static int empty_cache(struct bench *bench)
{
	if (volume_send(&bench->volume, "commit") || volume_refresh(&bench->volume))
		return -1;
	if (bench->volume.status.stat[GC_DIRTY_BYTES] && drain_volume(&bench->volume))
		return -1;
	return volume_send(&bench->volume, "drop_clean") ?: volume_send(&bench->volume, "commit");
}

static int write_file(struct bench *bench, uint64_t set)
{
	if (empty_cache(bench) || measure(bench, TEST_CHECKPOINT,
					  (struct fio_job){ .text = fio_checkpoint, .size = set }))
		return -1;
	fprintf(stderr, "Writing the other %s\n", text_size(bench->size - set).text);
	return pass_over(bench, fio_checkpoint, set, bench->size);
}

static int cold_and_warm(struct bench *bench, uint64_t set)
{
	struct fio_job cold = { .text = fio_random_read, .size = set, .amount = set / COLD_SHARE };
	struct fio_job warm = { .text = fio_random_read, .size = set, .amount = set };
	struct fio_job sequential = { .text = fio_sequential_read, .size = set };

	if (empty_cache(bench) || measure(bench, TEST_RANDOM_COLD, cold) ||
	    pass_over(bench, fio_sequential_read, 0, set) || measure(bench, TEST_RANDOM_WARM, warm))
		return -1;
	if (empty_cache(bench) || measure(bench, TEST_SEQUENTIAL_COLD, sequential))
		return -1;
	return measure(bench, TEST_SEQUENTIAL_WARM, sequential);
}

static int epochs(struct bench *bench, uint64_t set)
{
	struct fio_job epoch = { .text = fio_epoch, .size = set, .amount = set };
	int result = empty_cache(bench);

	for (int test = TEST_FIRST_EPOCH; test < TEST_FIRST_WORKING_SET && !result; test++)
		result = measure(bench, test, epoch);
	return result;
}

/* Each set is the last one and some more. Whole shuffled epochs of them would take a day. */
static int working_sets(struct bench *bench)
{
	static const uint8_t eighths[TEST_COUNT - TEST_FIRST_WORKING_SET] = { 1, 2, 3, 4, 6, 8 };
	int result = empty_cache(bench);
	uint64_t last = 0;

	for (size_t i = 0; i < CLI_COUNT(eighths) && !result; i++) {
		uint64_t set = whole_units(bench->size / 8 * eighths[i]);
		struct fio_job sample = { .text = fio_epoch,
					  .size = set,
					  .amount = MIN(set, MAX_SAMPLE) };

		fprintf(stderr, "Reading %s more\n", text_size(set - last).text);
		result = pass_over(bench, fio_sequential_read, last, set) ?:
				 measure(bench, TEST_FIRST_WORKING_SET + i, sample);
		last = set;
	}
	return result;
}

static int measure_bare(struct bench *bench, int origin, uint64_t set)
{
	const struct fio_job jobs[BARE_TEST_COUNT] = {
		{ fio_random_read, 0, set, set / COLD_SHARE, 1 },
		{ fio_sequential_read, 0, set, set, 1 },
		{ fio_epoch, 0, set, MIN(set, MAX_SAMPLE), 1 },
	};

	for (int test = 0; test < BARE_TEST_COUNT; test++) {
		fprintf(stderr, "%s, %s\n", bare_test_name(test).title, text_size(set).text);
		bench->bare[test] = (struct measurement){ .set_bytes = set, .hit_percent = NAN };
		if (fio_run(&jobs[test], origin, &bench->bare[test].fio))
			return -1;
	}
	bench->bare_count = BARE_TEST_COUNT;
	return 0;
}

/* It only reads, and only directly, so it leaves nothing stale. The rest stands without it. */
static int bare_origin(struct bench *bench, uint64_t set)
{
	const struct volume *volume = &bench->volume;
	int origin, result;

	if (volume->status.stat[GC_ORIGIN_FAILING] || redundancy_of(volume->origin).reshaping) {
		cli_note("the origin is failing or being reshaped, so it is not measured alone");
		return 0;
	}
	origin = open(sysfs_node(volume->origin).text, O_RDONLY);
	result = origin < 0 ? cli_fail("cannot open the origin: %m") :
			      measure_bare(bench, origin, set);
	if (origin >= 0)
		close(origin);
	if (result && !cli_interrupted())
		cli_note("the origin is not measured alone");
	return cli_interrupted() ? -1 : 0;
}

int tests_run(struct bench *bench)
{
	uint64_t set = whole_units(MIN(MIN(bench->unpinned, bench->size) / 2, MAX_SMALL_SET));

	if (write_file(bench, set) || cold_and_warm(bench, set) || epochs(bench, set) ||
	    bare_origin(bench, set))
		return -1;
	return working_sets(bench);
}
