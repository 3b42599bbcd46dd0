// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "array.h"

#define MAX_DISKS 16u
#define MAX_WORKERS 128u
#define HDD_NS_PER_SECTOR 3012u
#define HDD_SEEK_NS 5170000u
#define HDD_FULL_STROKE_NS 14e6
#define HDD_SORT_WINDOW 64u
#define HDD_DEADLINE_NS 500000000u
#define SSD_FLUSH_NS 1000000u
#define NS_PER_MS 1000000u

struct worker {
	struct gc_user_request user;
	u64 sector, end; /* what is left of its piece */
	bool busy;
};

/* One I/O of the core, or else a worker's remapped request. */
struct transfer {
	struct gc_completion *completion;
	struct worker *worker;
	enum gc_dev dev;
	enum gc_op op;
	u32 parts;
};

struct part {
	struct list_head link;
	struct transfer *transfer;
	u64 sector, arrived, done;
	u32 sectors;
};

struct device {
	struct list_head queue;
	struct part *current;
	u64 arm;
};

static struct model *model;
static struct array_shape shape;
static struct device disks[MAX_DISKS + 1]; /* and the SSD after them */
static u64 now;

static u64 positioning_ns(const struct device *disk, u64 to)
{
	u64 distance = to > disk->arm ? to - disk->arm : disk->arm - to;
	double stroke = (double)distance * (shape.disks - 1) / gc_sectors(shape.blocks);
	u64 seek = HDD_SEEK_NS + HDD_FULL_STROKE_NS * sqrt(stroke);

	return to >= disk->arm ? min_t(u64, seek, distance * HDD_NS_PER_SECTOR) : seek;
}

static struct part *nearest(struct device *disk)
{
	struct part *part, *best = list_first_entry(&disk->queue, struct part, link);
	u64 cost = now < best->arrived + HDD_DEADLINE_NS ? U64_MAX : 0;
	u32 seen = 0;

	list_for_each_entry(part, &disk->queue, link) {
		if (!cost || ++seen > HDD_SORT_WINDOW)
			break;
		if (positioning_ns(disk, part->sector) < cost) {
			cost = positioning_ns(disk, part->sector);
			best = part;
		}
	}
	return best;
}

static u64 ssd_ns(const struct part *part)
{
	if (part->transfer->op == GC_FLUSH)
		return SSD_FLUSH_NS;
	return part->sectors * (part->transfer->op == GC_READ ? 205ull : 341ull);
}

static void start_next(struct device *device)
{
	bool is_ssd = device == &disks[shape.disks];
	struct part *part;

	if (device->current || list_empty(&device->queue))
		return;
	part = is_ssd ? list_first_entry(&device->queue, struct part, link) : nearest(device);
	list_del(&part->link);
	part->done = now + (is_ssd ? ssd_ns(part) :
				     positioning_ns(device, part->sector) +
					     (u64)part->sectors * HDD_NS_PER_SECTOR);
	device->arm = part->sector + part->sectors;
	device->current = part;
}

static void add_part(struct transfer *transfer, u32 disk, u64 sector, u32 sectors)
{
	struct part *part = allocated(malloc(sizeof(*part)));

	*part = (struct part){
		.transfer = transfer, .sector = sector, .sectors = sectors, .arrived = now
	};
	transfer->parts++;
	list_add_tail(&part->link, &disks[disk].queue);
	start_next(&disks[disk]);
}

/* md's left-symmetric layout. */
static void add_chunks(struct transfer *transfer, u64 sector, u32 sectors)
{
	u32 chunk = gc_sectors(shape.chunk_blocks), data_disks = shape.disks - 1;

	for (u32 length; sectors; sector += length, sectors -= length) {
		u64 stripe = sector / chunk / data_disks, at = stripe * chunk + sector % chunk;
		u32 parity = data_disks - stripe % shape.disks, index = sector / chunk % data_disks;

		length = min_t(u32, sectors, chunk - sector % chunk);
		add_part(transfer, (parity + 1 + index) % shape.disks, at, length);
		if (transfer->op == GC_WRITE && !index)
			add_part(transfer, parity, at, length);
	}
}

