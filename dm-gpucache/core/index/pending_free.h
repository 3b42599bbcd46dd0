/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Data blocks between losing their mapping and becoming free. They wait first for the commit that
 * unmaps them, since a recovery could still map them, and then for the reads that were in flight.
 */
#ifndef GC_PENDING_FREE_H
#define GC_PENDING_FREE_H

#include "format/ondisk.h"
#include "index/alloc.h"
#include "index/grace.h"

/* A ring under the cache's lock, with tail <= awaited <= committed <= head. */
struct gc_pending_free {
	spinlock_t *lock;
	struct gc_space *space;
	struct gc_readers *readers;
	struct gc_run *runs;
	u32 capacity; /* a power of two */
	u32 blocks;
	u64 head, committed;
	u64 awaited; /* up to here, only the old period's readers are left to wait for */
	u64 tail;
};

u64 gc_pending_free_bytes(const struct gc_layout *layout);
bool gc_pending_free_init(struct gc_pending_free *pending, const struct gc_layout *layout);

static inline u32 gc_pending_free_space(const struct gc_pending_free *pending)
{
	lockdep_assert_held(pending->lock);
	return pending->capacity - (pending->head - pending->tail);
}

static inline struct gc_run *gc_pending_free_at(const struct gc_pending_free *pending, u64 position)
{
	return &pending->runs[position & (pending->capacity - 1)];
}

/* The caller has made sure of the room. */
void gc_pending_free_add(struct gc_pending_free *pending, struct gc_run run);
/* The reclaimer's: frees what can be freed. Takes the cache's lock. False if that is nothing. */
bool gc_pending_free_advance(struct gc_pending_free *pending);

#endif
