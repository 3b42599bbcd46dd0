// SPDX-License-Identifier: GPL-2.0
/* No fsync waits behind fills, evictions or a checkpoint of the whole index. */
#include "control/cache.h"
#include "meta/map.h"
#include "unit.h"

/* As many fills of this size as can have blocks and slots, all of them still in flight. */
static void assert_write_fits_beside_fills(u32 blocks)
{
	struct gc_meta *meta;
	u8 slots;

	create_default_cache(GC_MODE_BACK);
	meta = &fixture.cache->meta;
	spin_lock_irq(meta->lock);
	while (gc_reserve_for_fill(meta, 2 * SPOT_BLOCK, blocks, &slots).blocks)
		;
	spin_unlock_irq(meta->lock);
	write_durably(SPOT, 8, 1);
	assert_blocks(GC_WRITE_HIT_BYTES, 1);
}

TEST(fills_leave_blocks_to_writes)
{
	assert_write_fits_beside_fills(GC_REGION_BLOCKS);
}

TEST(fills_leave_slots_to_writes)
{
	assert_write_fits_beside_fills(1);
}

TEST(evictions_leave_records_to_writes)
{
	struct gc_extent *extent;
	struct gc_meta *meta;
	bool fits;

	create_default_cache(GC_MODE_BACK);
	cache_clean(SPOT, 64);
	meta = &fixture.cache->meta;
	spin_lock_irq(meta->lock);
	while (gc_space_alloc(meta->space, GC_REGION_BLOCKS).blocks)
		;
	extent = gc_index_first(meta->index, SPOT_BLOCK, SPOT_BLOCK + 1);
	while (gc_must_evict(meta))
		gc_journal_extent(meta, extent);
	fits = gc_journal_has_space(meta, GC_LARGE_WRITE_BLOCKS);
	spin_unlock_irq(meta->lock);
	assert_true(fits);
}

TEST(checkpoint_of_an_emptied_index_is_spread_over_commits)
{
	const u32 extents = 1u << 17;
	const struct gc_log *log;
	u32 commits = 0;

	fixture_init(extents, extents, 4 * extents, GC_MODE_BACK);
	fixture.without_data = true;
	create_default_cache(GC_MODE_BACK);
	for (u32 i = 0; i < extents / 2; i++) {
		fixture_submit(GC_WRITE, SPOT + BLOCKS(2 * i), 8, NULL, false);
		assert_ok(fixture_wait());
	}
	fixture_submit(GC_DISCARD, SPOT, BLOCKS(extents), NULL, false);
	assert_ok(fixture_wait());
	log = &fixture.cache->meta.log;
	while (log->checkpoint_start)
		write_durably(SPOT, 8, 1);
	for (u64 tail = fixture.cache->meta.super.log_tail;
	     tail == fixture.cache->meta.super.log_tail; commits += !!log->checkpoint_start)
		write_durably(SPOT, 8, 1);
	assert_in_range(commits, 4, extents / GC_PAGE_RECORDS);
}
