// SPDX-License-Identifier: GPL-2.0
/* Opening and closing: the memory that a cache has, and how its layers are connected. */
#include "control/cache.h"
#include "device/checksums.h"
#include "gpucache.h"
#include "meta/reclaim.h"
#include "writeback/cleaner.h"

u64 gc_memory_needed(const struct gc_layout *layout)
{
	return sizeof(struct gc_cache) + gc_index_bytes(layout) +
	       gc_space_bytes(layout->area[GC_AREA_DATA].blocks) + gc_pending_free_bytes(layout) +
	       gc_journal_bytes(layout) + gc_policy_bytes(layout) + gc_writeback_bytes(layout) +
	       (layout->checksums ? gc_checksums_bytes(layout) : 0) +
	       (u64)(GC_BOUNCE_BLOCKS + GC_HASHED_BLOCKS) * GC_BLOCK_SIZE;
}

static void init_devices(struct gc_cache *cache, const struct gc_super *super)
{
	cache->ssd.disks = cache->disks;
	cache->ssd.data_start = super->layout.area[GC_AREA_DATA].start;
	cache->ssd.trusted = !gc_setting(&super->settings, GC_SET_VERIFY_READS);
	cache->origin.lock = &cache->lock;
	cache->origin.disks = cache->disks;
	cache->origin.read_only = super->flags & GC_SUPER_READ_ONLY_ORIGIN;
}

static void init_tables(struct gc_cache *cache)
{
	cache->index.lock = &cache->lock;
	cache->space.lock = &cache->lock;
	cache->ranges.lock = &cache->lock;
	cache->pending.lock = &cache->lock;
	cache->pending.space = &cache->space;
	cache->pending.readers = &cache->readers;
	gc_readers_init(&cache->readers, &cache->meta.reclaimer.wake);
}

static void init_policy(struct gc_cache *cache)
{
	cache->policy.lock = &cache->lock;
	cache->policy.ghosts.lock = &cache->lock;
	cache->policy.samples.lock = &cache->lock;
	cache->policy.index = &cache->index;
	cache->policy.space = &cache->space;
	cache->policy.zones.lock = &cache->lock;
	cache->policy.order.lock = &cache->lock;
	cache->policy.swap.lock = &cache->lock;
	cache->policy.swap.settings = &cache->settings;
	cache->streams.lock = &cache->lock;
	cache->streams.settings = &cache->settings;
}

/* What each of the three layers with threads has beneath it. */
#define CONNECT(layer, cache)                                                                      \
	do {                                                                                       \
		(layer)->lock = &(cache)->lock;                                                    \
		(layer)->disks = (cache)->disks;                                                   \
		(layer)->settings = &(cache)->settings;                                            \
		(layer)->counters = (cache)->counters;                                             \
		(layer)->ssd = &(cache)->ssd;                                                      \
		(layer)->origin = &(cache)->origin;                                                \
		(layer)->index = &(cache)->index;                                                  \
	} while (0)

static void init_meta(struct gc_cache *cache, const struct gc_report *report)
{
	struct gc_meta *meta = &cache->meta;

	CONNECT(meta, cache);
	meta->space = &cache->space;
	meta->pending = &cache->pending;
	meta->policy = &cache->policy;
	meta->journal.lock = &cache->lock;
	meta->on_failure = &cache->cleaner.task.wake;
	meta->super = report->super;
	meta->super_copies = report->copies;
	meta->committer.shows_back = meta->super.flags & GC_SUPER_MAY_BE_DIRTY;
	INIT_LIST_HEAD(&meta->reserve.waiters);
	INIT_LIST_HEAD(&meta->tick_waiters);
	gc_task_init(&meta->committer.task, "commit", gc_committer_run, meta);
	gc_task_init(&meta->reclaimer, "reclaim", gc_reclaimer_run, meta);
}

static void init_cleaner(struct gc_cache *cache)
{
	struct gc_cleaner *cleaner = &cache->cleaner;

	CONNECT(cleaner, cache);
	cleaner->readers = &cache->readers;
	cleaner->ranges = &cache->ranges;
	cleaner->meta = &cache->meta;
	INIT_LIST_HEAD(&cleaner->waiters);
	INIT_LIST_HEAD(&cleaner->fingerprint_writes);
	gc_task_init(&cleaner->task, "clean", gc_cleaner_run, cleaner);
}

