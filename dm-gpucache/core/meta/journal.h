/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The changes that await a commit. Each change to an extent appends a record to the open batch in
 * the same hold of the cache's lock, so a commit is a snapshot: recovery finds a state that RAM
 * really held. All of this needs the cache's lock.
 */
#ifndef GC_JOURNAL_H
#define GC_JOURNAL_H

#include "base/io.h"
#include "format/layout.h"
#include "index/index.h"

struct gc_meta;

/* Up to this much new data is cheaper to read back and hash than to flush. */
#define GC_HASHED_RUNS 16u
#define GC_HASHED_BLOCKS 64u
#define GC_DROP_BUCKET_BITS 10
#define GC_MAX_COMMIT_PAGES ((1 + GC_CHECKPOINT_RATIO) * GC_MAX_CHANGE_PAGES)

struct gc_batch {
	u64 number;
	u32 records;
	u32 checkpointed; /* the records that repeat an unchanged extent */
	struct list_head waiters;
	struct list_head flushes; /* waiters that the committer runs itself, behind nothing else */
	bool flush_waits; /* a flush or FUA write from above, or the like, is among them */
	bool relies_on_origin; /* a record says that the origin has data that it was sent */
	void *checksums; /* the last record of them, encoded, or NULL */
	u32 checksums_end; /* the data block that it could take next */
	u32 new_blocks, new_run_count; /* data written since the last commit */
	struct gc_run new_runs[GC_HASHED_RUNS];
	/* The batches share all pages past change_pages: only a checkpoint gets there. */
	void *pages[GC_MAX_COMMIT_PAGES];
};

struct gc_journal {
	spinlock_t *lock;
	struct gc_batch *open;
	struct gc_batch *closed; /* being committed, or NULL */
	u32 change_records; /* the open batch's limit */
	u32 most_records; /* with the checkpoint's */
	u64 durable; /* the number of the last batch that is */
	/* By a hash of the region: the last batch that removed a clean mapping. */
	u64 clean_dropped_in[1 << GC_DROP_BUCKET_BITS];
	struct gc_batch batches[2];
};

u64 gc_journal_bytes(const struct gc_layout *layout);
bool gc_journal_init(struct gc_journal *journal, const struct gc_layout *layout);
void gc_journal_destroy(struct gc_journal *journal, const struct gc_layout *layout);

void gc_batch_append(struct gc_batch *batch, const struct gc_record *record);
void gc_journal_append(struct gc_meta *meta, const struct gc_record *record);
void gc_journal_extent(struct gc_meta *meta, const struct gc_extent *extent);
void gc_journal_checksums(struct gc_meta *meta, struct gc_run run);
void gc_journal_new_data(struct gc_journal *journal, struct gc_run run);
/* Closes the open batch and opens the next. */
void gc_journal_rotate(struct gc_journal *journal);

/* Whether any change to this many blocks in one span fits, in the batch and pending free. */
bool gc_journal_has_space(const struct gc_meta *meta, u32 blocks);
/* Where to wait for a commit, or for blocks or slots, to make room. Wakes whoever makes it. */
struct list_head *gc_space_waiters(struct gc_meta *meta);
/* For threads: may drop the lock. Returns 0, or -errno if commits are failing. */
int gc_block_for_space(struct gc_meta *meta, u32 blocks);

void gc_journal_clean_dropped(struct gc_journal *journal, u64 block);
/* The batch that must be durable before this range of the origin is written. */
u64 gc_journal_drops_in(struct gc_meta *meta, u64 start, u64 end);
/* The batch that holds the latest change. */
u64 gc_journal_latest(const struct gc_meta *meta);
u64 gc_journal_open(const struct gc_meta *meta);
bool gc_is_durable(const struct gc_meta *meta, u64 batch);
/* The open batch says that the origin has data that it was sent, so it must be flushed first. */
void gc_rely_on_origin(struct gc_meta *meta);
/* Where to wait for a batch that is not durable yet. Wakes the committer. */
struct list_head *gc_commit_waiters(struct gc_meta *meta, u64 batch);
/* Where a flush waits until all so far is durable on both devices. Wakes the committer. */
struct list_head *gc_flush_waiters(struct gc_meta *meta);
/* For threads: may drop the lock. Returns 0 or -errno. */
int gc_block_for_commit(struct gc_meta *meta, u64 batch);

#endif
