/* SPDX-License-Identifier: GPL-2.0 */
/* Writing through a cache in two image files. */
#ifndef TESTS_TOOLS_REQUESTS_H
#define TESTS_TOOLS_REQUESTS_H

#include <err.h>

#include "cache/ssd.h"
#include "gpucache.h"
#include "util/cli.h"

struct job {
	struct gc_user_request request;
	bool over;
};

static struct device devices[GC_DEV_COUNT];

static void job_done(struct gc_user_request *request, int error)
{
	if (error)
		errx(1, "a request failed: %s", strerror(-error));
	container_of(request, struct job, request)->over = true;
}

/* Returns how many sectors the cache took. */
static u32 submit(struct gc_cache *cache, enum gc_op op, u64 sector, u32 sectors, void *data)
{
	struct job job = { .request = { .data = data, .accepted = sectors, .done = job_done } };
	struct gc_request *request = &job.request.core;

	*request = (struct gc_request){ .op = op, .sector = sector, .sectors = sectors };
	if (gc_submit(cache, request) == GC_REMAP) {
		int error = device_write(&devices[request->dev], data,
					 job.request.accepted * GC_SECTOR_SIZE,
					 request->dev_sector * GC_SECTOR_SIZE);

		job.over = gc_remap_done(cache, request, error);
	}
	while (!job.over)
		gc_runtime_run_for(1);
	return job.request.accepted;
}

static void expect_ok(enum gc_error err)
{
	if (err)
		errx(1, "%s", gc_error_text(err));
}

#endif
