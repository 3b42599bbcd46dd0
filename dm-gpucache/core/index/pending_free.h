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
struct gc_limbo {
	spinlock_t *lock;
	struct gc_space *space;
	struct gc_readers *readers;
	struct gc_run *runs;
	u32 capacity; /* a power of two */
	u32 blocks;
	u64 head, committed;
	u64 awaited; /* up to here, only the old phase's readers are left to wait for */
	u64 tail;
};

u64 gc_limbo_bytes(const struct gc_layout *layout);
bool gc_limbo_init(struct gc_limbo *limbo, const struct gc_layout *layout);

static inline u32 gc_limbo_room(const struct gc_limbo *limbo)
{
	return limbo->capacity - (limbo->head - limbo->tail);
}

static inline struct gc_run *gc_limbo_at(const struct gc_limbo *limbo, u64 position)
{
	return &limbo->runs[position & (limbo->capacity - 1)];
}

/* The caller has made sure of the room. */
void gc_limbo_add(struct gc_limbo *limbo, struct gc_run run);
/* The reclaimer's: frees what can be freed. Takes the cache's lock. False if that is nothing. */
bool gc_limbo_advance(struct gc_limbo *limbo);

#endif
