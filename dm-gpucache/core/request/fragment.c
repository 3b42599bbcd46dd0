// SPDX-License-Identifier: GPL-2.0
#include "request/fragment.h"
#include "base/stats.h"
#include "meta/journal.h"

static void finish(struct gc_work *work)
{
	gc_env_complete(gc_request_of(work), work->error);
}

void gc_finish_when_durable(struct gc_engine *engine, struct gc_request *request)
{
	lockdep_assert_held(engine->lock);
	gc_defer(&request->work, finish, gc_flush_waiters(engine->meta));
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
	lockdep_assert_held(engine->lock);
	if (!gc_ssd_has_failed(engine->ssd))
		return false;
	gc_defer(&request->work, gc_request_resume,
		 gc_commit_waiters(engine->meta, gc_journal_open(engine->meta)));
	return true;
}

void gc_fragment_send(struct gc_engine *engine, struct gc_request *request, gc_work_fn *next)
{
	struct gc_io io = {
		.dev = request->dev,
		.op = request->op,
		.sector = request->dev_sector,
		.sectors = request->fragment,
		.request = request,
		.offset = request->offset,
	};

	request->work.run = next;
	gc_io_then(engine->disks, &request->completion, io, &request->work);
}

void gc_request_resume(struct gc_work *work)
{
	struct gc_request *request = gc_request_of(work);

	request->submitting = false;
	if (work->error)
		gc_env_complete(request, work->error);
	else
		request->serve(request);
}

void gc_fragment_done(struct gc_engine *engine, struct gc_request *request, int error)
{
	gc_miss_is_over(engine, request);
	request->sector += request->fragment;
	request->offset += request->fragment;
	request->sectors -= request->fragment;
	request->avoid_cache = false;
	request->work.run = gc_request_resume;
	if (!error && request->sectors)
		gc_queue_work(&request->work, 0);
	else if (!error && request->fua)
		gc_request_flush(engine, request);
	else
		gc_env_complete(request, error);
}
