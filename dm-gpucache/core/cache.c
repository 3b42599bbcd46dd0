// SPDX-License-Identifier: GPL-2.0
/* Opening and closing: the memory that a cache has. */
#include "cache.h"

u64 gc_memory_needed(const struct gc_layout *layout)
{
	return sizeof(struct gc_cache) + gc_index_bytes(layout->extents) +
	       gc_space_bytes(layout->area[GC_AREA_DATA].blocks) + gc_limbo_bytes(layout) +
	       gc_journal_bytes(layout) + gc_policy_bytes(layout) + gc_pattern_bytes(layout) +
	       gc_writeback_bytes(layout) +
	       (u64)(GC_SCRATCH_BLOCKS + GC_HASHED_BLOCKS) * GC_BLOCK_SIZE;
}

static void init_state(struct gc_cache *cache)
{
	spin_lock_init(&cache->lock);
	gc_worker_init(&cache->worker, "work", 1, cache);
	gc_worker_init(&cache->fill_worker, "fill", gc_env_processors(), cache);
	gc_task_init(&cache->reclaimer, "reclaim", gc_reclaimer_run, cache);
	gc_task_init(&cache->committer.task, "commit", gc_committer_run, cache);
	gc_task_init(&cache->cleaner.task, "clean", gc_cleaner_run, cache);
	INIT_LIST_HEAD(&cache->room_waiters);
	INIT_LIST_HEAD(&cache->fill_waiters);
	INIT_LIST_HEAD(&cache->scratch_waiters);
	INIT_LIST_HEAD(&cache->cleaner.waiters);
	INIT_LIST_HEAD(&cache->cleaner.head_writes);
	gc_readers_init(&cache->readers);
	cache->data_start = cache->super.layout.area[GC_AREA_DATA].start;
	cache->settings = cache->super.settings;
	cache->read_only = cache->super.flags & GC_SUPER_READ_ONLY_ORIGIN;
	cache->committer.shows_back = cache->super.flags & GC_SUPER_MAY_BE_DIRTY;
	cache->scratch_count = GC_SCRATCH_BLOCKS;
}

static bool allocate(struct gc_cache *cache)
{
	const struct gc_layout *layout = &cache->super.layout;
	u64 sectors = max_t(u64, cache->super.origin_sectors, cache->disks->origin_sectors);

	return gc_index_init(&cache->index, layout->extents, sectors / GC_BLOCK_SECTORS) &&
	       gc_space_init(&cache->space, layout->area[GC_AREA_DATA].blocks) &&
	       gc_limbo_init(&cache->limbo, layout) && gc_journal_init(&cache->journal, layout) &&
	       gc_policy_init(&cache->policy, layout) && gc_pattern_init(&cache->pattern, layout) &&
	       gc_writeback_init(&cache->cleaner.batch, layout) &&
	       gc_blocks_alloc(cache->scratch, GC_SCRATCH_BLOCKS) &&
	       gc_blocks_alloc(cache->committer.blocks, GC_HASHED_BLOCKS);
}

void gc_close(struct gc_cache *cache)
{
	gc_task_destroy(&cache->cleaner.task);
	gc_task_destroy(&cache->committer.task);
	gc_task_destroy(&cache->reclaimer);
	gc_worker_destroy(&cache->fill_worker);
	gc_worker_destroy(&cache->worker);
	gc_last_commit_free(cache->log.last_commit);
	gc_blocks_free(cache->committer.blocks, GC_HASHED_BLOCKS);
	gc_blocks_free(cache->scratch, GC_SCRATCH_BLOCKS);
	gc_writeback_destroy(&cache->cleaner.batch);
	gc_env_free(cache->pattern.missed);
	gc_policy_destroy(&cache->policy);
	gc_journal_destroy(&cache->journal, &cache->super.layout);
	gc_env_free(cache->limbo.runs);
	gc_space_destroy(&cache->space);
	gc_index_destroy(&cache->index);
	gc_env_free(cache);
}

static enum gc_refusal load_metadata(struct gc_cache *cache, struct gc_report *report)
{
	cache->super = report->super;
	cache->super_copies = report->copies;
	init_state(cache);
	if (!allocate(cache))
		return GC_NO_MEMORY;
	gc_limits_update(cache);
	return gc_replay(cache, report);
}

enum gc_refusal gc_open(struct gc_disks *disks, u64 memory_limit, struct gc_report *report,
			struct gc_cache **cache)
{
	enum gc_refusal refusal;

	*cache = NULL;
	memset(report, 0, sizeof(*report));
	refusal = gc_super_read(disks, &report->super, &report->copies);
	if (refusal)
		return refusal;
	if (gc_sectors(report->super.layout.ssd_blocks) > disks->ssd_sectors)
		return GC_SSD_TOO_SMALL;
	if (gc_memory_needed(&report->super.layout) > memory_limit)
		return GC_NO_MEMORY;
	*cache = gc_env_alloc(sizeof(**cache));
	if (!*cache)
		return GC_NO_MEMORY;
	(*cache)->disks = disks;
	refusal = load_metadata(*cache, report);
	if (refusal) {
		gc_close(*cache);
		*cache = NULL;
	}
	return refusal;
}
