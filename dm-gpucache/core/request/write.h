/* SPDX-License-Identifier: GPL-2.0 */
/* Writes: to the SSD or to the origin, as route.h decides. */
#ifndef GC_WRITE_H
#define GC_WRITE_H

#include "request/request.h"

/* Starts a fragment. With GC_REMAP the caller sends it, and calls the next when it has ended. */
enum gc_map_result gc_write_fragment(struct gc_engine *engine, struct gc_request *request);
bool gc_write_remap_done(struct gc_engine *engine, struct gc_request *request, int error);
/* Starts a fragment on the worker, and sends it too. */
void gc_write_serve(struct gc_request *request);

#endif
