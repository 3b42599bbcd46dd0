// SPDX-License-Identifier: GPL-2.0
/* The index and the map, and what the log keeps of them, against an array of blocks. */
#include "control/cache.h"
#include "meta/map.h"
#include "unit.h"

#define MODEL_BLOCKS (2 * GC_BOUNDARY_BLOCKS)

static struct block {
	bool mapped;
	u8 flags;
	u32 ssd;
} model[MODEL_BLOCKS];

typedef void change_fn(struct gc_cache *cache, u32 start, u32 blocks);

static void insert(struct gc_cache *cache, u32 start, u32 blocks)
{
	u8 flags = one_in(2) ? GC_DIRTY : 0, slots;
	struct gc_run run = gc_reserve_for_fill(&cache->meta, start, blocks, &slots);
	u32 used = cache->index.used;

	assert_int_not_equal(run.blocks, 0);
	cache->index.reserved -= slots;
	gc_map_insert(&cache->meta, start, run, flags, 0);
	assert_in_range(cache->index.used, 0, used + slots);
	for (u32 i = 0; i < run.blocks; i++) {
		model[start + i].mapped = true;
		model[start + i].flags = flags;
		model[start + i].ssd = run.start + i;
	}
}

static void drop(struct gc_cache *cache, u32 start, u32 blocks)
{
	enum gc_which which = one_in(2) ? GC_ONLY_CLEAN : GC_CLEAN_AND_DIRTY;

	gc_map_drop(&cache->meta, start, start + blocks, which);
	for (u32 block = start; block < start + blocks; block++)
		if (which == GC_CLEAN_AND_DIRTY || !(model[block].flags & GC_DIRTY))
			model[block].mapped = false;
}

static void fail_read(struct gc_cache *cache, u32 start, u32 blocks)
{
	struct gc_run run = { model[start].ssd, blocks };
	bool dirty = false;

	for (u32 block = start; block < start + blocks; block++) {
		if (!model[block].mapped || model[block].ssd != run.start + (block - start))
			continue;
		model[block].mapped = model[block].flags & GC_DIRTY;
		model[block].flags |= GC_LOST;
		dirty |= model[block].mapped;
	}
	assert_int_equal(gc_map_unreadable(&cache->meta, start, run, GC_LOST), dirty);
}

/* Returns how many looks that began before the change still find a block that it changed. */
static u32 change_under_lookups(struct gc_cache *cache, change_fn *change, u32 start, u32 blocks)
{
	static struct block before[MODEL_BLOCKS];
	struct gc_lookup lookups[MODEL_BLOCKS / GC_REGION_BLOCKS];
	u32 stale = 0;

	memcpy(before, model, sizeof(model));
	for (u32 region = 0; region < ARRAY_SIZE(lookups); region++)
		gc_lookup_begin(&cache->index, &lookups[region], region * GC_REGION_BLOCKS);
	change(cache, start, blocks);
	for (u32 block = 0; block < MODEL_BLOCKS; block++) {
		struct gc_lookup lookup = lookups[block / GC_REGION_BLOCKS];

		if (model[block].mapped != before[block].mapped ||
		    (model[block].mapped && (model[block].ssd != before[block].ssd ||
					     model[block].flags != before[block].flags)))
			stale += gc_lookup_advance(&cache->index, &lookup, block);
	}
	return stale;
}

static void change_something(struct gc_cache *cache)
{
	static change_fn *const changes[] = { insert, insert, insert, drop, fail_read };
	u32 start = random_below(MODEL_BLOCKS), stale;
	u32 blocks =
		one_in(2) ? 1 : random_magnitude(GC_BOUNDARY_BLOCKS - start % GC_BOUNDARY_BLOCKS);

	spin_lock_irq(&cache->lock);
	assert_ok(gc_block_for_space(&cache->meta, blocks));
	stale = change_under_lookups(cache, changes[random_below(ARRAY_SIZE(changes))], start,
				     blocks);
	spin_unlock_irq(&cache->lock);
	assert_int_equal(stale, 0);
}

