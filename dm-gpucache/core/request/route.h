/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides where the next fragment of a write goes, and takes all that it needs: a range lock,
 * slots, SSD blocks and a bounce block. It takes all or nothing, so a waiting write holds nothing
 * up. Everything here runs under the cache's lock.
 */
#ifndef GC_ROUTE_H
#define GC_ROUTE_H

#include "base/env.h"

struct gc_engine;

/* False if the request now waits. */
bool gc_write_route(struct gc_engine *engine, struct gc_request *request);

#endif
