// SPDX-License-Identifier: GPL-2.0
/* One commit, and the order in which things become durable in it. */
#include "cache.h"

static bool may_be_dirty(const struct gc_cache *cache)
{
	return gc_setting(cache, GC_SET_MODE) == GC_MODE_BACK || cache->totals.dirty ||
	       cache->writing_blocks;
}

bool gc_super_is_stale(const struct gc_cache *cache)
{
	return cache->state == GC_STATE_OK && (cache->committer.settings_changed ||
					       may_be_dirty(cache) != cache->committer.shows_back);
}

static void plan_super(struct gc_cache *cache, struct gc_commit *commit)
{
	commit->saves_super = gc_super_is_stale(cache);
	commit->may_be_dirty = may_be_dirty(cache);
	if (!commit->may_be_dirty)
		cache->dirty_announced = false;
	cache->super.settings = cache->settings;
	cache->committer.settings_changed = false;
}

/* All that the batch records or was waiting for has completed by now, so a flush covers it. */
static void plan_origin_flush(struct gc_cache *cache, const struct gc_batch *batch,
			      struct gc_commit *commit)
{
	commit->flushes_origin =
		cache->origin_unflushed && (batch->relies_on_origin || batch->flush_waits);
	if (!commit->flushes_origin)
		return;
	commit->origin_owed = cache->origin_owes_flush;
	cache->origin_unflushed = false;
	cache->origin_owes_flush = false;
}

static void close_batch(struct gc_cache *cache, bool seal)
{
	struct gc_committer *committer = &cache->committer;
	struct gc_commit *commit = &committer->commit;
	struct gc_batch *batch = cache->journal.open;
	bool logged;

	spin_lock_irq(&cache->lock);
	logged = cache->state == GC_STATE_OK && (batch->records || seal);
	if (logged)
		gc_sweep(cache);
	*commit = (struct gc_commit){
		.logged = logged,
		/* Its freed blocks would have to wait for one more commit. */
		.may_hash = batch->flush_waits && !gc_space_is_low(cache),
		.limbo_start = committer->limbo_closed,
		.limbo_end = cache->limbo.head,
	};
	committer->limbo_closed = cache->limbo.head;
	committer->probe &= !logged;
	plan_origin_flush(cache, batch, commit);
	plan_super(cache, commit);
	gc_journal_rotate(&cache->journal);
	spin_unlock_irq(&cache->lock);
}

/* A buffer that changes in flight leaves the legs of a mirror different, and no hash fits both. */
static bool worth_hashing(const struct gc_cache *cache, const struct gc_batch *batch)
{
	return cache->committer.commit.may_hash && cache->disks->ssd_volatile &&
	       !READ_ONCE(cache->disks->ssd_mirrored) && batch->new_run_count <= GC_HASHED_RUNS &&
	       batch->new_blocks <= GC_HASHED_BLOCKS;
}

/*
 * The hashes let a recovery tell whether the data made it, so one flush can serve data and record
 * together. They are of what the SSD holds: the writer may have changed its buffer in flight.
 */
static bool hash_new_data(struct gc_cache *cache, struct gc_batch *batch)
{
	void **blocks = cache->committer.blocks;
	struct gc_io_group group;
	u32 at = 0;

	gc_io_begin(&group, cache->disks);
	for (u32 i = 0; i < batch->new_run_count; at += batch->new_runs[i++].blocks)
		gc_io_start(&group,
			    gc_data_transfer(cache, GC_READ, batch->new_runs[i], blocks + at));
	if (gc_io_wait(&group))
		return false;
	for (u32 i = 0; i < batch->new_run_count; blocks += batch->new_runs[i++].blocks) {
		struct gc_run run = batch->new_runs[i];
		struct gc_record record = {
			.type = GC_RECORD_DATA_HASH,
			.data = { .ssd = run.start,
				  .blocks = run.blocks,
				  .hash = gc_hash_data(cache->super.uuid, blocks, run.blocks) },
		};

		gc_batch_append(batch, &record);
	}
	return true;
}

/* New data is durable before the record that maps it counts. */
static int write_batch(struct gc_cache *cache, struct gc_batch *batch, struct gc_commit *commit)
{
	int error = 0;

	commit->hashed =
		batch->new_blocks && worth_hashing(cache, batch) && hash_new_data(cache, batch);
	if (batch->new_blocks && !commit->hashed)
		error = gc_io_flush(cache->disks, GC_SSD);
	if (!error)
		error = gc_log_write(cache, batch, !commit->hashed);
	if (!error && commit->hashed)
		error = gc_io_flush(cache->disks, GC_SSD);
	return error;
}

