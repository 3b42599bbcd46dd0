/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fetches more than a miss has asked for. Each call needs the cache's lock, and is for a fragment
 * that misses blocks which no lock is on. True if one of the fills has taken that fragment over.
 */
#ifndef GC_AHEAD_H
#define GC_AHEAD_H

#include "policy/admission.h"
#include "request/request.h"

/* The window around an admitted @miss, as far as there is room for it. */
bool gc_read_around(struct gc_engine *engine, struct gc_request *request,
		    const struct gc_miss *miss);
/* From the fragment up to *@end, which it lowers if buffers are short. */
bool gc_prefetch(struct gc_engine *engine, struct gc_request *request, u64 run, u64 *end);

#endif
