/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The request state machine. A request is served in pieces, each of which has one place to go.
 * Within gc_submit() the request is shortened to its first piece, so that the environment can remap
 * it. A request that had to wait goes through its pieces one by one, on the worker.
 *
 * Once a request is on a waiting list, another thread may own it: whoever put it there must not
 * touch it after dropping the lock.
 */
#ifndef GC_PIECE_H
#define GC_PIECE_H

#include "cache.h"

static inline struct gc_request *gc_request_of(struct gc_step *step)
{
	return container_of(step, struct gc_request, step);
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

static inline bool gc_served_by_ssd(const struct gc_cache *cache, const struct gc_extent *extent)
{
	return (extent->flags & GC_DIRTY) || likely(READ_ONCE(cache->state) == GC_STATE_OK);
}

static inline void gc_piece_cut(struct gc_request *request, u32 sectors)
{
	request->piece = sectors;
	if (request->submitting && sectors < request->sectors) {
		request->sectors = sectors;
		gc_env_shorten(request, sectors);
	}
}

/* The step that starts a request's next piece, or tries the current one again. */
gc_step_fn gc_request_resume;
/* Sends the piece to request->dev in the request's own buffer, and then runs @next. */
void gc_piece_send(struct gc_cache *cache, struct gc_request *request, gc_step_fn *next);
/* On the worker: goes on to the next piece, or ends the request. */
void gc_piece_done(struct gc_cache *cache, struct gc_request *request, int error);

/* With the cache's lock: ends the request once all writes so far are durable. */
void gc_finish_when_durable(struct gc_cache *cache, struct gc_request *request);
/* With the cache's lock: true if the request now waits for a failed SSD to be retired. */
bool gc_held_for_retirement(struct gc_cache *cache, struct gc_request *request);
/* With the cache's lock: gives request->block a block, or else makes the request wait for one. */
bool gc_scratch_take(struct gc_cache *cache, struct gc_request *request);
void gc_scratch_return(struct gc_cache *cache, struct gc_request *request);

/* Each starts a piece. With GC_REMAP the caller sends it, and then calls the step after it. */
enum gc_verdict gc_read_piece(struct gc_cache *cache, struct gc_request *request);
gc_step_fn gc_read_sent;
enum gc_verdict gc_write_piece(struct gc_cache *cache, struct gc_request *request);
gc_step_fn gc_write_sent;
gc_step_fn gc_discard_piece;

/* With the cache's lock: maps or unmaps what a write has done. False if there is no room yet. */
bool gc_write_land(struct gc_cache *cache, struct gc_request *request);
/* What a write's piece sends: its scratch block, its private copy, or the caller's buffer. */
struct gc_transfer gc_write_transfer(struct gc_request *request);
/* Brings the block at the request's start into request->block, then runs @then. */
void gc_block_load(struct gc_cache *cache, struct gc_request *request, gc_step_fn *then);
/* Decides where a write's piece goes and claims it. False if the request now waits. */
bool gc_write_route(struct gc_cache *cache, struct gc_request *request);

#endif
