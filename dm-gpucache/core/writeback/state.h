/* SPDX-License-Identifier: GPL-2.0 */
/* The state of the layer that writes back, for its own files and the control layer alone. */
#ifndef GC_WRITEBACK_STATE_H
#define GC_WRITEBACK_STATE_H

#include "device/origin.h"
#include "device/ssd.h"
#include "index/grace.h"
#include "index/index.h"
#include "writeback/batch.h"

struct gc_meta;

struct gc_cleaner {
	/* The layers beneath. */
	spinlock_t *lock;
	struct gc_disks *disks;
	const struct gc_settings *settings;
	u64 *counters;
	struct gc_ssd *ssd;
	struct gc_origin *origin;
	struct gc_index *index;
	struct gc_readers *readers;
	struct gc_range_locks *ranges;
	struct gc_meta *meta;

	struct gc_task task;
	/* Under the cache's lock. */
	struct list_head waiters; /* writes that wait for a batch to end */
	struct list_head fingerprint_writes;
	bool draining;
	bool paused;
	bool busy; /* with a batch */
	bool bypass_wanted; /* by a large write, since the cleaner last looked */
	bool slot_wanted; /* a write cannot go on without writeback, paused or not */
	bool dozing; /* below the level at which it starts, and to be woken there */
	bool stalled; /* the last batch met errors and cleaned nothing */
	u64 caught_up_at; /* the origin has all that was written before then, or something newer */
	/* The thread's own. */
	bool pass_failed;
	bool pass_left_some;
	bool late; /* for max_dirty_seconds */
	u32 pace_ms, pace_blocks; /* what the last few batches took, and wrote back */
	bool burst; /* of writes, when last measured */
	u32 batch_blocks;
	u64 rest_until, rate_until;
	u64 measured_bytes, measured_at;
	u64 seen_bypasses, last_bypass_at;
	struct gc_writeback batch;
};

static inline void gc_wake_cleaner(struct gc_cleaner *cleaner)
{
	gc_event_signal(&cleaner->task.wake);
}

#endif