int gc_save_super(struct gc_cache *cache)
{
	cache->super.log_durable = cache->log.proven;
	return gc_super_write(cache->disks, &cache->super, cache->super_copies.newest,
			      cache->committer.blocks[0]);
}

static int update_super(struct gc_cache *cache, const struct gc_commit *commit)
{
	if (gc_sweep_is_complete(cache)) {
		cache->super.log_tail = cache->log.sweep_start;
		cache->log.sweep_start = 0;
	} else if (!commit->saves_super) {
		return 0;
	}
	cache->super.flags &= ~GC_SUPER_MAY_BE_DIRTY;
	if (commit->may_be_dirty)
		cache->super.flags |= GC_SUPER_MAY_BE_DIRTY;
	return gc_save_super(cache);
}

static int write_metadata(struct gc_cache *cache, struct gc_batch *batch)
{
	struct gc_committer *committer = &cache->committer;
	struct gc_commit *commit = &committer->commit;

	if (commit->logged) {
		int error = write_batch(cache, batch, commit);

		if (error)
			return error;
		WRITE_ONCE(cache->log.proven, cache->log.head);
		committer->unsealed = batch->records > batch->swept;
	}
	return update_super(cache, commit);
}

static void fail_batch(struct gc_batch *batch, int error)
{
	gc_wake_steps(&batch->flushes, error);
	gc_wake_steps(&batch->waiters, error);
}

void gc_fail_waiters(struct gc_cache *cache, int error)
{
	if (cache->journal.closed)
		fail_batch(cache->journal.closed, error);
	fail_batch(cache->journal.open, error);
	gc_wake_steps(&cache->room_waiters, error);
}

static int flush_origin(struct gc_cache *cache, const struct gc_commit *commit)
{
	int error = gc_io_flush(cache->disks, GC_ORIGIN);

	spin_lock_irq(&cache->lock);
	if (error) {
		gc_env_warn(cache->disks, "the origin failed a flush (error %d)", error);
		cache->origin_unflushed = true;
		cache->origin_owes_flush |= commit->origin_owed;
	}
	if (cache->committer.origin_failing != !!error)
		gc_env_state_changed(cache->disks);
	cache->committer.origin_failing = error;
	spin_unlock_irq(&cache->lock);
	return error;
}

static void release_unmapped(struct gc_cache *cache, const struct gc_commit *commit)
{
	/* Recovery reads hashed blocks, so they must stay even if the batch unmaps them. */
	if (cache->state == GC_STATE_OK)
		cache->limbo.committed = commit->hashed ? commit->limbo_start : commit->limbo_end;
	if (cache->limbo.tail < cache->limbo.committed || gc_must_evict(cache))
		gc_wake_reclaimer(cache);
	gc_wake_steps(&cache->room_waiters, 0);
}

static void end_batch(struct gc_cache *cache, struct gc_batch *batch, int origin_error)
{
	struct gc_committer *committer = &cache->committer;
	const struct gc_commit *commit = &committer->commit;

	if (cache->state == GC_STATE_OK && commit->saves_super) {
		committer->shows_back = commit->may_be_dirty;
		cache->dirty_announced = commit->may_be_dirty;
		gc_env_state_changed(cache->disks);
	}
	cache->counters[GC_COMMITS] += commit->logged;
	cache->journal.durable = batch->number;
	cache->journal.closed = NULL;
	gc_wake_steps(&batch->waiters, origin_error);
	if (commit->logged)
		release_unmapped(cache, commit);
}

void gc_commit(struct gc_cache *cache, bool seal)
{
	struct gc_commit *commit = &cache->committer.commit;
	int origin_error = 0, error = 0;
	struct gc_batch *batch;
	bool recorded, stalled;
	LIST_HEAD(flushes);

	if (!cache->journal.closed)
		close_batch(cache, seal);
	batch = cache->journal.closed;
	recorded = cache->state == GC_STATE_OK;
	if (commit->flushes_origin)
		origin_error = flush_origin(cache, commit);
	/* The batch stays closed and is tried again: it must not count without the origin's data. */
	stalled = origin_error && recorded && batch->relies_on_origin;
	if (recorded && !stalled)
		error = write_metadata(cache, batch);

	spin_lock_irq(&cache->lock);
	if (stalled) {
		gc_fail_waiters(cache, origin_error);
	} else if (error) {
		gc_ssd_failed(cache, error);
	} else {
		/* After nothing but failed writes, a dead origin is no reason to fail a flush. */
		error = commit->origin_owed ? origin_error : 0;
		list_splice_tail_init(&batch->flushes, &flushes);
		end_batch(cache, batch, error);
	}
	spin_unlock_irq(&cache->lock);
	gc_run_steps(cache, &flushes, error);
}
