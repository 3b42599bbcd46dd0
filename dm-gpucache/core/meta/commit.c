// SPDX-License-Identifier: GPL-2.0
/* One commit, and the order in which things become durable in it. */
#include "meta/commit.h"
#include "base/stats.h"
#include "device/checksums.h"
#include "meta/checksum_table.h"
#include "meta/state.h"

static bool may_be_dirty(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return gc_setting(meta->settings, GC_SET_MODE) == GC_MODE_BACK ||
	       meta->index->totals.dirty || meta->reserve.writing_blocks;
}

bool gc_super_is_stale(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return gc_ssd_works(meta->ssd) && (meta->committer.settings_changed ||
					   may_be_dirty(meta) != meta->committer.shows_back);
}

static void plan_super(struct gc_meta *meta, struct gc_commit *commit)
{
	lockdep_assert_held(meta->lock);
	commit->saves_super = gc_super_is_stale(meta);
	commit->may_be_dirty = may_be_dirty(meta);
	if (!commit->may_be_dirty)
		meta->dirty_announced = false;
	meta->super.settings = *meta->settings;
	if (meta->committer.upgrades)
		meta->super.version = GC_FORMAT_VERSION;
	meta->committer.settings_changed = false;
}

/* All that the batch records or was waiting for has completed by now, so a flush covers it. */
static void plan_origin_flush(struct gc_meta *meta, const struct gc_batch *batch,
			      struct gc_commit *commit)
{
	lockdep_assert_held(meta->lock);
	commit->flushes_origin =
		meta->origin->unflushed && (batch->relies_on_origin || batch->flush_waits);
	if (commit->flushes_origin)
		commit->origin_owed = gc_origin_begin_flush(meta->origin);
}

static void close_batch(struct gc_meta *meta, bool even_empty)
{
	struct gc_committer *committer = &meta->committer;
	struct gc_commit *commit = &committer->commit;
	struct gc_batch *batch = meta->journal.open;
	bool logged;

	spin_lock_irq(meta->lock);
	logged = gc_ssd_works(meta->ssd) && (batch->records || even_empty) &&
		 gc_invariant(meta, !meta->space->bad_free);
	if (logged)
		gc_checkpoint(meta);
	*commit = (struct gc_commit){
		.logged = logged,
		/* Its freed blocks would have to wait for one more commit. */
		.may_hash = batch->flush_waits && !gc_space_is_low(meta),
		.pending_start = committer->pending_closed,
		.pending_end = meta->pending->head,
	};
	committer->pending_closed = meta->pending->head;
	committer->probe &= !logged;
	plan_origin_flush(meta, batch, commit);
	plan_super(meta, commit);
	gc_journal_rotate(&meta->journal);
	spin_unlock_irq(meta->lock);
}

/* A buffer that changes in flight leaves the legs of a mirror different, and no hash fits both. */
static bool worth_hashing(const struct gc_meta *meta, const struct gc_batch *batch)
{
	return meta->committer.commit.may_hash && meta->disks->ssd_volatile &&
	       !READ_ONCE(meta->disks->ssd_mirrored) && batch->new_run_count <= GC_HASHED_RUNS &&
	       batch->new_blocks <= GC_HASHED_BLOCKS;
}

/* A hash of data that was misread would have a recovery drop the commit. */
static bool read_back_fits(const struct gc_meta *meta, const struct gc_batch *batch)
{
	void *const *block = meta->committer.blocks;

	for (u32 i = 0; i < batch->new_run_count; i++)
		for (u32 j = 0; j < batch->new_runs[i].blocks; j++)
			if (!gc_checksum_fits(meta->ssd, batch->new_runs[i].start + j, *block++))
				return false;
	return true;
}

/*
 * The hashes let a recovery tell whether the data made it, so one flush can serve data and record
 * together. They are of what the SSD holds: the writer may have changed its buffer in flight.
 */
static bool hash_new_data(struct gc_meta *meta, struct gc_batch *batch)
{
	void **blocks = meta->committer.blocks;
	struct gc_io_group group;
	u32 at = 0;

	gc_io_begin(&group, meta->disks);
	for (u32 i = 0; i < batch->new_run_count; at += batch->new_runs[i++].blocks)
		gc_io_start(&group,
			    gc_data_io(meta->ssd, GC_READ, batch->new_runs[i], blocks + at));
	if (gc_io_wait(&group) || !read_back_fits(meta, batch))
		return false;
	for (u32 i = 0; i < batch->new_run_count; blocks += batch->new_runs[i++].blocks) {
		struct gc_run run = batch->new_runs[i];
		struct gc_record record = {
			.type = GC_RECORD_DATA_HASH,
			.data = { .ssd = run.start,
				  .blocks = run.blocks,
				  .hash = gc_hash_data(meta->super.uuid, blocks, run.blocks) },
		};

		gc_batch_append(batch, &record);
	}
	return true;
}

