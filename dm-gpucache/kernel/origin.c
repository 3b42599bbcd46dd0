// SPDX-License-Identifier: GPL-2.0
/*
 * md's one RAID5 thread finds each page by walking its bio from the start, so a stripe costs it
 * less in short bios. Under a plug it still sees the stripe whole, unless its stripe cache runs out
 * between two of them: then it makes us sleep, and reads the disks for the half that it has. So
 * stripes go in parts only while md does not keep us waiting.
 */
#include <linux/major.h>

#include "compat.h"
#include "origin.h"

#define PART_SECTORS 128u
#define RESERVED_PARTS 16
/* The first write after 200 ms of rest waits too, for md's superblocks. */
#define REPEATED_WAIT_MS 200
#define WHOLE_SECONDS 600
/* Read misses wait in the same queue. */
#define MAX_DIVERTED 32u

void gc_origin_describe(struct gc_origin *origin, struct block_device *bdev, u32 stripe_sectors)
{
	/* A layer in between, such as dm-crypt, would pass the parts on under no plug of ours. */
	bool md_parity = bdev->bd_disk->major == MD_MAJOR && gc_bdev_has_parity(bdev);

	origin->stripe_sectors = md_parity && stripe_sectors > PART_SECTORS ? stripe_sectors : 0;
}

static bool wants_parts(const struct gc_origin *origin, struct bio *bio)
{
	return origin->stripe_sectors && bio_op(bio) == REQ_OP_WRITE &&
	       bio_sectors(bio) >= origin->stripe_sectors &&
	       get_jiffies_64() >= READ_ONCE(origin->whole_until);
}

/* @bio itself is not sent: older versions of md overwrite the error of a part with its own. */
static void submit_parts(struct gc_origin *origin, struct bio *bio)
{
	for (u32 sent = 0; sent < bio_sectors(bio); sent += PART_SECTORS) {
		struct bio *part = gc_bio_clone(bio->bi_bdev, bio, &origin->parts);

		bio_trim(part, sent, min(bio_sectors(bio) - sent, PART_SECTORS));
		bio_chain(part, bio);
		submit_bio(part);
	}
	bio_endio(bio);
}

static void note_wait(struct gc_origin *origin, u64 began)
{
	u64 now = get_jiffies_64();

	if (began < READ_ONCE(origin->waited_at) + msecs_to_jiffies(REPEATED_WAIT_MS))
		WRITE_ONCE(origin->whole_until, now + WHOLE_SECONDS * HZ);
	WRITE_ONCE(origin->waited_at, now);
}

void gc_origin_submit(struct gc_origin *origin, struct bio *bio)
{
	unsigned long sleeps = current->nvcsw;
	u64 began = get_jiffies_64();

	if (!wants_parts(origin, bio)) {
		submit_bio(bio);
		return;
	}
	submit_parts(origin, bio);
	if (current->nvcsw != sleeps)
		note_wait(origin, began);
}

void gc_origin_queue(struct gc_origin *origin, struct bio *bio)
{
	spin_lock(&origin->lock);
	bio_list_add(&origin->waiting, bio);
	WRITE_ONCE(origin->waiting_count, origin->waiting_count + 1);
	spin_unlock(&origin->lock);
	queue_work(origin->queue, &origin->work);
}

bool gc_origin_divert(struct gc_origin *origin, struct bio *bio)
{
	if (!wants_parts(origin, bio) || READ_ONCE(origin->waiting_count) >= MAX_DIVERTED)
		return false;
	gc_origin_queue(origin, bio);
	return true;
}

static void submit_waiting(struct work_struct *work)
{
	struct gc_origin *origin = container_of(work, struct gc_origin, work);
	struct bio_list bios;
	struct blk_plug plug;
	struct bio *bio;

	spin_lock(&origin->lock);
	bios = origin->waiting;
	WRITE_ONCE(origin->waiting_count, 0);
	bio_list_init(&origin->waiting);
	spin_unlock(&origin->lock);

	blk_start_plug(&plug);
	while ((bio = bio_list_pop(&bios))) {
		gc_origin_submit(origin, bio);
		cond_resched();
	}
	blk_finish_plug(&plug);
}

int gc_origin_init(struct gc_origin *origin)
{
	spin_lock_init(&origin->lock);
	bio_list_init(&origin->waiting);
	INIT_WORK(&origin->work, submit_waiting);
	origin->queue = alloc_ordered_workqueue("gcache-origin", WQ_MEM_RECLAIM);
	if (!origin->queue)
		return -ENOMEM;
	return bioset_init(&origin->parts, RESERVED_PARTS, 0, 0);
}

void gc_origin_exit(struct gc_origin *origin)
{
	if (origin->queue)
		destroy_workqueue(origin->queue);
	bioset_exit(&origin->parts);
}
