// SPDX-License-Identifier: GPL-2.0
/* A caller that breaks its word stops the commits. The sanitizers see that it harms no memory. */
#include "control/cache.h"
#include "meta/map.h"
#include "unit.h"

static u32 warnings;

static void count_warning(void)
{
	warnings++;
}

/* Commits one write, and then has @misbehave called under the lock until that is noticed. */
static void assert_contained(void (*misbehave)(struct gc_cache *cache, u32 round))
{
	struct gc_cache *cache;

	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	cache = fixture.cache;
	warnings = 0;
	gc_runtime_hooks.warn = count_warning;
	spin_lock_irq(&cache->lock);
	for (u32 round = 0; round < 100000 && !warnings; round++)
		misbehave(cache, round);
	spin_unlock_irq(&cache->lock);
	assert_int_equal(warnings, 1);
	assert_contains(fixture.warning, "a bug has stopped commits");
	assert_int_equal(fixture_status().state, GC_STATE_SSD_FAILED);
	assert_int_equal(fixture_write(SPOT, 8, 2), -EIO);
	assert_ok(fixture_read(SPOT, 8, 1));
	fixture_unload();
	assert_ok(fixture_load());
	assert_blocks(GC_USED_BYTES, 1);
	assert_ok(fixture_read(SPOT, 8, 1));
}

static void change_without_room(struct gc_cache *cache, u32 round __maybe_unused)
{
	struct gc_extent *extent = gc_index_first(&cache->index, SPOT_BLOCK, SPOT_BLOCK + 1);

	gc_map_set_flags(&cache->meta, extent, extent->flags ^ GC_PINNED);
}

static void map_without_slots(struct gc_cache *cache, u32 round)
{
	gc_map_insert(&cache->meta, (u64)round * GC_REGION_BLOCKS + 2 * SPOT_BLOCK,
		      gc_space_alloc(&cache->space, 1), 0, 0);
}

static void free_without_room(struct gc_cache *cache, u32 round __maybe_unused)
{
	u64 block = 2 * SPOT_BLOCK;

	while (gc_pending_free_space(&cache->pending))
		gc_pending_free_add(&cache->pending, (struct gc_run){ 0, 0 });
	gc_map_insert(&cache->meta, block, gc_space_alloc(&cache->space, 1), 0, 0);
	gc_map_drop(&cache->meta, block, block + 1, GC_ONLY_CLEAN);
}

TEST(overflow_of_the_journal_is_contained)
{
	assert_contained(change_without_room);
}

TEST(overflow_of_the_index_is_contained)
{
	assert_contained(map_without_slots);
}

TEST(overflow_of_the_blocks_to_be_freed_is_contained)
{
	assert_contained(free_without_room);
}

/* With more slots reserved than are free, the count of those available wraps round. */
static void split_without_slots(struct gc_cache *cache, u32 round __maybe_unused)
{
	u64 block = 2 * SPOT_BLOCK;

	gc_map_insert(&cache->meta, block, gc_space_alloc(&cache->space, 8), 0, 0);
	for (u64 at = 3 * SPOT_BLOCK; gc_index_available(&cache->index) > 1; at += 2)
		gc_map_insert(&cache->meta, at, gc_space_alloc(&cache->space, 1), 0, 0);
	gc_map_drop(&cache->meta, block + 1, block + 2, GC_ONLY_CLEAN);
	cache->index.reserved++;
	gc_map_drop(&cache->meta, block + 4, block + 5, GC_ONLY_CLEAN);
	cache->index.reserved--;
}

TEST(split_without_a_slot_is_contained)
{
	assert_contained(split_without_slots);
}

TEST(double_free_is_contained)
{
	struct gc_space *space;
	struct gc_run run;
	u32 taken = 0;

	create_default_cache(GC_MODE_BACK);
	space = &fixture.cache->space;
	warnings = 0;
	gc_runtime_hooks.warn = count_warning;
	assert_ok(fixture_write(SPOT, 8, 1));
	spin_lock_irq(&fixture.cache->lock);
	run = gc_space_alloc(space, 8);
	gc_space_free(space, run);
	gc_space_free(space, run);
	while ((run = gc_space_alloc(space, 1)).blocks)
		taken++;
	spin_unlock_irq(&fixture.cache->lock);
	assert_int_equal(taken, DATA_BLOCKS - 1);
	assert_int_equal(fixture_flush(), -EIO);
	assert_int_equal(warnings, 1);
}

static bool stop_once_the_batch_is_closed(void)
{
	struct gc_cache *cache = fixture.cache;

	if (!cache->meta.journal.closed)
		return false;
	gc_runtime_hooks.preempt = NULL;
	spin_lock_irq(&cache->lock);
	gc_stop_on_bug(&cache->meta);
	spin_unlock_irq(&cache->lock);
	return false;
}

TEST(flush_fails_if_a_bug_stops_its_commit)
{
	create_default_cache(GC_MODE_BACK);
	assert_ok(fixture_write(SPOT, 8, 1));
	gc_runtime_hooks.preempt = stop_once_the_batch_is_closed;
	assert_int_equal(fixture_flush(), -EIO);
}
