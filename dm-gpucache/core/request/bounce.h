/* SPDX-License-Identifier: GPL-2.0 */
/* Whole blocks in memory of our own, for the requests that cannot be remapped. */
#ifndef GC_BOUNCE_H
#define GC_BOUNCE_H

#include "base/workqueue.h"

struct gc_engine;

/* With the cache's lock: gives request->block a block, or else makes the request wait for one. */
bool gc_bounce_get(struct gc_engine *engine, struct gc_request *request);
void gc_bounce_put(struct gc_engine *engine, struct gc_request *request);

/*
 * Brings the block at the request's start into request->block, from wherever it is, then runs
 * @then.
 */
void gc_block_load(struct gc_engine *engine, struct gc_request *request, gc_work_fn *then);

#endif
