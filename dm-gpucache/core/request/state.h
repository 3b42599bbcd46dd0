/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of the layer that serves requests. Only its own files and the control layer include
 * this.
 */
#ifndef GC_REQUEST_STATE_H
#define GC_REQUEST_STATE_H

#include "device/origin.h"
#include "device/ssd.h"
#include "index/alloc.h"
#include "index/grace.h"
#include "index/index.h"
#include "index/range_lock.h"
#include "policy/stream.h"

struct gc_cleaner;
struct gc_meta;
struct gc_policy;

#define GC_BOUNCE_BLOCKS 8u

#define GC_SWEEPS 8u

struct gc_sweep {
	const void *cgroup; /* whose fills it has, unless it is idle */
	struct list_head queue; /* of fills, in origin order */
	u64 position;
	u32 in_flight; /* blocks */
	u32 overtaken; /* by so many, while a fill has waited behind the position */
};

struct gc_engine {
	/* The layers beneath; first those that a hit needs. */
	struct gc_ssd *ssd;
	struct gc_index *index;
	struct gc_readers *readers;
	struct gc_policy *policy;
	struct gc_disks *disks;
	spinlock_t *lock;
	const struct gc_settings *settings;
	u64 *counters;
	struct gc_origin *origin;
	struct gc_space *space;
	struct gc_range_locks *ranges;
	struct gc_streams *streams;
	struct gc_meta *meta;
	struct gc_cleaner *cleaner;
	u32 extent_blocks; /* -b */

	struct gc_workqueue wq ____cacheline_aligned;
	struct gc_workqueue fill_wq;
	struct gc_workqueue verify_wq; /* for large hits, which must not wait behind fills */

	atomic_t misses; /* reads that wait for the origin */

	/* Under the cache's lock. */
	u32 ahead_blocks; /* in buffers for reading ahead */
	struct gc_sweep sweeps[GC_SWEEPS];
	struct list_head held; /* prefetched data that waits for its reader, the oldest first */
	struct gc_work expiry; /* of that */
	bool expiry_pending;
	u64 fills_ended; /* blocks */
	struct list_head fill_waiters; /* for any fill to end */
	/* For partial blocks, set aside so that such requests finish whatever memory there is. */
	void *bounce[GC_BOUNCE_BLOCKS];
	u32 bounce_count;
	struct list_head bounce_waiters;
	struct list_head snapshot_waiters; /* apart, since bounce blocks may wait for the origin */
};

#endif
