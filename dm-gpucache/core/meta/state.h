/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of the layer that changes mappings and makes them durable. Only its own files and the
 * control layer include this; all others go through the calls in this folder's other headers.
 */
#ifndef GC_META_STATE_H
#define GC_META_STATE_H

#include "device/origin.h"
#include "device/ssd.h"
#include "index/pending_free.h"
#include "meta/commit.h"
#include "meta/fingerprint.h"
#include "meta/log.h"
#include "meta/reserve.h"

struct gc_policy;

struct gc_meta {
	/* The layers beneath. */
	spinlock_t *lock;
	struct gc_disks *disks;
	const struct gc_settings *settings;
	u64 *counters;
	struct gc_ssd *ssd;
	struct gc_origin *origin;
	struct gc_index *index;
	struct gc_space *space;
	struct gc_pending_free *pending;
	struct gc_policy *policy;
	struct gc_event *on_failure; /* signalled when commits stop */

	/* Under the cache's lock. */
	bool dirty_announced; /* the superblock says that there may be dirty data */
	bool stopping;
	struct gc_reserve reserve;
	struct gc_journal journal;
	struct gc_fingerprint fingerprint;
	struct gc_committer committer;
	struct gc_task reclaimer;
	struct list_head tick_waiters;

	/* The committer's while it runs. The uuid, the areas and their sizes never change. */
	struct gc_super super;
	struct gc_super_copies super_copies;
	struct gc_log log;
};

static inline void gc_wake_committer(struct gc_meta *meta)
{
	gc_event_signal(&meta->committer.task.wake);
}

static inline void gc_wake_reclaimer(struct gc_meta *meta)
{
	gc_event_signal(&meta->reclaimer.wake);
}

#endif