static void send(struct transfer what, u64 sector, u32 sectors)
{
	struct transfer *transfer = allocated(malloc(sizeof(*transfer)));

	*transfer = what;
	if (what.dev == GC_SSD)
		add_part(transfer, shape.disks, sector, sectors);
	else
		add_chunks(transfer, sector, sectors);
}

static void timed_io(struct gc_backend *backend __maybe_unused, const struct gc_io *io,
		     struct gc_completion *completion)
{
	if (io->dev == GC_ORIGIN && io->op != GC_READ && io->op != GC_WRITE)
		gc_io_done(completion, io->dev, io->op, 0);
	else
		send((struct transfer){ completion, NULL, io->dev, io->op, 0 }, io->sector,
		     io->sectors);
}

static void request_ended(struct gc_user_request *user, int error)
{
	if (error)
		fail("a request failed");
	container_of(user, struct worker, user)->busy = false;
}

static void end_part(struct device *device)
{
	struct transfer *transfer = device->current->transfer;

	free(device->current);
	device->current = NULL;
	start_next(device);
	if (--transfer->parts)
		return;
	if (transfer->completion)
		gc_io_done(transfer->completion, transfer->dev, transfer->op, 0);
	else if (gc_remap_done(model->cache, &transfer->worker->user.core, 0))
		request_ended(&transfer->worker->user, 0);
	free(transfer);
}

/* Goes on to the end of the next I/O. False if none is running. */
static bool advance(void)
{
	struct device *first = NULL;

	for (struct device *device = disks; device <= &disks[shape.disks]; device++)
		if (device->current && (!first || device->current->done < first->current->done))
			first = device;
	if (!first)
		return false;
	gc_runtime_advance(first->current->done / NS_PER_MS - now / NS_PER_MS);
	now = first->current->done;
	end_part(first);
	return true;
}

void array_attach(struct model *to, struct array_shape as)
{
	model = to;
	shape = as;
	for (u32 i = 0; i <= shape.disks; i++) {
		disks[i] = (struct device){ .current = NULL };
		INIT_LIST_HEAD(&disks[i].queue);
	}
	model->backend.io = timed_io;
	gc_runtime_hooks.idle = advance;
}

static void submit(struct worker *worker, const struct job *job)
{
	struct gc_request *request = &worker->user.core;
	u64 end = min_t(u64, worker->end, round_up(worker->sector + 1, GC_BOUNDARY_SECTORS));

	worker->user = (struct gc_user_request){ .done = request_ended };
	request->op = job->op;
	request->sector = worker->sector;
	request->sectors = min_t(u64, end - worker->sector, gc_sectors(job->request_blocks));
	worker->user.accepted = request->sectors;
	worker->busy = true;
	if (gc_submit(model->cache, request) == GC_REMAP)
		send((struct transfer){ NULL, worker, request->dev, job->op, 0 },
		     request->dev_sector, worker->user.accepted);
	worker->sector += worker->user.accepted;
}

/* Returns whether any of them is busy. */
static bool feed(struct worker *workers, const struct job *job, const u32 *order, u32 *taken)
{
	bool busy = false;

	for (struct worker *worker = workers; worker < workers + job->workers; worker++) {
		if (worker->sector == worker->end && !worker->busy && *taken < job->pieces) {
			u32 piece = job->seed ? order[*taken] : *taken;

			++*taken;
			worker->sector = gc_sectors(job->start + piece * job->piece_blocks);
			worker->end = worker->sector + gc_sectors(job->piece_blocks);
		}
		if (!worker->busy && worker->sector < worker->end)
			submit(worker, job);
		busy |= worker->busy;
	}
	return busy;
}

double array_run(struct job job)
{
	static struct worker workers[MAX_WORKERS];
	u64 seed = job.seed << 32, began = now;
	u32 *order = shuffled(&seed, job.pieces), taken = 0;

	while (feed(workers, &job, order, &taken)) {
		if (gc_runtime_step() || advance())
			continue;
		gc_runtime_advance(1);
		now += NS_PER_MS;
	}
	free(order);
	return (now - began) / 1e9;
}

void array_sleep(u32 seconds)
{
	gc_runtime_run_for(seconds * 1000);
}
