// SPDX-License-Identifier: GPL-2.0
/* Large discards: their work goes with what is cached, and they miss none of it. */
#include "unit.h"

#define GIB_SECTORS (1u << 21)
#define TIB_BLOCKS (1ull << 28)

static u32 lock_holds;

static bool count_hold(void)
{
	lock_holds++;
	return false;
}

/* Returns how often a lock was held for it. */
static u32 discard_gib(u64 number)
{
	lock_holds = 0;
	gc_runtime_hooks.preempt = count_hold;
	fixture_submit(GC_DISCARD, number * GIB_SECTORS, GIB_SECTORS, NULL, false);
	assert_ok(fixture_wait());
	gc_runtime_hooks.preempt = NULL;
	return lock_holds;
}

TEST(discard_does_no_work_where_nothing_is_cached_any_more)
{
	fixture_init(DATA_BLOCKS, EXTENTS, 50 * TIB_BLOCKS, GC_MODE_BACK);
	create_cache();
	for (u64 gib = 100; gib < 110; gib++)
		write_durably(gib * GIB_SECTORS + 8, 8, 1);
	crash_and_load();
	for (u64 gib = 100; gib < 110; gib++)
		discard_gib(gib);
	assert_blocks(GC_USED_BYTES, 0);
	assert_ok(fixture_message("commit"));
	gc_runtime_run_for(10);
	for (u64 gib = 90; gib < 120; gib++)
		assert_in_range(discard_gib(gib), 1, 16);
}

TEST(discard_finds_every_extent_also_in_a_volume_that_has_grown)
{
	const u64 gibs = 8;
	u64 first = BLOCKS(ORIGIN_BLOCKS) - 8;

	create_default_cache(GC_MODE_BACK);
	write_durably(first, 8, 1);
	fixture_stop();
	fixture.backend.disks.origin_sectors = gibs * GIB_SECTORS;
	assert_ok(fixture_start(false));
	for (u32 i = 0; i < 40; i++)
		write_durably(GIB_SECTORS + BLOCKS(random_below((gibs - 2) * GIB_SECTORS / 8)), 8,
			      1);
	for (u64 gib = 1; gib < gibs; gib++)
		discard_gib(gib);
	assert_blocks(GC_USED_BYTES, 1);
	assert_ok(fixture_read(first, 8, 1));
}
