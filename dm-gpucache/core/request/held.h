/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Prefetched data that has no place on the SSD. Its fill stays in RAM until the stream has read it,
 * so a pass evicts nothing and wears nothing. The fill keeps its range lock meanwhile, and a write
 * cancels that as it does any fill's.
 */
#ifndef GC_HELD_H
#define GC_HELD_H

#include "request/fill.h"

/* The work item of such a fill once it has been read. */
gc_work_fn gc_held_serve;

/* The rest needs the cache's lock. Before the fill is read: */
void gc_hold(struct gc_fill *fill);

static inline bool gc_is_held(const struct gc_range_lock *fill)
{
	return container_of(fill, struct gc_fill, range)->held;
}

/* Takes over a fragment that lies within the fill, as gc_fill_serve() does. */
void gc_held_read(struct gc_range_lock *fill, struct gc_request *request);
/* Lets go of what has waited for its reader for this long. */
void gc_held_drop(struct gc_engine *engine, u32 ms);

/* Waits until the fills are stored or dropped, and may drop the lock. New ones add only so much. */
void gc_block_for_fills(struct gc_engine *engine);

#endif
