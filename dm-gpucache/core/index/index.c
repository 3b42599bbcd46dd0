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

u64 gc_index_bytes(u32 count)
{
	return slot_bytes(count) + (sizeof(u32) << bucket_bits(count)) + group_bytes(count) +
	       gc_occupancy_bytes(count);
}

bool gc_index_init(struct gc_index *index, u32 count, u64 volume_blocks)
{
	index->count = count;
	index->hash_key = gc_env_random() | 1;
	index->bucket_bits = bucket_bits(count);
	index->bucket_shift = 64 - index->bucket_bits;
	index->slots = gc_env_alloc(slot_bytes(count));
	index->buckets = gc_env_alloc(sizeof(u32) << bucket_bits(count));
	index->dirty_groups = gc_env_alloc(group_bytes(count));
	for (u32 i = 0; i < GC_SEQCOUNTS; i++)
		seqcount_init(&index->seqcounts[i]);
	return index->slots && index->buckets && index->dirty_groups &&
	       gc_occupancy_init(&index->occupancy, count, volume_blocks);
}

void gc_index_destroy(struct gc_index *index)
{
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
		return &index->slots[++index->high_water];
	extent = &index->slots[index->free_list];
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
	struct gc_extent *extent = &index->slots[slot];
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
	return gc_chain_of(index, index->slots[slot].origin);
}

/* Every step of a chain is a cache miss, so the first ones are taken well ahead. */
static void look_ahead(const struct gc_index *index, u32 slot)
{
	const struct gc_extent *slots = index->slots;

	if (slot <= 3 * BUILD_LOOKAHEAD)
		return;
	prefetch(bucket_of_slot(index, slot - 3 * BUILD_LOOKAHEAD));
	prefetch(gc_cell_of(&index->occupancy, slots[slot - 3 * BUILD_LOOKAHEAD].origin));
	prefetch(&slots[*bucket_of_slot(index, slot - 2 * BUILD_LOOKAHEAD)]);
	prefetch(&slots[slots[*bucket_of_slot(index, slot - BUILD_LOOKAHEAD)].next]);
}

bool gc_index_build(struct gc_index *index)
{
	for (u32 slot = index->high_water; slot; slot--) {
		look_ahead(index, slot);
		if (!index->slots[slot].blocks)
			push_free(index, &index->slots[slot]);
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
