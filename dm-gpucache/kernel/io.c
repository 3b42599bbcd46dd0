// SPDX-License-Identifier: GPL-2.0
/* The I/O that the core issues, as bios to the two devices. */
#include "bio.h"

#define RESERVED_BIOS 16

struct own_bio {
	struct gc_completion *completion;
	enum gc_dev dev;
	enum gc_op op;
	u8 generation;
	bool rechecked;
	struct gc_read_state read;
	struct bio bio;
};

static struct gc_volume *volume_of(const struct own_bio *own)
{
	return gc_volume_of(own->completion->disks);
}

static void end_io(struct own_bio *own)
{
	struct gc_completion *completion = own->completion;
	int error = blk_status_to_errno(own->bio.bi_status);
	enum gc_dev dev = own->dev;
	enum gc_op op = own->op;

	/* First, since the last completion lets the volume go, and its bio sets with it. */
	bio_put(&own->bio);
	gc_io_done(completion, dev, op, error);
}

static void bio_ended(struct bio *bio)
{
	struct own_bio *own = container_of(bio, struct own_bio, bio);

	gc_stall_leave(&volume_of(own)->stall, own->generation);
	if (own->rechecked && !bio->bi_status)
		gc_recheck_queue(&volume_of(own)->recheck, &own->read);
	else
		end_io(own);
}

static void send(struct own_bio *own, bool may_block)
{
	own->generation = gc_stall_enter(&volume_of(own)->stall, own->dev);
	own->bio.bi_end_io = bio_ended;
	if (own->dev == GC_SSD || may_block)
		submit_bio(&own->bio);
	else
		gc_submitter_add(&volume_of(own)->submitter, &own->bio);
}

static void send_read_again(struct gc_read_state *read)
{
	send(container_of(read, struct own_bio, read), false);
}

static void accept_read(struct gc_read_state *read)
{
	end_io(container_of(read, struct own_bio, read));
}

static struct bio *bio_for_request(struct gc_volume *volume, const struct gc_io *io)
{
	struct gc_bio *owner = gc_bio_of(io->request);
	struct bio *bio =
		gc_bio_clone(volume->bdev[io->dev], gc_dm_bio(owner), &volume->bios[io->dev]);

	bio->bi_iter = owner->data;
	if (owner->snapshot.count)
		gc_snapshot_lend(&owner->snapshot, bio);
	else
		bvec_iter_advance(bio->bi_io_vec, &bio->bi_iter, io->offset << SECTOR_SHIFT);
	bio->bi_iter.bi_size = io->sectors << SECTOR_SHIFT;
	bio->bi_opf &= REQ_SYNC | REQ_META | REQ_PRIO | REQ_IDLE | REQ_BACKGROUND;
	return bio;
}

static void set_owner(struct bio *bio, const struct gc_io *io)
{
	struct gc_owner owner = { NULL, 0 };

	if (io->owner) {
		owner = *io->owner;
	} else if (io->request) {
		struct bio *from = gc_dm_bio(gc_bio_of(io->request));

		owner = (struct gc_owner){ gc_bio_css(from), from->bi_ioprio };
	}
	if (owner.cgroup)
		bio_associate_blkg_from_css(bio, owner.cgroup);
	bio->bi_ioprio = owner.priority;
}

static struct bio *bio_for_blocks(struct gc_volume *volume, const struct gc_io *io)
{
	u32 at = io->offset, end = at + (io->blocks ? io->sectors : 0);
	struct bio *bio = gc_bio_alloc(volume->bdev[io->dev],
				       DIV_ROUND_UP(end, GC_BLOCK_SECTORS) - at / GC_BLOCK_SECTORS,
				       &volume->bios[io->dev]);

	while (at < end) {
		u32 skipped = at % GC_BLOCK_SECTORS;
		u32 sectors = min(end - at, GC_BLOCK_SECTORS - skipped);
		char *block = io->blocks[at / GC_BLOCK_SECTORS];
		char *data = block + (skipped << SECTOR_SHIFT);

		__bio_add_page(bio, virt_to_page(data), sectors << SECTOR_SHIFT,
			       offset_in_page(data));
		at += sectors;
	}
	bio->bi_iter.bi_size = io->sectors << SECTOR_SHIFT;
	set_owner(bio, io);
	/* REQ_SYNC makes RAID5 read for a stripe at once, without waiting for the rest of it. */
	if (!io->background)
		bio->bi_opf |= REQ_SYNC;
	return bio;
}

static void set_operation(struct bio *bio, const struct gc_io *io)
{
	if (io->op == GC_DISCARD)
		bio->bi_opf |= REQ_OP_DISCARD;
	else if (io->op != GC_READ)
		bio->bi_opf |= REQ_OP_WRITE;
	if (io->op == GC_FLUSH)
		bio->bi_opf |= REQ_PREFLUSH;
	if (io->fua)
		bio->bi_opf |= REQ_FUA;
}

void gc_env_submit_io(struct gc_disks *disks, const struct gc_io *io,
		      struct gc_completion *completion)
{
	struct gc_volume *volume = gc_volume_of(disks);
	bool from_request = io->request && !io->blocks && io->op != GC_DISCARD;
	struct bio *bio = from_request ? bio_for_request(volume, io) : bio_for_blocks(volume, io);
	struct own_bio *own = container_of(bio, struct own_bio, bio);

	own->completion = completion;
	own->dev = io->dev;
	own->op = io->op;
	own->rechecked =
		io->op == GC_READ && !from_request && READ_ONCE(volume->arrays.present[io->dev]);
	set_operation(bio, io);
	bio->bi_iter.bi_sector = io->sector;
	if (own->rechecked)
		gc_recheck_prepare(&volume->recheck, &own->read, bio, io->dev);
	send(own, io->may_block);
}

int gc_io_init(struct gc_volume *volume)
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
				    offsetof(struct own_bio, bio), BIOSET_NEED_BVECS);
	return error;
}

void gc_io_exit(struct gc_volume *volume)
{
	gc_recheck_exit(&volume->recheck);
	gc_stall_exit(&volume->stall);
	gc_submitter_exit(&volume->submitter);
	for (int dev = 0; dev < GC_DEV_COUNT; dev++)
		bioset_exit(&volume->bios[dev]);
}
