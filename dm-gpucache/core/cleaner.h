/* SPDX-License-Identifier: GPL-2.0 */
/* The cleaner: the thread that decides when to write dirty data back, and how fast. */
#ifndef GC_CLEANER_H
#define GC_CLEANER_H

#include "worker.h"
#include "writeback.h"

/* From this size on, the array takes a write about as fast as writeback would. */
#define GC_LARGE_WRITE_BLOCKS 64u

struct gc_cleaner {
	struct gc_task task;
	/* Under the cache's lock. */
	struct list_head waiters; /* writes that wait for a batch to end */
	struct list_head head_writes;
	bool draining;
	bool paused;
	bool busy; /* with a batch */
	bool bypass_wanted; /* by a large write, since the cleaner last looked */
	bool slot_wanted; /* a write cannot go on without writeback, paused or not */
	bool dozing; /* below the level at which it starts, and to be woken there */
	bool stalled; /* the last batch met errors and cleaned nothing */
	bool origin_failing;
	/* The thread's own. */
	bool pass_failed;
	bool overdue; /* dirty data has waited long enough for one whole pass */
	u32 batch_blocks;
	u64 rest_until, rate_until;
	u64 seen_writes, last_write_at;
	u64 seen_bypasses, last_bypass_at;
	u64 clean_at; /* when nothing was dirty, or a pass began for that reason */
	struct gc_writeback batch;
};

void gc_cleaner_run(void *cache);

/* These need the cache's lock. */
bool gc_cleaner_can_help(const struct gc_cache *cache);
struct list_head *gc_cleaner_waiters(struct gc_cache *cache);
void gc_cleaner_note_dirty(struct gc_cache *cache);

#endif
