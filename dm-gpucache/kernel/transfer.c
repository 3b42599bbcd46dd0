// SPDX-License-Identifier: GPL-2.0
/* The core's transfers, as bios to the two devices. */
#include "bio.h"

#define RESERVED_BIOS 16

struct transfer_bio {
	struct gc_completion *completion;
	enum gc_dev dev;
	enum gc_op op;
	u8 generation;
	bool rechecked;
	struct gc_read_state read;
	struct bio bio;
};

static struct gc_volume *volume_of(const struct transfer_bio *io)
{
	return gc_volume_of(io->completion->disks);
}

static void end_transfer(struct transfer_bio *io)
{
	struct gc_completion *completion = io->completion;
	int error = blk_status_to_errno(io->bio.bi_status);
	enum gc_dev dev = io->dev;
	enum gc_op op = io->op;

	/* First, since the last completion lets the volume go, and its bio sets with it. */
	bio_put(&io->bio);
	gc_transfer_done(completion, dev, op, error);
}

static void bio_ended(struct bio *bio)
{
	struct transfer_bio *io = container_of(bio, struct transfer_bio, bio);

	gc_stall_leave(&volume_of(io)->stall, io->generation);
	if (io->rechecked && !bio->bi_status)
		gc_recheck_queue(&volume_of(io)->recheck, &io->read);
	else
		end_transfer(io);
}

static void send(struct transfer_bio *io, bool may_block)
{
	io->generation = gc_stall_enter(&volume_of(io)->stall, io->dev);
	io->bio.bi_end_io = bio_ended;
	if (io->dev == GC_SSD || may_block)
		submit_bio(&io->bio);
	else
		gc_submitter_add(&volume_of(io)->submitter, &io->bio);
}

static void send_read_again(struct gc_read_state *read)
{
	send(container_of(read, struct transfer_bio, read), false);
}

static void accept_read(struct gc_read_state *read)
{
	end_transfer(container_of(read, struct transfer_bio, read));
}

static struct bio *bio_for_request(struct gc_volume *volume, const struct gc_transfer *transfer)
{
	struct gc_bio *io = gc_bio_of(transfer->request);
	struct bio *bio = gc_bio_clone(volume->bdev[transfer->dev], gc_dm_bio(io),
				       &volume->bios[transfer->dev]);

	bio->bi_iter = io->data;
	bvec_iter_advance(bio->bi_io_vec, &bio->bi_iter, transfer->offset << SECTOR_SHIFT);
	bio->bi_iter.bi_size = transfer->sectors << SECTOR_SHIFT;
	bio->bi_opf &= REQ_SYNC | REQ_META | REQ_PRIO | REQ_IDLE | REQ_BACKGROUND;
	return bio;
}

static void take_owner(struct bio *bio, struct bio *from)
{
	bio_clone_blkg_association(bio, from);
	/* Older kernels have copied the cgroup's state for the volume, not for this device. */
	bio_associate_blkg(bio);
	bio->bi_ioprio = from->bi_ioprio;
}

static struct bio *bio_for_blocks(struct gc_volume *volume, const struct gc_transfer *transfer)
{
	u32 at = transfer->offset, end = at + (transfer->blocks ? transfer->sectors : 0);
	struct bio *bio = gc_bio_alloc(volume->bdev[transfer->dev],
				       DIV_ROUND_UP(end, GC_BLOCK_SECTORS) - at / GC_BLOCK_SECTORS,
				       &volume->bios[transfer->dev]);

	while (at < end) {
		u32 skipped = at % GC_BLOCK_SECTORS;
		u32 sectors = min(end - at, GC_BLOCK_SECTORS - skipped);
		char *block = transfer->blocks[at / GC_BLOCK_SECTORS];
		char *data = block + (skipped << SECTOR_SHIFT);

		__bio_add_page(bio, virt_to_page(data), sectors << SECTOR_SHIFT,
			       offset_in_page(data));
		at += sectors;
	}
	bio->bi_iter.bi_size = transfer->sectors << SECTOR_SHIFT;
	if (transfer->request)
		take_owner(bio, gc_dm_bio(gc_bio_of(transfer->request)));
	/* REQ_SYNC makes RAID5 read for a stripe at once, without waiting for the rest of it. */
	if (!transfer->background)
		bio->bi_opf |= REQ_SYNC;
	return bio;
}

static void set_operation(struct bio *bio, const struct gc_transfer *transfer)
{
	if (transfer->op == GC_DISCARD)
		bio->bi_opf |= REQ_OP_DISCARD;
	else if (transfer->op != GC_READ)
		bio->bi_opf |= REQ_OP_WRITE;
	if (transfer->op == GC_FLUSH)
		bio->bi_opf |= REQ_PREFLUSH;
	if (transfer->fua)
		bio->bi_opf |= REQ_FUA;
}

void gc_env_transfer(struct gc_disks *disks, const struct gc_transfer *transfer,
		     struct gc_completion *completion)
{
	struct gc_volume *volume = gc_volume_of(disks);
	bool from_request = transfer->request && !transfer->blocks && transfer->op != GC_DISCARD;
	struct bio *bio =
		from_request ? bio_for_request(volume, transfer) : bio_for_blocks(volume, transfer);
	struct transfer_bio *io = container_of(bio, struct transfer_bio, bio);

	io->completion = completion;
	io->dev = transfer->dev;
	io->op = transfer->op;
	io->rechecked = transfer->op == GC_READ && !from_request &&
			READ_ONCE(volume->arrays.present[transfer->dev]);
	set_operation(bio, transfer);
	bio->bi_iter.bi_sector = transfer->sector;
	if (io->rechecked)
		gc_recheck_prepare(&volume->recheck, &io->read, bio, transfer->dev);
	send(io, transfer->may_block);
}

int gc_transfers_init(struct gc_volume *volume)
{
	int error;

	volume->recheck.arrays = &volume->arrays;
	volume->recheck.send = send_read_again;
	volume->recheck.accept = accept_read;
	error = gc_submitter_init(&volume->submitter)	  ?:
			gc_recheck_init(&volume->recheck) ?:
			gc_stall_init(&volume->stall, &volume->disks);
	for (int dev = 0; dev < GC_DEV_COUNT && !error; dev++)
		error = bioset_init(&volume->bios[dev], RESERVED_BIOS,
				    offsetof(struct transfer_bio, bio), BIOSET_NEED_BVECS);
	return error;
}

void gc_transfers_exit(struct gc_volume *volume)
{
	gc_recheck_exit(&volume->recheck);
	gc_stall_exit(&volume->stall);
	gc_submitter_exit(&volume->submitter);
	for (int dev = 0; dev < GC_DEV_COUNT; dev++)
		bioset_exit(&volume->bios[dev]);
}
