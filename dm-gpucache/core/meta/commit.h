/* SPDX-License-Identifier: GPL-2.0 */
/* The committer: the thread that makes batches durable, one at a time. */
#ifndef GC_COMMIT_H
#define GC_COMMIT_H

#include "meta/journal.h"

/* What the closed batch needs beside its log pages. */
struct gc_commit {
	bool logged; /* it has pages */
	bool flushes_origin;
	bool origin_owed; /* a flush of the origin, to writes from above */
	bool saves_super;
	bool may_be_dirty;
	bool may_hash, hashed;
	u64 pending_start, pending_end; /* what it unmaps */
};

struct gc_committer {
	struct gc_task task;
	/* Under the cache's lock. */
	bool settings_changed;
	bool upgrades; /* the next superblock has the latest format */
	bool probe; /* commit now, even nothing, to see whether the SSD still works */
	bool shows_back; /* the durable superblock allows dirty data */
	/* The thread's own. */
	struct gc_commit commit;
	bool unconfirmed; /* no later commit says that the last one is durable */
	u64 pending_closed;
	u64 quiet_since; /* the last commit, or the last time that there was nothing to commit */
	u64 failed_at;
	void *blocks[GC_HASHED_BLOCKS];
};

void gc_committer_run(void *meta);

/* Waits until all changes so far are durable. Returns 0 or -errno. */
int gc_commit_changes(struct gc_meta *meta);

/* These need the cache's lock. The first is as the one above, and may drop it. */
int gc_block_for_changes(struct gc_meta *meta);
/* Whether the durable superblock allows dirty data. */
bool gc_dirty_is_announced(const struct gc_meta *meta);
/* Whether nothing should begin to wait for room any more. */
bool gc_is_stopping(const struct gc_meta *meta);
void gc_probe_ssd(struct gc_meta *meta);
void gc_ssd_failed(struct gc_meta *meta, int error);

/*
 * With the cache's lock: true if @condition holds, as it does but for a bug. Otherwise warns and
 * stops commits, so that the SSD keeps its last good state. The caller then leaves out what it
 * meant to do.
 */
#define gc_invariant(meta, condition) (!WARN_ON_ONCE(!(condition)) || gc_stop_on_bug(meta))
bool gc_stop_on_bug(struct gc_meta *meta);

/* commit.c, for committer.c */
bool gc_super_is_stale(const struct gc_meta *meta);
/* Commits the closed batch if there is one, or else the open one. That is logged @even_empty. */
void gc_commit(struct gc_meta *meta, bool even_empty);
/* With the cache's lock: ends the wait of all who wait for any batch, or for room. */
void gc_fail_waiters(struct gc_meta *meta, int error);
/* Writes meta->super, with the log's state. Returns 0 or -errno. */
int gc_save_super(struct gc_meta *meta);

#endif
