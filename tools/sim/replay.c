// SPDX-License-Identifier: GPL-2.0
#include "replay.h"

#include "cache/ram.h"
#include "format/layout.h"
#include "meta/reserve.h"
#include "model.h"
#include "util/cli.h"
#include "util/text.h"

/* The cache keeps a headroom free, which comes on top of the room for data as metadata does. */
static struct gc_layout layout_holding(u32 blocks, u32 extent_blocks)
{
	struct gc_layout layout;
	u32 area = blocks;

	while (area - gc_headroom(area) < blocks)
		area = blocks + gc_headroom(area);
	gc_layout_for_data(area, extent_blocks, &layout);
	return layout;
}

static void run_requests(struct model *model, const struct trace *trace,
			 struct replay_result *result)
{
	for (size_t i = 0; i < trace->count; i++) {
		const struct trace_request *request = &trace->requests[i];
		struct model_outcome outcome =
			model_request(model, request->op, request->sector, request->sectors);
		u64 bytes = (u64)request->sectors * GC_SECTOR_SIZE;

		if (request->op == GC_READ) {
			result->read += bytes;
			result->read_hit += outcome.ssd_sectors * GC_SECTOR_SIZE;
		} else if (request->op == GC_WRITE) {
			result->written += bytes;
		}
	}
}

static int run_loaded(struct model *model, const struct trace *trace, struct replay_result *result)
{
	u64 read_by_load = model_stat(model, GC_DISK_READ_BYTES);

	run_requests(model, trace, result);
	result->origin_read = model_stat(model, GC_DISK_READ_BYTES) - read_by_load;
	result->ssd_data_written =
		model_stat(model, GC_FILL_BYTES) + model_stat(model, GC_WRITE_HIT_BYTES);
	if (model->errors)
		return cli_fail("%llu requests failed in the cache of %s; please report this bug",
				model->errors, text_size(result->size).text);
	return 0;
}

/* A new cache has them. The model moves no data, and does without. */
static u64 memory_with_checksums(struct gc_layout layout)
{
	layout.checksums = true;
	return gc_memory_needed(&layout);
}

int replay(const struct trace *trace, const struct replay_options *options, u64 size,
	   struct replay_result *result)
{
	struct gc_layout layout = layout_holding(size / GC_BLOCK_SIZE, options->extent_blocks);
	struct model model;
	int outcome;

	*result = (struct replay_result){ .size = size,
					  .ssd = layout.ssd_blocks * GC_BLOCK_SIZE,
					  .ram = memory_with_checksums(layout) };
	model_init(&model, &layout, options->mode);
	model.super.settings.value[GC_SET_READ_AROUND] = options->read_around;
	if (model_format(&model) || model_load(&model, ram_available()))
		outcome = cli_fail("not enough memory: a cache of %s needs %s of RAM, here too.\n"
				   "Give a smaller -s or a larger -b.",
				   text_size(size).text, text_size(result->ram).text);
	else
		outcome = run_loaded(&model, trace, result);
	model_destroy(&model);
	return outcome;
}
