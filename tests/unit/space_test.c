// SPDX-License-Identifier: GPL-2.0
/* The allocator against an array of flags. */
#include "index/alloc.h"
#include "unit.h"

#define MAX_BLOCKS 9000u

static spinlock_t lock;
static struct gc_space space;
static bool taken[MAX_BLOCKS];
static struct gc_run runs[MAX_BLOCKS];
static u32 run_count, taken_count;

static void mark(struct gc_run run, bool take)
{
	assert_in_range(run.start + run.blocks, 0, space.total);
	for (u32 block = run.start; block < run.start + run.blocks; block++) {
		assert_int_not_equal(taken[block], take);
		taken[block] = take;
	}
	taken_count += take ? run.blocks : -run.blocks;
	assert_int_equal(space.free, space.total - taken_count);
}

static u32 allocate(u32 blocks)
{
	struct gc_run run;

	spin_lock_irq(&lock);
	run = gc_space_alloc(&space, blocks);
	spin_unlock_irq(&lock);
	assert_in_range(run.blocks, taken_count < space.total, blocks);
	mark(run, true);
	if (run.blocks)
		runs[run_count++] = run;
	return run.blocks;
}

static void free_one(void)
{
	struct gc_run *run = &runs[random_below(run_count)];

	spin_lock_irq(&lock);
	gc_space_free(&space, *run);
	spin_unlock_irq(&lock);
	mark(*run, false);
	*run = runs[--run_count];
}

static void start_with(u32 blocks)
{
	space = (struct gc_space){ .lock = &lock };
	memset(taken, 0, sizeof(taken));
	run_count = taken_count = 0;
	assert_true(gc_space_init(&space, blocks));
}

TEST(allocator_never_gives_a_block_twice_and_never_loses_one)
{
	for (int round = 0; round < 40; round++) {
		start_with(GC_MIN_DATA_BLOCKS - 1 +
			   random_magnitude(MAX_BLOCKS - GC_MIN_DATA_BLOCKS));
		gc_space_classify(&space);
		for (int i = 0; i < 2000; i++) {
			if (run_count && random_below(100) < 45)
				free_one();
			else
				allocate(random_magnitude(GC_BOUNDARY_BLOCKS));
		}
		while (allocate(GC_BOUNDARY_BLOCKS))
			continue;
		assert_int_equal(taken_count, space.total);
		gc_space_destroy(&space);
	}
}

TEST(small_allocations_leave_room_for_large_ones)
{
	u32 fragments = 0, large = 0;

	start_with(8192);
	gc_space_classify(&space);
	for (int i = 0; i < 20000; i++) {
		u32 wanted = one_in(8) ? GC_REGION_BLOCKS : random_between(1, 4);

		while (space.free < space.total / 8)
			free_one();
		large += wanted == GC_REGION_BLOCKS;
		for (u32 left = wanted; left; fragments += wanted == GC_REGION_BLOCKS)
			left -= allocate(left);
	}
	assert_in_range(fragments, large, large + large / 10);
	gc_space_destroy(&space);
}

TEST(loading_finds_blocks_that_are_mapped_twice)
{
	start_with(200);
	assert_true(gc_space_occupy(&space, (struct gc_run){ 60, 10 }));
	assert_true(gc_space_occupy(&space, (struct gc_run){ 70, 64 }));
	assert_false(gc_space_occupy(&space, (struct gc_run){ 133, 2 }));
	gc_space_destroy(&space);
}

TEST(bitset_finds_the_next_member_at_any_depth)
{
	for (int round = 0; round < 200; round++) {
		u32 limit = random_magnitude(1u << 24), members[8], count = 0;
		u64 *memory = calloc(gc_bitset_words(limit), sizeof(u64));
		struct gc_bitset set;

		gc_bitset_init(&set, limit, memory);
		for (u32 at = random_below(limit); at < limit && count < ARRAY_SIZE(members);
		     at += random_magnitude(limit))
			gc_bitset_toggle(&set, members[count++] = at);
		for (u32 i = 0; i < count; i++) {
			assert_int_equal(gc_bitset_next(&set, 0), members[i]);
			assert_int_equal(gc_bitset_next(&set, members[i] + 1),
					 i + 1 < count ? members[i + 1] : GC_NO_MEMBER);
			gc_bitset_toggle(&set, members[i]);
		}
		assert_int_equal(gc_bitset_next(&set, 0), GC_NO_MEMBER);
		free(memory);
	}
}
