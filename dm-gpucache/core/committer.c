// SPDX-License-Identifier: GPL-2.0
/* When to commit, and what becomes of those who wait once the SSD has failed. */
#include "cache.h"

#define TICK_MS 1000u
#define COMMIT_AFTER_MS 5000u
#define SEAL_AFTER_MS 1000u
#define RETIREMENT_WAIT_MS 30000u

int gc_commit_changes(struct gc_cache *cache)
{
	int error;

	spin_lock_irq(&cache->lock);
	error = gc_block_for_commit(cache, gc_journal_latest(&cache->journal));
	spin_unlock_irq(&cache->lock);
	return error;
}

void gc_probe_ssd(struct gc_cache *cache)
{
	cache->committer.probe = true;
	gc_wake_committer(cache);
}

static void stop_commits(struct gc_cache *cache, const char *cause, int error)
{
	if (cache->state != GC_STATE_OK)
		return;
	WRITE_ONCE(cache->state, GC_STATE_SSD_FAILED);
	cache->committer.failed_at = gc_env_now_ms();
	gc_env_warn(cache->disks, "%s (error %d); %s", cause, error,
		    cache->totals.dirty ?
			    "writes fail from now on, so that its dirty data stays valid" :
			    "nothing is dirty, and writes go on once the cache is retired");
	gc_wake_steps(&cache->room_waiters, 0);
	gc_wake_steps(&cache->cleaner.waiters, 0);
	gc_env_state_changed(cache->disks);
}

void gc_ssd_failed(struct gc_cache *cache, int error)
{
	stop_commits(cache, "the SSD failed", error);
}

bool gc_stop_on_bug(struct gc_cache *cache)
{
	stop_commits(cache, "a bug has stopped commits, as a failed SSD would", -EUCLEAN);
	gc_wake_committer(cache);
	return false;
}

static bool is_awaited(const struct gc_batch *batch)
{
	return batch && !(list_empty(&batch->waiters) && list_empty(&batch->flushes));
}

static bool batch_is_filling(const struct gc_cache *cache)
{
	u32 records = cache->journal.open->records;

	return records >= cache->journal.change_records / 2 ||
	       (records && !list_empty(&cache->room_waiters) &&
		!gc_has_room(cache, GC_ZONE_BLOCKS));
}

enum due {
	NOTHING,
	COMMIT,
	SEAL, /* a commit that is logged even if it is empty */
};

static enum due what_is_due(struct gc_cache *cache, u64 now, bool stop)
{
	struct gc_committer *committer = &cache->committer;
	u64 quiet = now - committer->quiet_since;
	u32 records = cache->journal.open->records;

	if (cache->state == GC_STATE_SSD_FAILED) {
		if (cache->totals.dirty || stop || cache->stopping ||
		    now - committer->failed_at >= RETIREMENT_WAIT_MS)
			gc_fail_waiters(cache, -EIO);
		return NOTHING;
	}
	if (is_awaited(cache->journal.open) || is_awaited(cache->journal.closed))
		return COMMIT;
	if (cache->state == GC_STATE_RETIRED)
		return NOTHING;
	if (cache->journal.closed)
		return quiet >= TICK_MS ? COMMIT : NOTHING;
	if (committer->probe || gc_limbo_presses(cache) ||
	    (committer->unsealed && quiet >= SEAL_AFTER_MS))
		return SEAL;
	if (batch_is_filling(cache) || gc_super_is_stale(cache) ||
	    (records && quiet >= COMMIT_AFTER_MS))
		return COMMIT;
	if (!records && !committer->unsealed)
		committer->quiet_since = now;
	return NOTHING;
}

void gc_committer_run(void *arg)
{
	struct gc_cache *cache = arg;
	struct gc_committer *committer = &cache->committer;

	committer->quiet_since = gc_env_now_ms();
	for (;;) {
		bool stop = READ_ONCE(committer->task.stop);
		u64 now = gc_env_now_ms();
		enum due due;

		spin_lock_irq(&cache->lock);
		due = what_is_due(cache, now, stop);
		spin_unlock_irq(&cache->lock);
		if (stop)
			return;
		if (due == NOTHING) {
			gc_event_wait_ms(&committer->task.wake, TICK_MS);
			continue;
		}
		gc_commit(cache, due == SEAL);
		committer->quiet_since = gc_env_now_ms();
		gc_env_yield();
	}
}
