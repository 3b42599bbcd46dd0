// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>
#include <linux/highmem.h>
#include <linux/ioprio.h>
#include <linux/percpu.h>

#include "bio.h"

#define TIMED_ONE_IN 32
#define MAX_WRITES 4096
#define MAX_DISCARDS 32
#define THROTTLE_MS 20

static DEFINE_PER_CPU(unsigned int, reads_seen);

/* A block may come in parts that the origin would take, and the SSD does not. */
static bool buffer_is_unaligned(const struct gc_volume *volume, struct bio *bio)
{
	struct bvec_iter iter;
	struct bio_vec vector;

	if (bio->bi_iter.bi_sector << SECTOR_SHIFT & (volume->disks.ssd_sector_size - 1))
		return true;
	bio_for_each_bvec(vector, bio, iter)
		if ((vector.bv_offset | vector.bv_len) & volume->buffer_mask)
			return true;
	return false;
}

/* Some kernels give a bio its submitter's priority only further down, which a worker would hide. */
static void settle_priority(struct bio *bio)
{
	if (IOPRIO_PRIO_CLASS(bio->bi_ioprio) == IOPRIO_CLASS_NONE && current->io_context)
		bio->bi_ioprio = current->io_context->ioprio;
}

static bool describe(const struct gc_volume *volume, struct bio *bio, struct gc_request *request)
{
	request->sector = bio->bi_iter.bi_sector;
	request->sectors = bio_sectors(bio);
	request->fua = bio->bi_opf & REQ_FUA;
	request->speculative = bio->bi_opf & REQ_RAHEAD;
	request->needs_bounce = false;
	settle_priority(bio);
	request->idle = IOPRIO_PRIO_CLASS(bio->bi_ioprio) == IOPRIO_CLASS_IDLE;
	if (bio_op(bio) == REQ_OP_DISCARD) {
		request->op = GC_DISCARD;
	} else if (bio->bi_opf & REQ_PREFLUSH) {
		/* dm sends a flush on its own, and any data after it. */
		request->op = GC_FLUSH;
	} else {
		request->op = bio_op(bio) == REQ_OP_READ ? GC_READ : GC_WRITE;
		request->needs_bounce = volume->buffer_mask && buffer_is_unaligned(volume, bio);
		return bio_op(bio) == REQ_OP_READ || bio_op(bio) == REQ_OP_WRITE;
	}
	return true;
}

/*
 * A write that waits in the core holds nothing that would slow its submitter, and page cache
 * writeback would queue up millions. The sleep has a limit, because the bios that this task has
 * just remapped are not sent before it returns.
 */
static bool throttle(struct gc_backlog *backlog, const struct bio *bio)
{
	if (bio->bi_opf & REQ_NOWAIT)
		return false;
	wait_event_timeout(backlog->eased, atomic_read(&backlog->count) < backlog->limit,
			   msecs_to_jiffies(THROTTLE_MS));
	return true;
}

/* False if it would have to wait, and must not. */
static bool join_backlog(struct gc_backlog *backlog, struct gc_bio *io, const struct bio *bio)
{
	if (unlikely(atomic_read(&backlog->count) >= backlog->limit) && !throttle(backlog, bio))
		return false;
	io->backlog = backlog;
	atomic_inc(&backlog->count);
	return true;
}

static void leave_backlog(struct gc_backlog *backlog)
{
	if (unlikely(atomic_dec_return(&backlog->count) == backlog->limit - 1))
		wake_up_all(&backlog->eased);
}

void gc_bios_init(struct gc_volume *volume)
{
	volume->writes.limit = MAX_WRITES;
	volume->discards.limit = MAX_DISCARDS;
	init_waitqueue_head(&volume->writes.eased);
	init_waitqueue_head(&volume->discards.eased);
}

int gc_bio_map(struct gc_volume *volume, struct bio *bio)
{
	struct gc_bio *io = dm_per_bio_data(bio, sizeof(*io));
	struct gc_request *request = &io->request;
	bool nowait = bio->bi_opf & REQ_NOWAIT;

	if (unlikely(!describe(volume, bio, request)))
		return DM_MAPIO_KILL;
	io->data = bio->bi_iter;
	io->copied = bio->bi_iter;
	io->job = gc_jobs_find(&volume->jobs, bio);
	io->ended_by_core = false;
	io->remapped_to_ssd = false;
	io->snapshot.count = 0;
	io->started_ns = 0;
	io->backlog = NULL;
	if ((request->op == GC_WRITE || request->op == GC_DISCARD) &&
	    !join_backlog(request->op == GC_WRITE ? &volume->writes : &volume->discards, io, bio)) {
		gc_env_complete(request, -EAGAIN);
		return DM_MAPIO_SUBMITTED;
	}
	if (request->op == GC_READ && this_cpu_inc_return(reads_seen) % TIMED_ONE_IN == 0)
		io->started_ns = ktime_get_ns();
	/*
	 * The core makes FUA writes durable itself, must not wait for anybody to poll, and would
	 * take a device's EAGAIN for a fault.
	 */
	bio->bi_opf &= ~(REQ_FUA | REQ_POLLED | REQ_NOWAIT);
	/* Early, since it also gives the bio its cgroup, which the core's own bios take from it. */
	bio_set_dev(bio, volume->bdev[GC_SSD]);
	if (gc_submit(volume->cache, request) == GC_TAKEN)
		return DM_MAPIO_SUBMITTED;
	io->generation = gc_stall_enter(&volume->stall, request->dev);
	bio->bi_iter.bi_sector = request->dev_sector;
	io->remapped_to_ssd = request->dev == GC_SSD;
	if (io->snapshot.count)
		gc_snapshot_lend(&io->snapshot, bio);
	if (likely(io->remapped_to_ssd))
		return DM_MAPIO_REMAPPED;
	bio_set_dev(bio, volume->bdev[GC_ORIGIN]);
	if (!nowait)
		return DM_MAPIO_REMAPPED;
	gc_submitter_add(&volume->submitter, bio);
	return DM_MAPIO_SUBMITTED;
}

