// SPDX-License-Identifier: GPL-2.0
#include "index/index.h"

#define BUILD_LOOKAHEAD 16u
#define BUILD_YIELD_SLOTS 65536u
#define SKIP_STEPS 256u

static u32 bucket_bits(u32 count)
{
	return ilog2(max_t(u32, count, 2));
}

static size_t slot_bytes(u32 count)
{
	return ((size_t)count + 1) * sizeof(struct gc_extent);
}

static size_t group_bytes(u32 count)
{
	return (count / GC_SLOT_GROUP / 64 + 1) * sizeof(u64);
}

static u32 pages_for(u32 base, u32 count)
{
	return DIV_ROUND_UP((u64)count - base, GC_PAGE_SLOTS);
}

static size_t page_table_bytes(const struct gc_layout *layout)
{
	return (pages_for(gc_base_extents(layout), layout->extents) + 1ull) * sizeof(void *);
}

u64 gc_index_bytes(const struct gc_layout *layout)
{
	u32 count = gc_base_extents(layout);

	return slot_bytes(count) + (sizeof(u32) << bucket_bits(count)) + page_table_bytes(layout) +
	       group_bytes(layout->extents) + gc_occupancy_bytes(count);
}

/* It leaves half, and in userspace a block takes twice its size. */
u32 gc_index_limit(const struct gc_layout *layout, u64 spare_bytes)
{
	return min_t(u64, layout->extents,
		     gc_base_extents(layout) + spare_bytes / 2 / GC_BLOCK_SIZE * GC_PAGE_SLOTS);
}

bool gc_index_init(struct gc_index *index, const struct gc_layout *layout, u64 volume_blocks,
		   u64 spare_bytes)
{
	u32 count = gc_base_extents(layout);

	index->base = count;
	index->count = count;
	index->limit = gc_index_limit(layout, spare_bytes);
	index->hash_key = gc_env_random() | 1;
	index->bucket_bits = bucket_bits(count);
	index->bucket_shift = 64 - index->bucket_bits;
	index->slots = gc_env_alloc(slot_bytes(count));
	index->buckets = gc_env_alloc(sizeof(u32) << bucket_bits(count));
	index->dirty_groups = gc_env_alloc(group_bytes(layout->extents));
	index->pages = gc_env_alloc(page_table_bytes(layout));
	for (u32 i = 0; i < GC_SEQCOUNTS; i++)
		seqcount_init(&index->seqcounts[i]);
	return index->slots && index->buckets && index->dirty_groups && index->pages &&
	       gc_occupancy_init(&index->occupancy, count, volume_blocks);
}

bool gc_index_grow(struct gc_index *index) __must_hold(index->lock)
{
	struct gc_slot_page *page;

	lockdep_assert_held(index->lock);
	spin_unlock_irq(index->lock);
	gc_env_yield();
	page = gc_env_block_alloc();
	if (page)
		memset(page, 0, sizeof(*page));
	spin_lock_irq(index->lock);
	if (!page)
		return false;
	page->first = index->count + 1;
	/* Hits look without the lock. */
	smp_store_release(&index->pages[pages_for(index->base, index->count)], page);
	WRITE_ONCE(index->count, min_t(u32, index->count + GC_PAGE_SLOTS, index->limit));
	return true;
}

u64 gc_index_grown_bytes(const struct gc_index *index)
{
	return (u64)pages_for(index->base, index->count) * GC_BLOCK_SIZE;
}

void gc_index_destroy(struct gc_index *index)
{
	for (u32 i = 0; i < pages_for(index->base, index->count); i++) {
		gc_env_block_free(index->pages[i]);
		gc_env_yield();
	}
	gc_env_free(index->pages);
	gc_env_free(index->slots);
	gc_env_free(index->buckets);
	gc_env_free(index->dirty_groups);
	gc_env_free(index->occupancy.extents);
}

