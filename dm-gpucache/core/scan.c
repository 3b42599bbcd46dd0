// SPDX-License-Identifier: GPL-2.0
#include "scan.h"
#include "cache.h"

#define SLOTS_PER_LOCK 128u

int gc_scan(struct gc_cache *cache, u32 *cursor, bool changes, gc_visit_fn *visit, void *arg)
{
	bool more = true;
	int error = 0;

	spin_lock_irq(&cache->lock);
	while (more && *cursor < cache->index.high_water) {
		struct gc_extent *extent = &cache->index.slots[*cursor + 1];

		error = changes ? gc_block_for_room(cache, 1) : 0;
		if (error)
			break;
		more = !extent->blocks || visit(cache, extent, arg);
		if (++*cursor % SLOTS_PER_LOCK == 0) {
			spin_unlock_irq(&cache->lock);
			gc_env_yield();
			spin_lock_irq(&cache->lock);
		}
	}
	spin_unlock_irq(&cache->lock);
	return error;
}

static bool drop_unless(struct gc_cache *cache, struct gc_extent *extent, void *kept_flags)
{
	if (!(extent->flags & *(u8 *)kept_flags))
		gc_map_remove(cache, extent);
	return true;
}

int gc_drop_clean(struct gc_cache *cache, bool pinned_too)
{
	u8 kept = GC_DIRTY | (pinned_too ? 0 : GC_PINNED);
	u32 cursor = 0;

	return gc_scan(cache, &cursor, true, drop_unless, &kept);
}

static bool drop_beyond(struct gc_cache *cache, struct gc_extent *extent, void *blocks)
{
	if (gc_extent_end(extent) > *(u64 *)blocks && !(extent->flags & GC_DIRTY))
		gc_map_remove(cache, extent);
	return true;
}

int gc_drop_clean_beyond(struct gc_cache *cache, u64 blocks)
{
	u32 cursor = 0;

	return gc_scan(cache, &cursor, true, drop_beyond, &blocks);
}

struct clearing {
	u8 flag, unless;
};

static bool clear_flag(struct gc_cache *cache, struct gc_extent *extent, void *arg)
{
	const struct clearing *clearing = arg;

	if ((extent->flags & clearing->flag) && !(extent->flags & clearing->unless))
		gc_map_set_flags(cache, extent, extent->flags & ~clearing->flag);
	return true;
}

int gc_clear_flag(struct gc_cache *cache, u8 flag, u8 unless)
{
	struct clearing clearing = { flag, unless };
	u32 cursor = 0;

	return gc_scan(cache, &cursor, true, clear_flag, &clearing);
}

static bool take_mapping(struct gc_cache *cache, struct gc_extent *extent, void *arg)
{
	*(struct gc_mapping *)arg = (struct gc_mapping){
		.origin_block = extent->origin,
		.ssd_block = cache->data_start + extent->ssd,
		.blocks = extent->blocks,
		.flags = extent->flags & GC_STORED_FLAGS,
	};
	return false;
}

bool gc_next_mapping(struct gc_cache *cache, u32 *cursor, struct gc_mapping *mapping)
{
	mapping->blocks = 0;
	gc_scan(cache, cursor, false, take_mapping, mapping);
	return mapping->blocks;
}

static bool find_end(struct gc_cache *cache __maybe_unused, struct gc_extent *extent, void *arg)
{
	u64 *end = arg;

	*end = max_t(u64, *end, gc_extent_end(extent));
	return true;
}

bool gc_fits(struct gc_cache *cache, u64 origin_sectors)
{
	u32 cursor = 0;
	u64 end = 0;

	if (origin_sectors > GC_MAX_ORIGIN_SECTORS)
		return false;
	/* All that a running cache has mapped lies within its volume. */
	if (cache->recovered && origin_sectors / GC_BLOCK_SECTORS >= cache->whole_blocks)
		return true;
	gc_scan(cache, &cursor, false, find_end, &end);
	return gc_sectors(end) <= origin_sectors;
}
