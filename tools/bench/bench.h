/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GCACHE_BENCH_H
#define GCACHE_BENCH_H

#include <stdio.h>

#include "cache/volume.h"
#include "fio.h"

#define BENCH_UNIT (1ull << 20)
#define BENCH_MIN_SIZE (16 * BENCH_UNIT)

enum test {
	TEST_CHECKPOINT,
	TEST_RANDOM_COLD,
	TEST_RANDOM_WARM,
	TEST_SEQUENTIAL_COLD,
	TEST_SEQUENTIAL_WARM,
	TEST_FIRST_EPOCH,
	TEST_FIRST_WORKING_SET = TEST_FIRST_EPOCH + 3,
	TEST_COUNT = TEST_FIRST_WORKING_SET + 6,
};

enum bare_test {
	BARE_RANDOM,
	BARE_SEQUENTIAL,
	BARE_EPOCH,
	BARE_TEST_COUNT
};

struct test_name {
	const char *key, *title;
};

struct measurement {
	uint64_t set_bytes;
	struct fio_result fio;
	double hit_percent; /* of bytes; NAN if the counters were reset meanwhile */
};

struct bench {
	const char *directory;
	struct volume volume;
	uint64_t size; /* of the file */
	uint64_t unpinned; /* the cache without its pins */
	int file;
	struct measurement results[TEST_COUNT];
	struct measurement bare[BARE_TEST_COUNT]; /* the origin, read past the cache */
	int bare_count; /* all of those, or 0 */
};

/* tests.c */
struct test_name test_name(enum test test);
struct test_name bare_test_name(enum bare_test test);
int tests_run(struct bench *bench);

/* table.c */
enum {
	COLUMN_COUNT = 6
};
extern const char *const column_titles[COLUMN_COUNT];
/* The rows of the bare origin follow those of the tests. */
struct short_text table_cell(const struct bench *bench, int row, int column);
void table_print(const struct bench *bench);
void table_print_json(const struct bench *bench);

/* page.c */
void page_print(FILE *out, const struct bench *bench);

#endif
