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

struct gc_engine;

struct gc_fill {
	struct gc_engine *engine;
	struct gc_work work;
	struct gc_range_lock range;
	struct gc_completion completion;
	struct gc_request *request; /* that waits for the data, or NULL */
	u64 start;
	u32 count;
	u32 stored; /* blocks */
	struct gc_run run; /* being written */
	u8 reserved_slots;
	struct gc_admission as;
	void *blocks[];
};

/*
 * With the cache's lock, for a fragment that misses these blocks. True if a fill has taken it over.
 * Should that fail, it sends the fragment as it is, and the request's work item runs after that.
 */
bool gc_fill_for_miss(struct gc_engine *engine, struct gc_request *request, u64 start, u64 end);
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

/* With the cache's lock, which it may drop. New fills make it wait only so long. */
void gc_block_for_fills(struct gc_engine *engine);

#endif
