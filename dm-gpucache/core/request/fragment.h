/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The request state machine. A request is served in fragments, each of which has one place to go.
 * Within gc_submit() the request is shortened to its first fragment, so that the environment can
 * remap it. A request that had to wait goes through its fragments one by one, on the worker.
 *
 * Once a request is on a waiting list, another thread may own it: whoever put it there must not
 * touch it after dropping the lock.
 */
#ifndef GC_FRAGMENT_H
#define GC_FRAGMENT_H

#include "request/request.h"
#include "request/state.h"

static inline struct gc_request *gc_request_of(struct gc_work *work)
{
	return container_of(work, struct gc_request, work);
}

static inline u64 gc_first_block(const struct gc_request *request)
{
	return request->sector / GC_BLOCK_SECTORS;
}

static inline u64 gc_end_block(const struct gc_request *request, u32 sectors)
{
	return DIV_ROUND_UP(request->sector + sectors, GC_BLOCK_SECTORS);
}

/* How many of the request's sectors lie before @block. */
static inline u32 gc_sectors_before(const struct gc_request *request, u64 block)
{
	return min_t(u64, request->sectors, gc_sectors(block) - request->sector);
}

static inline bool gc_served_by_ssd(const struct gc_engine *engine, const struct gc_extent *extent)
{
	return (extent->flags & GC_DIRTY) || gc_ssd_works(engine->ssd);
}

static inline void gc_fragment_cut(struct gc_request *request, u32 sectors)
{
	request->fragment = sectors;
	if (request->submitting && sectors < request->sectors) {
		request->sectors = sectors;
		gc_env_shorten(request, sectors);
	}
}

static inline void gc_miss_is_over(struct gc_engine *engine, struct gc_request *request)
{
	if (request->missing)
		atomic_add(-1, &engine->misses);
	request->missing = false;
}

/* The work item that starts a request's next fragment, or tries the current one again. */
gc_work_fn gc_request_resume;
/* Sends the fragment to request->dev in the request's own buffer, and then runs @next. */
void gc_fragment_send(struct gc_engine *engine, struct gc_request *request, gc_work_fn *next);
/* On the worker: goes on to the next fragment, or ends the request. */
void gc_fragment_done(struct gc_engine *engine, struct gc_request *request, int error);

/* Ends the request once all writes so far are durable. */
void gc_request_flush(struct gc_engine *engine, struct gc_request *request);
/* With the cache's lock: the same, but always by a commit. */
void gc_finish_when_durable(struct gc_engine *engine, struct gc_request *request);
/* With the cache's lock: true if the request now waits for a failed SSD to be retired. */
bool gc_held_for_retirement(struct gc_engine *engine, struct gc_request *request);
#endif
