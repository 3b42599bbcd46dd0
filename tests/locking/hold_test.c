// SPDX-License-Identifier: GPL-2.0
/*
 * No hold of a lock does work that grows with the SSD. The core is compiled to report each basic
 * block that it enters, so work is counted and not timed.
 */
#include "unit.h"

#define SMALL_SSD_BLOCKS (1u << 18)
#define GROWTH 16u
#define EXTENT_BLOCKS 16u
#define ROUNDS 20000u
#define CACHE_LINE 64u

static u64 work, most_work;

void __sanitizer_cov_trace_pc(void);
void *__real_memset(void *to, int byte, size_t bytes);
void *__wrap_memset(void *to, int byte, size_t bytes);

static void count(u64 amount)
{
	work = gc_locks_held ? work + amount : 0;
	if (work > most_work)
		most_work = work;
}

void __sanitizer_cov_trace_pc(void)
{
	count(1);
}

void *__wrap_memset(void *to, int byte, size_t bytes)
{
	count(bytes / CACHE_LINE);
	return __real_memset(to, byte, bytes);
}

static void request(enum gc_op op, u64 block, u64 blocks)
{
	gc_runtime_advance(1);
	fixture_submit(op, BLOCKS(block), BLOCKS(blocks), NULL, false);
	assert_ok(fixture_wait());
}

/* Apart, so that each takes a slot and the slots run out with the blocks. */
static void fill_up(u32 ssd_blocks, enum gc_op op)
{
	for (u64 block = 0; block < 2 * (u64)ssd_blocks; block += 2 * EXTENT_BLOCKS)
		request(op, SPOT_BLOCK + block, EXTENT_BLOCKS);
}

static void work_at_random(u64 blocks)
{
	for (u32 round = 0; round < ROUNDS; round++) {
		u64 span =
			SPOT_BLOCK + random_below(blocks / GC_BOUNDARY_BLOCKS) * GC_BOUNDARY_BLOCKS;

		request(one_in(4) ? GC_WRITE : GC_READ, span, one_in(8) ? GC_BOUNDARY_BLOCKS : 1);
		if (one_in(500))
			assert_ok(fixture_flush());
	}
}

static u64 longest_hold(u32 ssd_blocks)
{
	u64 blocks = 8 * (u64)ssd_blocks;

	fixture_unload();
	fixture_init(ssd_blocks, ssd_blocks / EXTENT_BLOCKS, SPOT_BLOCK + blocks, GC_MODE_BACK);
	fixture.without_data = true;
	create_cache();
	most_work = 0;
	fill_up(ssd_blocks, GC_WRITE);
	work_at_random(blocks);
	drain();
	fill_up(ssd_blocks, GC_READ);
	work_at_random(blocks);
	assert_true(fixture_stat(GC_REPLACEMENTS));
	assert_ok(fixture_message("list_lost"));
	assert_ok(fixture_message("drop_clean"));
	request(GC_DISCARD, 0, SPOT_BLOCK + blocks);
	assert_blocks(GC_USED_BYTES, 0);
	return most_work;
}

TEST(no_hold_of_the_lock_grows_with_the_ssd)
{
	u64 small = longest_hold(SMALL_SSD_BLOCKS), large = longest_hold(GROWTH * SMALL_SSD_BLOCKS);

	printf("longest holds: %llu and %llu basic blocks\n", small, large);
	assert_in_range(large, 1, 2 * small);
}
