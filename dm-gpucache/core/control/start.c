// SPDX-License-Identifier: GPL-2.0
/* Starting and stopping: what must be durable before the first request, and after the last. */
#include "control/cache.h"
#include "gpucache.h"
#include "meta/scan.h"
#include "request/held.h"

static u32 area_sectors(const struct gc_cache *cache)
{
	return min_t(u64, cache->disks->origin_sectors, GC_FINGERPRINT_SECTORS);
}

/* The cleaner is not running, so its memory is free. */
static void **area_memory(struct gc_cache *cache)
{
	return cache->cleaner.batch.reserve;
}

enum gc_error gc_check_origin(struct gc_cache *cache)
{
	struct gc_io read = gc_block_io(GC_ORIGIN, GC_READ, 0, 0, area_memory(cache));

	read.sectors = area_sectors(cache);
	if (cache->disks->origin_sector_size > GC_BLOCK_SIZE)
		return GC_BAD_SECTOR_SIZE;
	if (!read.sectors || gc_io_sync(cache->disks, read))
		return GC_ORIGIN_UNREADABLE;
	if (!gc_fingerprint_matches(&cache->meta, area_memory(cache), read.sectors))
		return GC_ORIGIN_CHANGED;
	return GC_OK;
}

enum gc_error gc_repair(struct gc_cache *cache)
{
	enum gc_error err = gc_repair_log(&cache->meta);

	if (err || !cache->meta.super_copies.damaged)
		return err;
	if (gc_super_write(cache->disks, &cache->meta.super, cache->meta.super_copies.newest,
			   cache->meta.committer.blocks[0]))
		return GC_SSD_UNWRITABLE;
	cache->meta.super_copies.damaged = 0;
	return GC_OK;
}

/* From now on, pages that a torn commit left beyond the head no longer count. */
static int begin_epoch(struct gc_cache *cache)
{
	bool may_be_dirty = gc_setting(&cache->settings, GC_SET_MODE) == GC_MODE_BACK ||
			    cache->index.totals.dirty ||
			    (cache->recovered && cache->meta.committer.shows_back);
	struct gc_super *super = &cache->meta.super;
	int error = 0;

	super->epoch++;
	super->log_epoch_start = cache->meta.log.head;
	super->origin_sectors = cache->disks->origin_sectors;
	super->flags &= ~(GC_SUPER_STOPPED | GC_SUPER_MAY_BE_DIRTY);
	super->flags |= may_be_dirty ? GC_SUPER_MAY_BE_DIRTY : 0;
	if (!cache->recovered && gc_checkpoint_is_complete(&cache->meta) &&
	    cache->meta.log.verified == cache->meta.log.head)
		error = gc_checkpoint_end(&cache->meta);
	if (!error)
		error = gc_save_super(&cache->meta);
	cache->meta.committer.shows_back = may_be_dirty;
	cache->meta.dirty_announced = may_be_dirty && (!cache->meta.journal.closed ||
						       cache->meta.committer.commit.may_be_dirty);
	return error;
}

static void stop_threads(struct gc_cache *cache)
{
	gc_task_stop(&cache->cleaner.task);
	gc_task_stop(&cache->meta.reclaimer);
	gc_task_stop(&cache->meta.committer.task);
	gc_workqueue_stop(&cache->engine.verify_wq);
	gc_workqueue_stop(&cache->engine.fill_wq);
	gc_workqueue_stop(&cache->engine.wq);
}

static enum gc_error start_committing(struct gc_cache *cache)
{
	cache->origin.whole_blocks = cache->disks->origin_sectors / GC_BLOCK_SECTORS;
	if (gc_workqueue_start(&cache->engine.wq) && gc_workqueue_start(&cache->engine.fill_wq) &&
	    gc_workqueue_start(&cache->engine.verify_wq) &&
	    gc_task_start(&cache->meta.committer.task) && gc_task_start(&cache->meta.reclaimer))
		return GC_OK;
	return GC_NO_MEMORY;
}

/* The old fingerprint goes only after the stale data, so a crash on the way starts over. */
static enum gc_error adopt_origin(struct gc_cache *cache, bool changed)
{
	enum gc_error err;

	if (changed) {
		gc_env_warn(cache->disks,
			    "the origin was changed without its cache; dropping the clean data");
		if (gc_drop_clean(&cache->meta, true))
			return GC_SSD_UNWRITABLE;
	}
	err = gc_fingerprint_adopt(&cache->meta, area_memory(cache), area_sectors(cache));
	if (!err && gc_commit_changes(&cache->meta))
		return GC_SSD_UNWRITABLE;
	return err;
}

static enum gc_error recover(struct gc_cache *cache, bool accept_changed_origin)
{
	enum gc_error err;
	bool changed;