static void compare(const struct gc_cache *cache)
{
	struct gc_totals sum = { 0 };

	for (u32 block = 0; block < MODEL_BLOCKS; block++) {
		const struct gc_extent *extent = gc_index_first(&cache->index, block, block + 1);

		assert_int_equal(!!extent, model[block].mapped);
		if (!extent)
			continue;
		assert_int_equal(extent->ssd + (block - extent->origin), model[block].ssd);
		assert_int_equal(extent->flags, model[block].flags);
		assert_true(gc_extent_end(extent) <= gc_region_end(extent->origin));
		sum.used++;
		sum.dirty += !!(extent->flags & GC_DIRTY);
		sum.lost += !!(extent->flags & GC_LOST);
		sum.evictable += !extent->flags;
		sum.dirty_extents += extent->flags && extent->origin == block;
	}
	assert_memory_equal(&sum, &cache->index.totals, sizeof(sum));
	assert_int_equal(cache->space.free + cache->pending.blocks + sum.used, cache->space.total);
}

TEST(map_agrees_with_a_naive_model_also_after_a_crash)
{
	memset(model, 0, sizeof(model));
	fixture_init(65536, 4096, ORIGIN_BLOCKS, GC_MODE_BACK);
	fixture.super.settings.value[GC_SET_IDLE_DELAY_SECONDS] = 0;
	fixture.super.layout.checksums = false; /* it maps blocks that nobody has written */
	create_cache();
	for (int i = 0; i < 5000; i++) {
		change_something(fixture.cache);
		if (one_in(100))
			assert_ok(fixture_message("commit"));
		if (one_in(200) && !fixture_message("commit"))
			crash_and_load();
		spin_lock_irq(&fixture.cache->lock);
		compare(fixture.cache);
		spin_unlock_irq(&fixture.cache->lock);
	}
}

TEST(hit_on_a_changing_chain_is_served_at_once_and_not_by_the_origin)
{
	u8 data[GC_BLOCK_SIZE], expected[GC_SECTOR_SIZE];
	seqcount_t *seqcount;

	create_default_cache(GC_MODE_BACK);
	write_durably(SPOT, 8, 1);
	seqcount = gc_seqcount_of(&fixture.cache->index, SPOT_BLOCK);
	raw_write_seqcount_begin(seqcount);
	fixture_submit(GC_READ, SPOT, 8, data, false);
	assert_int_equal(fixture.pending, 0);
	raw_write_seqcount_end(seqcount);
	assert_ok(fixture_wait());
	pattern_fill(expected, SPOT, 1);
	assert_memory_equal(data, expected, sizeof(expected));
	assert_int_equal(fixture_stat(GC_READ_HITS), 1);
}

TEST(sequential_writes_merge_into_one_extent_for_each_region)
{
	create_cache();
	for (u32 block = 0; block < 2 * GC_REGION_BLOCKS; block++)
		assert_ok(fixture_write(SPOT + BLOCKS(block), 8, 1));
	assert_int_equal(fixture_stat(GC_USED_EXTENTS), 2);
}

TEST(regions_that_collide_without_the_key_make_no_long_chain)
{
	const u32 count = 1024;
	struct gc_index index = { 0 };
	struct gc_layout layout;
	u32 longest = 0;

	gc_layout_exact(count, count, 1, &layout);
	assert_true(gc_index_init(&index, &layout, 0, 0));
	for (u64 region = 0; index.high_water < count; region++)
		if (!(gc_hash(region) >> index.bucket_shift))
			index.slots[++index.high_water] =
				(struct gc_extent){ .origin = region * GC_REGION_BLOCKS,
						    .blocks = 1 };
	assert_true(gc_index_build(&index));
	for (u32 bucket = 0; bucket < count; bucket++) {
		u32 length = 0;

		for (u32 slot = index.buckets[bucket]; slot; slot = index.slots[slot].next)
			longest = max_t(u32, longest, ++length);
	}
	gc_index_destroy(&index);
	assert_in_range(longest, 1, 16);
}