static void init_engine(struct gc_cache *cache, const struct gc_super *super)
{
	struct gc_engine *engine = &cache->engine;

	CONNECT(engine, cache);
	engine->readers = &cache->readers;
	engine->policy = &cache->policy;
	engine->space = &cache->space;
	engine->ranges = &cache->ranges;
	engine->streams = &cache->streams;
	engine->meta = &cache->meta;
	engine->cleaner = &cache->cleaner;
	engine->extent_blocks = super->layout.extent_blocks;
	engine->bounce_count = GC_BOUNCE_BLOCKS;
	for (u32 i = 0; i < GC_SWEEPS; i++)
		INIT_LIST_HEAD(&engine->sweeps[i].queue);
	INIT_LIST_HEAD(&engine->held);
	INIT_LIST_HEAD(&engine->fill_waiters);
	INIT_LIST_HEAD(&engine->bounce_waiters);
	INIT_LIST_HEAD(&engine->snapshot_waiters);
	gc_workqueue_init(&engine->wq, "work", 1);
	gc_workqueue_init(&engine->fill_wq, "fill", gc_env_processors());
	gc_workqueue_init(&engine->verify_wq, "verify", gc_env_processors());
}

static bool allocate(struct gc_cache *cache, u64 memory_limit)
{
	const struct gc_layout *layout = &cache->meta.super.layout;
	u64 sectors = max_t(u64, cache->meta.super.origin_sectors, cache->disks->origin_sectors);

	if (layout->checksums) {
		cache->ssd.checksums = gc_env_alloc(gc_checksums_bytes(layout));
		if (!cache->ssd.checksums)
			return false;
	}
	return gc_index_init(&cache->index, layout, sectors / GC_BLOCK_SECTORS,
			     memory_limit - gc_memory_needed(layout)) &&
	       gc_space_init(&cache->space, layout->area[GC_AREA_DATA].blocks) &&
	       gc_pending_free_init(&cache->pending, layout) &&
	       gc_journal_init(&cache->meta.journal, layout) &&
	       gc_policy_init(&cache->policy, layout) &&
	       gc_writeback_init(&cache->cleaner.batch, layout) &&
	       gc_blocks_alloc(cache->engine.bounce, GC_BOUNCE_BLOCKS) &&
	       gc_blocks_alloc(cache->meta.committer.blocks, GC_HASHED_BLOCKS);
}

void gc_close(struct gc_cache *cache)
{
	gc_task_destroy(&cache->cleaner.task);
	gc_task_destroy(&cache->meta.committer.task);
	gc_task_destroy(&cache->meta.reclaimer);
	gc_workqueue_destroy(&cache->engine.verify_wq);
	gc_workqueue_destroy(&cache->engine.fill_wq);
	gc_workqueue_destroy(&cache->engine.wq);
	gc_last_commit_free(cache->meta.log.last_commit);
	gc_blocks_free(cache->meta.committer.blocks, GC_HASHED_BLOCKS);
	gc_blocks_free(cache->engine.bounce, GC_BOUNCE_BLOCKS);
	gc_writeback_destroy(&cache->cleaner.batch);
	gc_policy_destroy(&cache->policy);
	gc_journal_destroy(&cache->meta.journal, &cache->meta.super.layout);
	gc_env_free(cache->pending.runs);
	gc_space_destroy(&cache->space);
	gc_index_destroy(&cache->index);
	gc_env_free(cache->ssd.checksums);
	gc_env_free(cache);
}

static enum gc_error load_metadata(struct gc_cache *cache, u64 memory_limit,
				   struct gc_report *report)
{
	spin_lock_init(&cache->lock);
	cache->memory_limit = memory_limit;
	cache->settings = report->super.settings;
	init_devices(cache, &report->super);
	init_tables(cache);
	cache->counted_since_ms = gc_env_now_ms();
	init_policy(cache);
	init_meta(cache, report);
	init_cleaner(cache);
	init_engine(cache, &report->super);
	if (!allocate(cache, memory_limit))
		return GC_NO_MEMORY;
	spin_lock_irq(&cache->lock);
	gc_limits_update(&cache->meta);
	spin_unlock_irq(&cache->lock);
	return gc_replay(&cache->meta, report);
}

enum gc_error gc_open(struct gc_disks *disks, u64 memory_limit, struct gc_report *report,
		      struct gc_cache **cache)
{
	enum gc_error err;

	*cache = NULL;
	memset(report, 0, sizeof(*report));
	err = gc_super_read(disks, &report->super, &report->copies);
	if (err)
		return err;
	if (gc_sectors(report->super.layout.ssd_blocks) > disks->ssd_sectors)
		return GC_SSD_TOO_SMALL;
	if (gc_memory_needed(&report->super.layout) > memory_limit)
		return GC_NO_MEMORY;
	*cache = gc_env_alloc(sizeof(**cache));
	if (!*cache)
		return GC_NO_MEMORY;
	(*cache)->disks = disks;
	err = load_metadata(*cache, memory_limit, report);
	if (err) {
		gc_close(*cache);
		*cache = NULL;
	}
	return err;
}
