// SPDX-License-Identifier: GPL-2.0
#include <linux/highmem.h>
#include <linux/percpu.h>

#include "bio.h"

#define TIMED_ONE_IN 32
#define MAX_BACKLOG 4096
#define DISCARD_WEIGHT 128
#define THROTTLE_MS 20

static DEFINE_PER_CPU(unsigned int, reads_seen);

/* A block of a volume with small sectors may come in pieces that the SSD cannot take. */
static noinline bool buffer_is_ragged(const struct gc_volume *volume, struct bio *bio)
{
	u32 misalignment = volume->disks.ssd_sector_size - 1;
	struct bvec_iter iter;
	struct bio_vec vector;

	if (bio->bi_iter.bi_sector << SECTOR_SHIFT & misalignment)
		return true;
	bio_for_each_bvec(vector, bio, iter)
		if ((vector.bv_offset | vector.bv_len) & misalignment)
			return true;
	return false;
}

static bool describe(const struct gc_volume *volume, struct bio *bio, struct gc_request *request)
{
	request->sector = bio->bi_iter.bi_sector;
	request->sectors = bio_sectors(bio);
	request->fua = bio->bi_opf & REQ_FUA;
	request->speculative = bio->bi_opf & REQ_RAHEAD;
	request->blockwise = false;
	if (bio_op(bio) == REQ_OP_DISCARD) {
		request->op = GC_DISCARD;
	} else if (bio->bi_opf & REQ_PREFLUSH) {
		/* dm sends a flush on its own, and any data after it. */
		request->op = GC_FLUSH;
	} else {
		request->op = bio_op(bio) == REQ_OP_READ ? GC_READ : GC_WRITE;
		request->blockwise = volume->checks_buffers && buffer_is_ragged(volume, bio);
		return bio_op(bio) == REQ_OP_READ || bio_op(bio) == REQ_OP_WRITE;
	}
	return true;
}

/*
 * A write that waits in the core holds nothing that would slow its submitter, and page cache
 * writeback would queue up millions. The sleep has a limit, because the bios that this task has
 * just remapped are not sent before it returns.
 */
static noinline void throttle(struct gc_volume *volume)
{
	wait_event_timeout(volume->backlog_eased, atomic_read(&volume->backlog) < MAX_BACKLOG,
			   msecs_to_jiffies(THROTTLE_MS));
}

static void join_backlog(struct gc_volume *volume, struct gc_bio *io)
{
	if (unlikely(atomic_read(&volume->backlog) >= MAX_BACKLOG))
		throttle(volume);
	io->weight = io->request.op == GC_DISCARD ? DISCARD_WEIGHT : 1;
	atomic_add(io->weight, &volume->backlog);
}

static void leave_backlog(struct gc_volume *volume, const struct gc_bio *io)
{
	int left = atomic_sub_return(io->weight, &volume->backlog);

	if (unlikely(left < MAX_BACKLOG && left + io->weight >= MAX_BACKLOG))
		wake_up_all(&volume->backlog_eased);
}

/* All that these two call is inlined, but for the rare paths, which are marked noinline. */
__flatten int gc_bio_map(struct gc_volume *volume, struct bio *bio)
{
	struct gc_bio *io = dm_per_bio_data(bio, sizeof(*io));
	struct gc_request *request = &io->request;

	if (unlikely(!describe(volume, bio, request)))
		return DM_MAPIO_KILL;
	io->data = bio->bi_iter;
	io->copied = bio->bi_iter;
	io->ended_by_core = false;
	io->started_ns = 0;
	io->weight = 0;
	if (request->op == GC_WRITE || request->op == GC_DISCARD)
		join_backlog(volume, io);
	if (request->op == GC_READ && this_cpu_inc_return(reads_seen) % TIMED_ONE_IN == 0)
		io->started_ns = ktime_get_ns();
	/* The core makes FUA writes durable itself, and must not wait for anybody to poll. */
	bio->bi_opf &= ~(REQ_FUA | REQ_POLLED);
	if (gc_submit(volume->cache, request) == GC_TAKEN)
		return DM_MAPIO_SUBMITTED;
	io->generation = gc_stall_enter(&volume->stall, request->dev);
	bio_set_dev(bio, volume->bdev[request->dev]);
	bio->bi_iter.bi_sector = request->dev_sector;
	return DM_MAPIO_REMAPPED;
}

__flatten int gc_bio_end(struct gc_volume *volume, struct bio *bio, blk_status_t status)
{
	struct gc_bio *io = dm_per_bio_data(bio, sizeof(*io));

	if (!io->ended_by_core) {
		gc_stall_leave(&volume->stall, io->generation);
		if (!gc_remap_done(volume->cache, &io->request,
				   status ? blk_status_to_errno(status) : 0))
			return DM_ENDIO_INCOMPLETE;
	}
	if (io->weight)
		leave_backlog(volume, io);
	if (unlikely(io->started_ns) && !status)
		gc_note_latency(volume->cache, !io->ended_by_core && io->request.dev == GC_SSD,
				ktime_get_ns() - io->started_ns);
	return DM_ENDIO_DONE;
}

void gc_env_complete(struct gc_request *request, int error)
{
	struct gc_bio *io = gc_bio_of(request);
	struct bio *bio = gc_dm_bio(io);

	io->ended_by_core = true;
	bio->bi_status = errno_to_blk_status(error);
	bio_endio(bio);
}

void gc_env_shorten(struct gc_request *request, u32 sectors)
{
	dm_accept_partial_bio(gc_dm_bio(gc_bio_of(request)), sectors);
}

static void copy(struct gc_request *request, u32 offset, char *memory, u32 sectors, bool to_request)
{
	struct gc_bio *io = gc_bio_of(request);
	struct bio *bio = gc_dm_bio(io);
	sector_t start = io->data.bi_sector + offset;

	if (start < io->copied.bi_sector)
		io->copied = io->data;
	bio_advance_iter(bio, &io->copied, (start - io->copied.bi_sector) << SECTOR_SHIFT);
	for (u32 left = sectors << SECTOR_SHIFT; left;) {
		struct bio_vec vector = bio_iter_iovec(bio, io->copied);
		u32 bytes = min(left, vector.bv_len);

		if (to_request)
			memcpy_to_page(vector.bv_page, vector.bv_offset, memory, bytes);
		else
			memcpy_from_page(memory, vector.bv_page, vector.bv_offset, bytes);
		bvec_iter_advance(bio->bi_io_vec, &io->copied, bytes);
		memory += bytes;
		left -= bytes;
	}
	io->copied.bi_sector = start + sectors;
}

void gc_env_copy_from_request(struct gc_request *request, u32 offset, void *to, u32 sectors)
{
	copy(request, offset, to, sectors, false);
}

void gc_env_copy_to_request(struct gc_request *request, u32 offset, const void *from, u32 sectors)
{
	copy(request, offset, (char *)from, sectors, true);
}
