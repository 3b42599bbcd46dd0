// SPDX-License-Identifier: GPL-2.0
/* The calls of gpucache.h that one of the layers answers. */
#include "control/cache.h"
#include "device/checksums.h"
#include "gpucache.h"
#include "meta/scan.h"
#include "request/submit.h"
#include "writeback/cleaner.h"

enum gc_map_result gc_submit(struct gc_cache *cache, struct gc_request *request)
{
	return gc_engine_submit(&cache->engine, request);
}

bool gc_remap_done(struct gc_cache *cache, struct gc_request *request, int error)
{
	return gc_engine_remap_done(&cache->engine, request, error);
}

bool gc_pause_writeback(struct gc_cache *cache, bool paused)
{
	return gc_cleaner_pause(&cache->cleaner, paused);
}

bool gc_await_writeback(struct gc_cache *cache, u64 deadline_ms)
{
	return gc_cleaner_await(&cache->cleaner, deadline_ms);
}

bool gc_origin_sector_matches(const struct gc_cache *cache, u32 sector, const void *content)
{
	return gc_fingerprint_knows(&cache->meta, sector, content);
}

static bool take_mapping(struct gc_meta *meta, struct gc_extent *extent, void *arg)
{
	lockdep_assert_held(meta->lock);
	*(struct gc_mapping *)arg = (struct gc_mapping){
		.origin_block = extent->origin,
		.ssd_block = meta->ssd->data_start + extent->ssd,
		.blocks = extent->blocks,
		.flags = extent->flags & GC_STORED_FLAGS,
	};
	return false;
}

bool gc_next_mapping(struct gc_cache *cache, u32 *cursor, struct gc_mapping *mapping)
{
	mapping->blocks = 0;
	gc_scan(&cache->meta, cursor, false, take_mapping, mapping);
	return mapping->blocks;
}

bool gc_block_is_intact(const struct gc_cache *cache, u64 ssd_block, const void *data)
{
	u32 block = ssd_block - cache->ssd.data_start;

	return gc_stored_checksum(&cache->ssd, block) == GC_CHECKSUM_MISSING ||
	       gc_checksum_fits(&cache->ssd, block, data);
}

static bool find_end(struct gc_meta *meta, struct gc_extent *extent, void *arg)
{
	u64 *end = arg;

	lockdep_assert_held(meta->lock);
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
	if (cache->recovered && origin_sectors / GC_BLOCK_SECTORS >= cache->origin.whole_blocks)
		return true;
	gc_scan(&cache->meta, &cursor, false, find_end, &end);
	return gc_sectors(end) <= origin_sectors;
}