	if (cache->ssd.state != GC_STATE_OK)
		return GC_SSD_UNWRITABLE;
	/* Whatever reads are about to return from it must stay. */
	if (!cache->origin.read_only && gc_io_flush(cache->disks, GC_ORIGIN))
		return GC_ORIGIN_UNREADABLE;
	err = gc_check_origin(cache);
	changed = err == GC_ORIGIN_CHANGED;
	if (err && !(changed && (!cache->index.totals.dirty || accept_changed_origin)))
		return err;
	err = gc_repair_log(&cache->meta);
	if (err)
		return err;
	if (begin_epoch(cache))
		return GC_SSD_UNWRITABLE;
	err = start_committing(cache);
	return err ? err : adopt_origin(cache, changed);
}

/* An SSD that failed meanwhile is no reason to leave the volume suspended. */
static enum gc_error resume(struct gc_cache *cache)
{
	int error = cache->ssd.state == GC_STATE_OK ? begin_epoch(cache) : 0;

	if (error) {
		spin_lock_irq(&cache->lock);
		gc_ssd_failed(&cache->meta, error);
		spin_unlock_irq(&cache->lock);
	}
	return start_committing(cache);
}

/*
 * Reads go on between the load of a shorter table and its resume, and may be cached beyond it. The
 * drop is committed at the old length, so that no superblock is ever too short for its log.
 */
static enum gc_error make_way_for_shrink(struct gc_cache *cache)
{
	u64 sectors = cache->disks->origin_sectors;
	enum gc_error err;

	cache->disks->origin_sectors = cache->meta.super.origin_sectors;
	err = resume(cache);
	if (!err && (cache->ssd.state != GC_STATE_OK ||
		     gc_drop_clean_beyond(&cache->meta, sectors / GC_BLOCK_SECTORS) ||
		     gc_commit_changes(&cache->meta)))
		err = cache->ssd.state == GC_STATE_OK ? GC_ORIGIN_UNREADABLE : GC_SSD_UNWRITABLE;
	stop_threads(cache);
	cache->disks->origin_sectors = sectors;
	return err;
}

static enum gc_error check_length(struct gc_cache *cache)
{
	bool shrinks = cache->recovered && cache->ssd.state != GC_STATE_RETIRED &&
		       cache->disks->origin_sectors < cache->meta.super.origin_sectors;
	enum gc_error err = shrinks ? make_way_for_shrink(cache) : GC_OK;

	if (!err && !gc_fits(cache, cache->disks->origin_sectors))
		return GC_ORIGIN_TOO_SMALL;
	return err;
}

enum gc_error gc_start(struct gc_cache *cache, bool accept_changed_origin)
{
	enum gc_error err = check_length(cache);

	if (err)
		return err;
	/* Nobody would retire an SSD that fails before the cache has ever run. */
	cache->meta.stopping = !cache->recovered;
	err = cache->recovered ? resume(cache) : recover(cache, accept_changed_origin);
	if (!err && !gc_task_start(&cache->cleaner.task))
		err = GC_NO_MEMORY;
	if (err) {
		stop_threads(cache);
		return err;
	}
	if (gc_setting(&cache->settings, GC_SET_WEAR_BUDGET_PERCENT) &&
	    !gc_swap_prepare(&cache->policy.swap))
		gc_env_warn(cache->disks, "no memory for swapping; set wear_budget_percent again");
	spin_lock_irq(&cache->lock);
	cache->recovered = true;
	cache->meta.stopping = false;
	spin_unlock_irq(&cache->lock);
	return GC_OK;
}

static void mark_stopped(struct gc_cache *cache)
{
	int error;

	cache->meta.super.flags |= GC_SUPER_STOPPED;
	cache->meta.super.dirty_blocks = cache->index.totals.dirty;
	error = gc_save_super(&cache->meta);
	if (error) {
		spin_lock_irq(&cache->lock);
		gc_ssd_failed(&cache->meta, error);
		spin_unlock_irq(&cache->lock);
	}
}

void gc_stop(struct gc_cache *cache)
{
	int error;

	spin_lock_irq(&cache->lock);
	cache->meta.stopping = true;
	gc_wake_waiters(gc_space_waiters(&cache->meta), 0);
	spin_unlock_irq(&cache->lock);
	gc_task_stop(&cache->cleaner.task);

	spin_lock_irq(&cache->lock);
	gc_block_for_fills(&cache->engine);
	error = gc_block_on(&cache->lock, gc_flush_waiters(&cache->meta));
	spin_unlock_irq(&cache->lock);
	stop_threads(cache);
	/* Otherwise the SSD is left as a crash would leave it. */
	if (!error && cache->ssd.state == GC_STATE_OK && !cache->meta.journal.closed &&
	    cache->meta.log.verified == cache->meta.log.head)
		mark_stopped(cache);
}
