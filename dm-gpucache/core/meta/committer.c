// SPDX-License-Identifier: GPL-2.0
/* When to commit, and what becomes of those who wait once the SSD has failed. */
#include "meta/state.h"

#define TICK_MS 1000u
#define COMMIT_AFTER_MS 5000u
#define CONFIRM_AFTER_MS 1000u
#define RETIREMENT_WAIT_MS 30000u

bool gc_dirty_is_announced(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->dirty_announced;
}

bool gc_is_stopping(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->stopping;
}

int gc_block_for_changes(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return gc_block_for_commit(meta, gc_journal_latest(meta));
}

int gc_commit_changes(struct gc_meta *meta)
{
	int error;

	spin_lock_irq(meta->lock);
	error = gc_block_for_changes(meta);
	spin_unlock_irq(meta->lock);
	return error;
}

void gc_probe_ssd(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	meta->committer.probe = true;
	gc_wake_committer(meta);
}

static void stop_commits(struct gc_meta *meta, const char *cause, int error)
{
	lockdep_assert_held(meta->lock);
	if (!gc_ssd_works(meta->ssd))
		return;
	WRITE_ONCE(meta->ssd->state, GC_STATE_SSD_FAILED);
	meta->committer.failed_at = gc_env_now_ms();
	gc_env_warn(meta->disks, "%s (error %d); %s", cause, error,
		    meta->index->totals.dirty ?
			    "writes fail from now on, so that its dirty data stays valid" :
			    "nothing is dirty, and writes go on once the cache is retired");
	gc_wake_waiters(&meta->reserve.waiters, 0);
	gc_event_signal(meta->on_failure);
	gc_env_state_changed(meta->disks);
}

void gc_ssd_failed(struct gc_meta *meta, int error)
{
	lockdep_assert_held(meta->lock);
	stop_commits(meta, "the SSD failed", error);
}

bool gc_stop_on_bug(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	stop_commits(meta, "a bug has stopped commits, as a failed SSD would", -EUCLEAN);
	gc_wake_committer(meta);
	return false;
}

static bool is_awaited(const struct gc_batch *batch)
{
	return batch && !(list_empty(&batch->waiters) && list_empty(&batch->flushes));
}

static bool batch_is_filling(const struct gc_meta *meta)
{
	u32 records = meta->journal.open->records;

	return records >= meta->journal.change_records / 2 ||
	       (records && !gc_journal_has_space(meta, GC_BOUNDARY_BLOCKS));
}

enum due {
	NOTHING,
	COMMIT,
	EMPTY_COMMIT, /* a commit that is logged even if it is empty */
};

static enum due what_is_due(struct gc_meta *meta, u64 now, bool stop)
{
	struct gc_committer *committer = &meta->committer;
	u64 quiet = now - committer->quiet_since;
	u32 records = meta->journal.open->records;

	lockdep_assert_held(meta->lock);
	if (gc_ssd_has_failed(meta->ssd)) {
		if (meta->index->totals.dirty || stop || meta->stopping ||
		    now - committer->failed_at >= RETIREMENT_WAIT_MS)
			gc_fail_waiters(meta, -EIO);
		return NOTHING;
	}
	if (is_awaited(meta->journal.open) || is_awaited(meta->journal.closed))
		return COMMIT;
	if (meta->ssd->state == GC_STATE_RETIRED)
		return NOTHING;
	if (meta->journal.closed)
		return quiet >= TICK_MS ? COMMIT : NOTHING;
	if (committer->probe || gc_pending_free_is_wanted(meta) ||
	    (committer->unconfirmed && quiet >= CONFIRM_AFTER_MS))
		return EMPTY_COMMIT;
	if (batch_is_filling(meta) || gc_super_is_stale(meta) ||
	    (records && quiet >= COMMIT_AFTER_MS))
		return COMMIT;
	if (!records && !committer->unconfirmed)
		committer->quiet_since = now;
	return NOTHING;
}

void gc_committer_run(void *arg)
{
	struct gc_meta *meta = arg;
	struct gc_committer *committer = &meta->committer;

	committer->quiet_since = gc_env_now_ms();
	for (;;) {
		bool stop = READ_ONCE(committer->task.stop);
		u64 now = gc_env_now_ms();
		enum due due;

		spin_lock_irq(meta->lock);
		due = what_is_due(meta, now, stop);
		spin_unlock_irq(meta->lock);
		if (stop)
			return;
		if (due == NOTHING) {
			gc_event_wait_ms(&committer->task.wake, TICK_MS);
			continue;
		}
		gc_commit(meta, due == EMPTY_COMMIT);
		committer->quiet_since = gc_env_now_ms();
		gc_env_yield();
	}
}
