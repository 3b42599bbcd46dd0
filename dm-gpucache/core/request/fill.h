/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Clean copies on their way to the SSD, from private memory: of read misses, of their
 * surroundings, and of writes in write-through. A fill is optional, so it gives up at any trouble.
 */
#ifndef GC_FILL_H
#define GC_FILL_H

#include "base/io.h"
#include "index/range_lock.h"
#include "policy/admission.h"

/* The RAM for reading around and prefetching. */
#define GC_AHEAD_BLOCKS 16384u

struct gc_engine;

struct gc_fill {
	struct gc_engine *engine;
	struct gc_work work;
	struct gc_range_lock range;
	struct gc_completion completion;
	struct gc_request *request; /* that waits for the data, or NULL */
	struct gc_owner owner; /* of the request that brought it about */
	u64 start;
	u32 count;
	u32 stored; /* blocks */
	struct gc_run run; /* being written */
	u8 reserved_slots;
	struct gc_admission as;

	/* For what is read ahead. */
	bool ahead;
	bool held; /* it stays in RAM, and is not stored */
	bool read_to_end;
	bool waits; /* for readers, in the engine's list */
	struct gc_claim claim; /* of the miss that it surrounds */
	u64 run_blocks; /* of the stream that it continues */
	struct gc_sweep *sweep;
	struct list_head readers;
	struct list_head link; /* in the sweep, and then while it waits */
	u64 waits_since;

	void *blocks[];
};

static inline struct gc_fill *gc_fill_of(struct gc_work *work)
{
	return container_of(work, struct gc_fill, work);
}

/* What a fill ahead counts as, so that small ones are not too many. */
static inline u32 gc_fill_weight(u32 blocks)
{
	return max_t(u32, blocks, GC_REGION_BLOCKS / 2);
}

/* These four need the cache's lock. NULL if there are too many fills, or there is no memory. */
struct gc_fill *gc_fill_new(struct gc_engine *engine, u64 start, u64 end, struct gc_admission as);
/* This one has locked its range already. */
struct gc_fill *gc_fill_new_ahead(struct gc_engine *engine, u64 start, u64 end);
/* Locks its range, and queues @first. */
void gc_fill_begin(struct gc_fill *fill, gc_work_fn *first);
/* Moves *@start to the first block that is neither mapped nor has these @locks; returns the end. */
u64 gc_next_gap(struct gc_engine *engine, u64 *start, u64 end, unsigned int locks);

/* Reads it from the origin, serves its request, and stores it. */
gc_work_fn gc_fill_load;
/* Only the first of that, and only the last. */
void gc_fill_read(struct gc_fill *fill, gc_work_fn *then);
gc_work_fn gc_fill_store;
/* Ends the request's fragment from what was read; after an error it sends that as it is. */
void gc_fill_serve(const struct gc_fill *fill, struct gc_request *request);

/*
 * With the cache's lock: starts fills for what is not cached of a range within one span. Returns
 * @end, or where the buffer room ran out.
 */
u64 gc_fill_range(struct gc_engine *engine, u64 start, u64 end, struct gc_admission as);

/* A private copy of a write's fragment, or NULL. It ends in one of the two calls that follow. */
struct gc_fill *gc_fill_copy_of(struct gc_engine *engine, struct gc_request *request);
/* In the same hold of the cache's lock that released the write's range lock. */
void gc_fill_store_copy(struct gc_engine *engine, struct gc_fill *fill);
void gc_fill_free(struct gc_engine *engine, struct gc_fill *fill);

#endif