static void count_for_job(struct gc_volume *volume, const struct gc_bio *io)
{
	u32 sectors = io->data.bi_size >> SECTOR_SHIFT;

	if (io->request.op == GC_READ)
		gc_jobs_count_read(&volume->jobs, io->job, sectors, io->request.missed);
	else if (io->request.op == GC_WRITE)
		gc_jobs_count_write(&volume->jobs, io->job, sectors);
}

int gc_bio_end(struct gc_volume *volume, struct bio *bio, blk_status_t status)
{
	struct gc_bio *io = dm_per_bio_data(bio, sizeof(*io));

	if (!io->ended_by_core) {
		gc_stall_leave(&volume->stall, io->generation);
		if (io->snapshot.count)
			bio->bi_io_vec = io->snapshot.buffer;
		if (!gc_remap_done(volume->cache, &io->request,
				   status ? blk_status_to_errno(status) : 0))
			return DM_ENDIO_INCOMPLETE;
	}
	if (likely(!status))
		count_for_job(volume, io);
	if (io->backlog)
		leave_backlog(io->backlog);
	if (unlikely(io->started_ns) && !status)
		gc_note_latency(volume->cache, io->remapped_to_ssd,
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
	gc_bio_of(request)->data.bi_size = sectors << SECTOR_SHIFT;
	dm_accept_partial_bio(gc_dm_bio(gc_bio_of(request)), sectors);
}

/* Brings io->copied to @offset. That is quick if the last copy has ended there. */
static void seek(struct gc_bio *io, u32 offset)
{
	sector_t start = io->data.bi_sector + offset;

	if (start < io->copied.bi_sector)
		io->copied = io->data;
	if (start > io->copied.bi_sector)
		bio_advance_iter(gc_dm_bio(io), &io->copied,
				 (start - io->copied.bi_sector) << SECTOR_SHIFT);
}

/* The next piece of the buffer: up to @most bytes of one page. */
static __always_inline struct bio_vec next_piece(struct gc_bio *io, u32 most)
{
	struct bio *bio = gc_dm_bio(io);
	struct bio_vec vector = bio_iter_iovec(bio, io->copied);

	vector.bv_len = min(most, vector.bv_len);
	bvec_iter_advance(bio->bi_io_vec, &io->copied, vector.bv_len);
	return vector;
}

static void copy(struct gc_request *request, u32 offset, char *memory, u32 sectors, bool to_request)
{
	struct gc_bio *io = gc_bio_of(request);

	seek(io, offset);
	for (u32 left = sectors << SECTOR_SHIFT; left;) {
		struct bio_vec piece = next_piece(io, left);

		if (to_request)
			memcpy_to_page(piece.bv_page, piece.bv_offset, memory, piece.bv_len);
		else
			memcpy_from_page(memory, piece.bv_page, piece.bv_offset, piece.bv_len);
		memory += piece.bv_len;
		left -= piece.bv_len;
	}
	io->copied.bi_sector += sectors;
}

void gc_env_copy_from_request(struct gc_request *request, u32 offset, void *to, u32 sectors)
{
	copy(request, offset, to, sectors, false);
}

struct gc_owner gc_env_get_owner(struct gc_request *request)
{
	struct bio *bio = gc_dm_bio(gc_bio_of(request));
	struct cgroup_subsys_state *css = gc_bio_css(bio);

	if (css)
		css_get(css);
	return (struct gc_owner){ css, bio->bi_ioprio };
}

void gc_env_put_owner(struct gc_owner owner)
{
	if (owner.cgroup)
		css_put(owner.cgroup);
}

void gc_env_copy_to_request(struct gc_request *request, u32 offset, const void *from, u32 sectors)
{
	copy(request, offset, (char *)from, sectors, true);
}

u32 gc_env_request_crc(struct gc_request *request, u32 offset, u32 seed)
{
	struct gc_bio *io = gc_bio_of(request);

	seek(io, offset);
	for (u32 left = GC_BLOCK_SIZE; left;) {
		struct bio_vec piece = next_piece(io, left);

		/* A 64-bit kernel has all pages mapped. */
		seed = gc_crc32c(seed, page_address(piece.bv_page) + piece.bv_offset, piece.bv_len);
		left -= piece.bv_len;
	}
	io->copied.bi_sector += GC_BLOCK_SECTORS;
	return seed;
}
