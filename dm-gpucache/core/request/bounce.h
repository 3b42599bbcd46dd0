/* SPDX-License-Identifier: GPL-2.0 */
/* Whole blocks in memory of our own, for the requests that cannot be remapped. */
#ifndef GC_BOUNCE_H
#define GC_BOUNCE_H

#include "base/workqueue.h"
#include "meta/verify.h"

struct gc_engine;

/* With the cache's lock: gives request->block a block, or else makes the request wait for one. */
bool gc_bounce_get(struct gc_engine *engine, struct gc_request *request);
void gc_bounce_put(struct gc_engine *engine, struct gc_request *request);
/* With the cache's lock: true if the write now waits, since snapshots have enough memory. */
bool gc_waits_for_snapshots(struct gc_engine *engine, struct gc_request *request);
/* With the cache's lock, when a write to the SSD has ended. */
void gc_offer_memory(struct gc_engine *engine);

/*
 * With the cache's lock, as a reader: the SSD has failed to return this block, or to return it right.
 * Dirty data is marked lost. Clean data is dropped, and fetched again if it is pinned.
 */
void gc_give_up_block(struct gc_engine *engine, struct gc_place place);

/*
 * Brings the block at the request's start into request->block, from wherever it is, then runs
 * @then.
 */
void gc_block_load(struct gc_engine *engine, struct gc_request *request, gc_work_fn *then);

#endif