/* New data is durable before the record that maps it counts. */
static int write_batch(struct gc_meta *meta, struct gc_batch *batch, struct gc_commit *commit)
{
	int error = 0;

	commit->hashed =
		batch->new_blocks && worth_hashing(meta, batch) && hash_new_data(meta, batch);
	if (batch->new_blocks && !commit->hashed)
		error = gc_io_flush(meta->disks, GC_SSD);
	if (!error)
		error = gc_log_write(meta, batch, !commit->hashed);
	if (!error && commit->hashed)
		error = gc_io_flush(meta->disks, GC_SSD);
	return error;
}

int gc_save_super(struct gc_meta *meta)
{
	meta->super.log_durable = meta->log.verified;
	return gc_super_write(meta->disks, &meta->super, meta->super_copies.newest,
			      meta->committer.blocks[0]);
}

static int update_super(struct gc_meta *meta, const struct gc_commit *commit)
{
	bool moves_tail = gc_checkpoint_is_complete(meta);
	int error = moves_tail ? gc_checkpoint_end(meta) : gc_checksum_table_advance(meta);

	if (error || !(moves_tail || commit->saves_super))
		return error;
	meta->super.flags &= ~GC_SUPER_MAY_BE_DIRTY;
	if (commit->may_be_dirty)
		meta->super.flags |= GC_SUPER_MAY_BE_DIRTY;
	return gc_save_super(meta);
}

static int write_metadata(struct gc_meta *meta, struct gc_batch *batch)
{
	struct gc_committer *committer = &meta->committer;
	struct gc_commit *commit = &committer->commit;

	if (commit->logged) {
		int error = write_batch(meta, batch, commit);

		if (error)
			return error;
		WRITE_ONCE(meta->log.verified, meta->log.head);
		committer->unconfirmed = batch->records > batch->checkpointed;
	}
	return update_super(meta, commit);
}

static void fail_batch(struct gc_batch *batch, int error)
{
	gc_wake_waiters(&batch->flushes, error);
	gc_wake_waiters(&batch->waiters, error);
}

void gc_fail_waiters(struct gc_meta *meta, int error)
{
	lockdep_assert_held(meta->lock);
	if (meta->journal.closed)
		fail_batch(meta->journal.closed, error);
	fail_batch(meta->journal.open, error);
	gc_wake_waiters(&meta->reserve.waiters, error);
}

static int flush_origin(struct gc_meta *meta, const struct gc_commit *commit)
{
	int error = gc_io_flush(meta->disks, GC_ORIGIN);

	spin_lock_irq(meta->lock);
	gc_origin_end_flush(meta->origin, commit->origin_owed, error);
	spin_unlock_irq(meta->lock);
	return error;
}

static void release_unmapped(struct gc_meta *meta, const struct gc_commit *commit)
{
	/* Recovery reads hashed blocks, so they must stay even if the batch unmaps them. */
	if (gc_ssd_works(meta->ssd))
		meta->pending->committed =
			commit->hashed ? commit->pending_start : commit->pending_end;
	if (meta->pending->tail < meta->pending->committed || gc_must_evict(meta))
		gc_wake_reclaimer(meta);
	gc_wake_waiters(&meta->reserve.waiters, 0);
}

static void end_batch(struct gc_meta *meta, struct gc_batch *batch, int origin_error)
{
	struct gc_committer *committer = &meta->committer;
	const struct gc_commit *commit = &committer->commit;

	lockdep_assert_held(meta->lock);
	if (gc_ssd_works(meta->ssd) && commit->saves_super) {
		committer->shows_back = commit->may_be_dirty;
		meta->dirty_announced = commit->may_be_dirty;
		gc_env_state_changed(meta->disks);
	}
	meta->counters[GC_COMMITS] += commit->logged;
	meta->journal.durable = batch->number;
	meta->journal.closed = NULL;
	gc_wake_waiters(&batch->waiters, origin_error);
	if (commit->logged)
		release_unmapped(meta, commit);
}

void gc_commit(struct gc_meta *meta, bool even_empty)
{
	struct gc_commit *commit = &meta->committer.commit;
	int origin_error = 0, error = 0;
	struct gc_batch *batch;
	bool recorded, stalled;
	enum gc_state state;
	LIST_HEAD(flushes);

	if (!meta->journal.closed)
		close_batch(meta, even_empty);
	batch = meta->journal.closed;
	/* Once, since a bug can stop commits at any time. The batch then waits like any other. */
	state = READ_ONCE(meta->ssd->state);
	if (state == GC_STATE_SSD_FAILED)
		return;
	recorded = state == GC_STATE_OK;
	if (commit->flushes_origin)
		origin_error = flush_origin(meta, commit);
	/* The batch stays closed for a retry: it must not count without the origin's data. */
	stalled = origin_error && recorded && batch->relies_on_origin;
	if (recorded && !stalled)
		error = write_metadata(meta, batch);

	spin_lock_irq(meta->lock);
	if (stalled) {
		gc_fail_waiters(meta, origin_error);
	} else if (error) {
		gc_ssd_failed(meta, error);
	} else {
		/* After nothing but failed writes, a dead origin is no reason to fail a flush. */
		error = commit->origin_owed ? origin_error : 0;
		list_splice_tail_init(&batch->flushes, &flushes);
		end_batch(meta, batch, error);
	}
	spin_unlock_irq(meta->lock);
	gc_run_work_list(&flushes, error);
}
