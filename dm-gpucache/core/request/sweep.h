/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads ahead in sweeps across the origin, a few stripes at a time. A disk that is handed many long
 * reads at once, cut into chunks, seeks to and fro among them. Under the cache's lock.
 */
#ifndef GC_SWEEP_H
#define GC_SWEEP_H

#include "request/fill.h"

/* Takes a list of locked fills in origin order. The work item of each runs when its turn comes. */
void gc_sweep_add(struct gc_engine *engine, struct list_head *fills);
/* Once that fill has been read, or will not be. */
void gc_sweep_done(struct gc_engine *engine, const struct gc_fill *fill);

#endif
