// SPDX-License-Identifier: GPL-2.0
#include "model.h"

#include <sys/mman.h>

/* As many as a block device would have in flight for one large request. */
#define QUEUE_DEPTH 64u

struct fragment {
	struct gc_user_request user;
	struct model *model;
};

static size_t metadata_bytes(const struct model *model)
{
	return model->super.layout.area[GC_AREA_DATA].start * GC_BLOCK_SIZE;
}

/* Where the model keeps an SSD sector, or NULL for one that it forgets. The mirrors are one. */
static u8 *metadata_at(const struct model *model, u64 sector)
{
	const struct gc_area *area = model->super.layout.area;
	u64 mirror_start = area[GC_AREA_LOG_B].start * GC_BLOCK_SECTORS;

	if (sector >= mirror_start + area[GC_AREA_LOG_B].blocks * GC_BLOCK_SECTORS)
		return NULL;
	if (sector >= mirror_start)
		sector -= mirror_start - area[GC_AREA_LOG_A].start * GC_BLOCK_SECTORS;
	if (sector * GC_SECTOR_SIZE >= metadata_bytes(model) ||
	    (model->started && !model->keeps_log))
		return NULL;
	return model->metadata + sector * GC_SECTOR_SIZE;
}

static void move_metadata(const struct gc_io *io, u8 *kept)
{
	for (u32 at = 0; at < io->sectors; at += GC_BLOCK_SECTORS, kept += GC_BLOCK_SIZE) {
		size_t bytes = min_t(u32, io->sectors - at, GC_BLOCK_SECTORS) * GC_SECTOR_SIZE;

		if (io->op == GC_READ)
			memcpy(gc_io_sector(io, at), kept, bytes);
		else
			memcpy(kept, gc_io_sector(io, at), bytes);
	}
}

static void io_at_once(struct gc_backend *backend, const struct gc_io *io,
		       struct gc_completion *completion)
{
	struct model *model = container_of(backend, struct model, backend);
	u8 *kept = io->dev == GC_SSD ? metadata_at(model, io->sector) : NULL;

	if (io->blocks && kept)
		move_metadata(io, kept);
	/* The origin must keep its fingerprint from one load to the next. */
	if (io->dev == GC_ORIGIN && io->op == GC_READ && !model->started)
		for (u32 i = 0; i < io->sectors; i++)
			memset(gc_io_sector(io, i), 0, GC_SECTOR_SIZE);
	gc_io_done(completion, io->dev, io->op, 0);
}

void model_init(struct model *model, const struct gc_layout *layout, enum gc_mode mode)
{
	*model = (struct model){
		.backend = { .disks = { .ssd_sectors = layout->ssd_blocks * GC_BLOCK_SECTORS,
					.origin_sectors = MODEL_ORIGIN_SECTORS,
					.ssd_sector_size = GC_SECTOR_SIZE,
					.origin_sector_size = GC_SECTOR_SIZE,
					.origin_discards = true },
			     .io = io_at_once },
		.super = { .name = "model",
			   .uuid = "simulated cache",
			   .origin_sectors = MODEL_ORIGIN_SECTORS,
			   .origin_sector_size = GC_SECTOR_SIZE,
			   .layout = *layout },
	};
	gc_settings_complete(&model->super.settings);
	model->super.settings.value[GC_SET_MODE] = mode;
	gc_runtime_hooks.virtual_time = true;
}

enum gc_error model_format(struct model *model)
{
	/* Most of it is never touched, and for a large SSD it may exceed the machine's memory. */
	void *memory = mmap(NULL, metadata_bytes(model), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return GC_NO_MEMORY;
	model->metadata = memory;
	return gc_format(&model->backend.disks, &model->super);
}

enum gc_error model_load(struct model *model, u64 memory_limit)
{
	struct gc_report report;
	enum gc_error err = gc_open(&model->backend.disks, memory_limit, &report, &model->cache);

	if (!err)
		err = gc_start(model->cache, false);
	model->started = !err;
	return err;
}

void model_unload(struct model *model)
{
	if (model->started)
		gc_stop(model->cache);
	if (model->cache)
		gc_close(model->cache);
	model->started = false;
	model->cache = NULL;
}

void model_destroy(struct model *model)
{
	model_unload(model);
	if (model->metadata)
		munmap(model->metadata, metadata_bytes(model));
	gc_runtime_reset();
}

static void fragment_ended(struct gc_user_request *user, int error)
{
	struct model *model = container_of(user, struct fragment, user)->model;

	model->errors += !!error;
	if (!--model->pending)
		gc_event_signal(&model->all_done);
}

/* Returns how many sectors the core accepted. */
static u32 submit(struct fragment *fragment, struct model_outcome *outcome)
{
	struct gc_request *request = &fragment->user.core;
	struct model *model = fragment->model;

	fragment->user.accepted = request->sectors;
	fragment->user.done = fragment_ended;
	model->pending++;
	outcome->fragments++;
	if (gc_submit(model->cache, request) == GC_REMAP) {
		if (request->dev == GC_SSD)
			outcome->ssd_sectors += fragment->user.accepted;
		if (gc_remap_done(model->cache, request, 0))
			model->pending--;
	}
	return fragment->user.accepted;
}

static void settle(struct model *model)
{
	while (model->pending)
		gc_event_wait(&model->all_done);
	while (gc_runtime_step())
		continue;
}

struct model_outcome model_request(struct model *model, enum gc_op op, u64 sector, u64 sectors)
{
	struct model_outcome outcome = { 0, 0 };
	struct fragment fragments[QUEUE_DEPTH];

	gc_runtime_advance(1);
	while (sectors) {
		for (u32 i = 0; i < QUEUE_DEPTH && sectors; i++) {
			u32 most = op == GC_DISCARD ?
					   1u << 30 :
					   GC_BOUNDARY_SECTORS - sector % GC_BOUNDARY_SECTORS;
			u32 accepted;

			fragments[i] = (struct fragment){ .model = model };
			fragments[i].user.core.op = op;
			fragments[i].user.core.sector = sector;
			fragments[i].user.core.sectors = min_t(u64, sectors, most);
			accepted = submit(&fragments[i], &outcome);
			sector += accepted;
			sectors -= accepted;
		}
		settle(model);
	}
	return outcome;
}

u64 model_stat(struct model *model, enum gc_stat stat)
{
	struct gc_status status;

	gc_get_status(model->cache, &status);
	return status.stat[stat];
}