u64 gc_index_skip_unmapped(const struct gc_index *index, u64 start, u64 end)
{
	lockdep_assert_held(index->lock);
	for (u32 step = 0; step < SKIP_STEPS && start < end; step++) {
		if (!*gc_cell_of(&index->occupancy, start))
			start = gc_cell_end(&index->occupancy, start);
		else if (!gc_index_first(index, start, gc_region_end(start)))
			start = gc_region_end(start);
		else
			break;
	}
	return min_t(u64, start, end);
}

struct gc_extent *gc_index_take_slot(struct gc_index *index, u64 block)
{
	struct gc_extent *extent;

	lockdep_assert_held(index->lock);
	++*gc_cell_of(&index->occupancy, block);
	index->used++;
	if (!index->free_list)
		return gc_slot(index, ++index->high_water);
	extent = gc_slot(index, index->free_list);
	index->free_list = extent->next;
	return extent;
}

static void push_free(struct gc_index *index, struct gc_extent *extent)
{
	gc_extent_store(extent, (struct gc_extent){ .next = index->free_list });
	index->free_list = gc_slot_of(index, extent);
}

void gc_index_free_slot(struct gc_index *index, struct gc_extent *extent)
{
	lockdep_assert_held(index->lock);
	--*gc_cell_of(&index->occupancy, extent->origin);
	push_free(index, extent);
	index->used--;
}

static bool link_extent(struct gc_index *index, u32 slot)
{
	struct gc_extent *extent = gc_slot(index, slot);
	u32 *link = gc_index_seek(index, extent->origin);

	if (gc_index_before(index, *link, gc_extent_end(extent)))
		return false;
	extent->next = *link;
	*link = slot;
	++*gc_cell_of(&index->occupancy, extent->origin);
	index->used++;
	return true;
}

static u32 *bucket_of_slot(const struct gc_index *index, u32 slot)
{
	return gc_chain_of(index, gc_slot(index, slot)->origin);
}

/* Every step of a chain is a cache miss, so the first ones are taken well ahead. */
static void look_ahead(const struct gc_index *index, u32 slot)
{
	if (slot <= 3 * BUILD_LOOKAHEAD)
		return;
	prefetch(bucket_of_slot(index, slot - 3 * BUILD_LOOKAHEAD));
	prefetch(gc_cell_of(&index->occupancy, gc_slot(index, slot - 3 * BUILD_LOOKAHEAD)->origin));
	prefetch(gc_slot(index, *bucket_of_slot(index, slot - 2 * BUILD_LOOKAHEAD)));
	prefetch(gc_slot(index,
			 gc_slot(index, *bucket_of_slot(index, slot - BUILD_LOOKAHEAD))->next));
}

bool gc_index_build(struct gc_index *index)
{
	for (u32 slot = index->high_water; slot; slot--) {
		look_ahead(index, slot);
		if (!gc_slot(index, slot)->blocks)
			push_free(index, gc_slot(index, slot));
		else if (!link_extent(index, slot))
			return false;
		if (slot % BUILD_YIELD_SLOTS == 0)
			gc_env_yield();
	}
	return true;
}

bool gc_has_dirty(const struct gc_index *index, u64 start, u64 end)
{
	const struct gc_extent *extent;

	lockdep_assert_held(index->lock);
	gc_for_each_extent(extent, index, start, end)
		if (extent->flags & GC_DIRTY)
			return true;
	return false;
}

void gc_totals_add(struct gc_totals *totals, const struct gc_extent *extent, int sign)
{
	int blocks = sign * extent->blocks;

	totals->used += blocks;
	if (extent->flags & GC_DIRTY) {
		totals->dirty += blocks;
		totals->dirty_extents += sign;
	} else if (!(extent->flags & GC_PINNED)) {
		totals->evictable += blocks;
	}
	if (extent->flags & GC_LOST)
		totals->lost += blocks;
	if (extent->flags & GC_PINNED) {
		totals->pinned += blocks;
		totals->pinned_extents += sign;
	}
}
