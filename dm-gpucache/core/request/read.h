/* SPDX-License-Identifier: GPL-2.0 */
/* Reads: hits, misses, and what to do when the SSD fails one. */
#ifndef GC_READ_H
#define GC_READ_H

#include "request/request.h"

/* Starts a fragment. With GC_REMAP the caller sends it, and calls the next when it has ended. */
enum gc_map_result gc_read_fragment(struct gc_engine *engine, struct gc_request *request);
bool gc_read_remap_done(struct gc_engine *engine, struct gc_request *request, int error);
/* Starts a fragment on the worker, and sends it too. */
void gc_read_serve(struct gc_request *request);

#endif
