/* SPDX-License-Identifier: GPL-2.0 */
/* What a read miss fetches: itself, the rest of its window, or what its stream reads next. */
#ifndef GC_MISS_H
#define GC_MISS_H

#include "request/request.h"

/*
 * With the cache's lock, for a fragment that misses these blocks. True if a fill has taken it over.
 * Should that fail, it sends the fragment as it is, and the request's work item runs after that.
 */
bool gc_fill_for_miss(struct gc_engine *engine, struct gc_request *request, u64 start, u64 end);

#endif
