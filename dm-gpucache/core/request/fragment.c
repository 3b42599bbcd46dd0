// SPDX-License-Identifier: GPL-2.0
#include "request/fragment.h"
#include "base/stats.h"
#include "meta/journal.h"

static void finish(struct gc_step *step)
{
	gc_env_complete(gc_request_of(step), step->error);
}

void gc_finish_when_durable(struct gc_engine *engine, struct gc_request *request)
{
	gc_park(&request->step, finish, gc_flush_waiters(engine->meta));
}

void gc_request_flush(struct gc_engine *engine, struct gc_request *request)
{
	unsigned long flags;
	bool nothing_to_do;

	spin_lock_irqsave(engine->lock, flags);
	engine->counters[GC_FLUSHES] += request->op == GC_FLUSH;
	nothing_to_do = gc_is_durable(engine->meta, gc_journal_latest(engine->meta)) &&
			!engine->origin->unflushed && gc_ssd_works(engine->ssd);
	if (!nothing_to_do)
		gc_finish_when_durable(engine, request);
	spin_unlock_irqrestore(engine->lock, flags);
	if (nothing_to_do)
		gc_env_complete(request, 0);
}

/* If the SSD comes back, it must find the origin as a power cut would have left it. */
bool gc_held_for_retirement(struct gc_engine *engine, struct gc_request *request)
{
	if (!gc_ssd_has_failed(engine->ssd))
		return false;
	gc_park(&request->step, gc_request_resume,
		gc_commit_waiters(engine->meta, gc_journal_open(engine->meta)));
	return true;
}

void gc_piece_send(struct gc_engine *engine, struct gc_request *request, gc_step_fn *next)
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
	gc_io_then(engine->disks, &request->io, transfer, &request->step);
}

void gc_request_resume(struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);

	request->submitting = false;
	if (step->error)
		gc_env_complete(request, step->error);
	else
		request->serve(request);
}

void gc_piece_done(struct gc_engine *engine, struct gc_request *request, int error)
{
	request->sector += request->piece;
	request->offset += request->piece;
	request->sectors -= request->piece;
	request->avoid_cache = false;
	request->step.run = gc_request_resume;
	if (!error && request->sectors)
		gc_queue_step(&request->step, 0);
	else if (!error && request->fua)
		gc_request_flush(engine, request);
	else
		gc_env_complete(request, error);
}
