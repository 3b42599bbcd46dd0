// SPDX-License-Identifier: GPL-2.0
/* Usage: unit [PATTERN]. SEED in the environment varies the property tests. */
#include <fnmatch.h>

#include "unit.h"

#define MAX_TESTS 512

u64 random_state;

static struct CMUnitTest tests[MAX_TESTS];
static size_t test_count;
static u64 seed = 1;

static int set_up(void **state __maybe_unused)
{
	random_state = seed;
	fixture_init(DATA_BLOCKS, EXTENTS, ORIGIN_BLOCKS, GC_MODE_BACK);
	return 0;
}

static int tear_down(void **state __maybe_unused)
{
	gc_runtime_hooks = (struct gc_runtime_hooks){ .virtual_time = true };
	fixture_unload();
	assert_int_equal(gc_runtime_allocations(), 0);
	return 0;
}

void unit_add(const char *name, CMUnitTestFunction run)
{
	if (test_count == MAX_TESTS)
		abort();
	tests[test_count++] = (struct CMUnitTest){ name, run, set_up, tear_down, NULL };
}

int main(int argc, char **argv)
{
	size_t chosen = 0;
	int failed;

	if (getenv("SEED") && kstrtoull(getenv("SEED"), 10, &seed)) {
		fprintf(stderr, "SEED must be a number\n");
		return 2;
	}
	printf("SEED=%llu\n", seed);
	for (size_t i = 0; i < test_count; i++)
		if (argc < 2 || !fnmatch(argv[1], tests[i].name, 0))
			tests[chosen++] = tests[i];
	failed = _cmocka_run_group_tests("core", tests, chosen, NULL, NULL);
	fflush(stderr);
	printf("%zu passed, %d failed\n", chosen - failed, failed);
	return failed || !chosen;
}
