// SPDX-License-Identifier: GPL-2.0
#include "request/submit.h"
#include "request/discard.h"
#include "request/fragment.h"
#include "request/read.h"
#include "request/write.h"

static void count_origin_remap(struct gc_engine *engine, const struct gc_request *request)
{
	struct gc_traffic *traffic = &engine->disks->traffic[GC_ORIGIN][request->op];

	atomic64_inc(&traffic->ios);
	atomic64_add(request->sectors, &traffic->sectors);
}

enum gc_map_result gc_engine_submit(struct gc_engine *engine, struct gc_request *request)
{
	enum gc_map_result mapped = GC_TAKEN;

	request->engine = engine;
	request->work.wq = &engine->wq;
	request->submitting = true;
	request->avoid_cache = false;
	request->missing = false;
	request->offset = 0;
	request->counted = 0;
	request->missed = 0;
	request->block = NULL;
	request->fill = NULL;
	if (request->op == GC_FLUSH) {
		gc_request_flush(engine, request);
	} else if (unlikely(!request->sectors)) {
		gc_env_complete(request, 0);
	} else if (request->op == GC_READ) {
		request->serve = gc_read_serve;
		mapped = gc_read_fragment(engine, request);
	} else if (unlikely(engine->origin->read_only)) {
		gc_env_complete(request, -EROFS);
	} else if (request->op == GC_WRITE) {
		request->serve = gc_write_serve;
		mapped = gc_write_fragment(engine, request);
	} else {
		request->serve = gc_discard_serve;
		request->work.run = gc_request_resume;
		gc_queue_work(&request->work, 0);
	}
	/* Remaps to the SSD are counted under locks that they take anyway. */
	if (mapped == GC_REMAP && request->dev == GC_ORIGIN)
		count_origin_remap(engine, request);
	return mapped;
}

bool gc_engine_remap_done(struct gc_engine *engine, struct gc_request *request, int error)
{
	if (unlikely(error) && !request->speculative)
		atomic64_inc(&engine->disks->traffic[request->dev][request->op].errors);
	if (request->op == GC_READ)
		return gc_read_remap_done(engine, request, error);
	return gc_write_remap_done(engine, request, error);
}
