// SPDX-License-Identifier: GPL-2.0
#include "piece.h"

static void finish(struct gc_cache *cache __maybe_unused, struct gc_step *step)
{
	gc_env_complete(gc_request_of(step), step->error);
}

void gc_finish_when_durable(struct gc_cache *cache, struct gc_request *request)
{
	gc_park(&request->step, finish, gc_flush_waiters(cache));
}

static void flush(struct gc_cache *cache, struct gc_request *request)
{
	unsigned long flags;
	bool nothing_to_do;

	spin_lock_irqsave(&cache->lock, flags);
	cache->counters[GC_FLUSHES] += request->op == GC_FLUSH;
	nothing_to_do = gc_journal_latest(&cache->journal) <= cache->journal.durable &&
			!cache->origin_unflushed && cache->state == GC_STATE_OK;
	if (!nothing_to_do)
		gc_finish_when_durable(cache, request);
	spin_unlock_irqrestore(&cache->lock, flags);
	if (nothing_to_do)
		gc_env_complete(request, 0);
}

/* If the SSD comes back, it must find the origin as a power cut would have left it. */
bool gc_held_for_retirement(struct gc_cache *cache, struct gc_request *request)
{
	if (likely(cache->state != GC_STATE_SSD_FAILED))
		return false;
	gc_park(&request->step, gc_request_resume,
		gc_commit_waiters(cache, cache->journal.open->number));
	return true;
}

/* One at a time, since thousands may wait for the few blocks. */
static void offer_scratch(struct gc_cache *cache)
{
	struct gc_step *first;

	if (!cache->scratch_count || list_empty(&cache->scratch_waiters))
		return;
	first = list_first_entry(&cache->scratch_waiters, struct gc_step, link);
	list_del(&first->link);
	gc_queue_step(first, 0);
}

/* The request may no longer need a block, or may have to wait for something else. */
static void take_turn(struct gc_cache *cache, struct gc_step *step)
{
	gc_request_resume(cache, step);
	spin_lock_irq(&cache->lock);
	offer_scratch(cache);
	spin_unlock_irq(&cache->lock);
}

bool gc_scratch_take(struct gc_cache *cache, struct gc_request *request)
{
	if (!cache->scratch_count) {
		gc_park(&request->step, take_turn, &cache->scratch_waiters);
		return false;
	}
	request->block = cache->scratch[--cache->scratch_count];
	return true;
}

void gc_scratch_return(struct gc_cache *cache, struct gc_request *request)
{
	if (!request->block)
		return;
	cache->scratch[cache->scratch_count++] = request->block;
	request->block = NULL;
	offer_scratch(cache);
}

void gc_piece_send(struct gc_cache *cache, struct gc_request *request, gc_step_fn *next)
{
	struct gc_transfer transfer = {
		.dev = request->dev,
		.op = request->op,
		.sector = request->dev_sector,
		.sectors = request->piece,
		.request = request,
		.offset = request->offset,
	};

	request->step.run = next;
	gc_io_then(cache, &request->io, transfer, &request->step);
}

void gc_request_resume(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);

	request->submitting = false;
	if (step->error) {
		gc_env_complete(request, step->error);
	} else if (request->op == GC_DISCARD) {
		gc_discard_piece(cache, step);
	} else if (request->op == GC_READ) {
		if (gc_read_piece(cache, request) == GC_REMAP)
			gc_piece_send(cache, request, gc_read_sent);
	} else if (gc_write_piece(cache, request) == GC_REMAP) {
		gc_piece_send(cache, request, gc_write_sent);
	}
}

void gc_piece_done(struct gc_cache *cache, struct gc_request *request, int error)
{
	request->sector += request->piece;
	request->offset += request->piece;
	request->sectors -= request->piece;
	request->avoid_cache = false;
	request->step.run = gc_request_resume;
	if (!error && request->sectors)
		gc_queue_step(&request->step, 0);
	else if (!error && request->fua)
		flush(cache, request);
	else
		gc_env_complete(request, error);
}

static void count_origin_remap(struct gc_cache *cache, const struct gc_request *request)
{
	struct gc_traffic *traffic = &cache->disks->traffic[GC_ORIGIN][request->op];

	atomic64_inc(&traffic->transfers);
	atomic64_add(request->sectors, &traffic->sectors);
}

enum gc_verdict gc_submit(struct gc_cache *cache, struct gc_request *request)
{
	enum gc_verdict verdict = GC_TAKEN;

	request->step.worker = &cache->worker;
	request->submitting = true;
	request->avoid_cache = false;
	request->offset = 0;
	request->counted = 0;
	request->block = NULL;
	request->fill = NULL;
	if (request->op == GC_FLUSH) {
		flush(cache, request);
	} else if (unlikely(!request->sectors)) {
		gc_env_complete(request, 0);
	} else if (request->op == GC_READ) {
		verdict = gc_read_piece(cache, request);
	} else if (unlikely(cache->read_only)) {
		gc_env_complete(request, -EROFS);
	} else if (request->op == GC_WRITE) {
		verdict = gc_write_piece(cache, request);
	} else {
		request->step.run = gc_request_resume;
		gc_queue_step(&request->step, 0);
	}
	/* Remaps to the SSD are counted under locks that they take anyway. */
	if (verdict == GC_REMAP && request->dev == GC_ORIGIN)
		count_origin_remap(cache, request);
	return verdict;
}

static bool remapped_read_done(struct gc_cache *cache, struct gc_request *request, int error)
{
	if (request->dev == GC_ORIGIN)
		return true;
	if (error && !request->speculative) {
		request->step.run = gc_read_sent;
		gc_queue_step(&request->step, error);
		return false;
	}
	gc_reader_leave(cache, request->reader);
	return true;
}

static bool remapped_write_done(struct gc_cache *cache, struct gc_request *request, int error)
{
	bool fua = request->fua, landed;
	unsigned long flags;

	spin_lock_irqsave(&cache->lock, flags);
	landed = !error && gc_write_land(cache, request);
	if (landed && fua)
		gc_finish_when_durable(cache, request);
	spin_unlock_irqrestore(&cache->lock, flags);
	if (!landed) {
		request->step.run = gc_write_sent;
		gc_queue_step(&request->step, error);
	}
	return landed && !fua;
}

bool gc_remap_done(struct gc_cache *cache, struct gc_request *request, int error)
{
	if (unlikely(error) && !request->speculative)
		atomic64_inc(&cache->disks->traffic[request->dev][request->op].errors);
	if (request->op == GC_READ)
		return remapped_read_done(cache, request, error);
	return remapped_write_done(cache, request, error);
}
