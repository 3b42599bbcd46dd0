// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>

#include "recheck.h"

#define POLL_MS 20

void gc_recheck_prepare(struct gc_recheck *recheck, struct gc_read_state *read, struct bio *bio,
			enum gc_dev dev)
{
	read->bio = bio;
	read->iter = bio->bi_iter;
	read->vectors = bio->bi_vcnt;
	read->dev = dev;
	read->shape_changes = READ_ONCE(recheck->arrays->shape_changes);
}

void gc_recheck_queue(struct gc_recheck *recheck, struct gc_read_state *read)
{
	unsigned long flags;

	spin_lock_irqsave(&recheck->lock, flags);
	list_add_tail(&read->link, &recheck->reads);
	/* Under the lock: once the read is accepted, the volume may go. */
	queue_work(recheck->queue, &recheck->work);
	spin_unlock_irqrestore(&recheck->lock, flags);
}

/* In the same bio, since allocating one could wait for those that we hold. */
static void repeat(struct gc_recheck *recheck, struct gc_read_state *read)
{
	struct bio *bio = read->bio;

	gc_bio_reset(bio, recheck->arrays->bdev[read->dev]);
	bio->bi_iter = read->iter;
	bio->bi_vcnt = read->vectors;
	gc_recheck_prepare(recheck, read, bio, read->dev);
	recheck->send(read);
}

static void judge_reads(struct work_struct *work)
{
	struct gc_recheck *recheck = container_of(work, struct gc_recheck, work);
	struct gc_read_state *read, *next;
	LIST_HEAD(reads);

	/* First, so that the arrays are asked after each of these has ended. */
	spin_lock_irq(&recheck->lock);
	list_splice_init(&recheck->reads, &reads);
	spin_unlock_irq(&recheck->lock);
	if (list_empty(&reads))
		return;
	while (!gc_arrays_are_steady(recheck->arrays))
		msleep(POLL_MS);
	list_for_each_entry_safe(read, next, &reads, link) {
		if (read->shape_changes == READ_ONCE(recheck->arrays->shape_changes))
			recheck->accept(read);
		else
			repeat(recheck, read);
	}
}

int gc_recheck_init(struct gc_recheck *recheck)
{
	spin_lock_init(&recheck->lock);
	INIT_LIST_HEAD(&recheck->reads);
	INIT_WORK(&recheck->work, judge_reads);
	recheck->queue = alloc_ordered_workqueue("gcache-recheck", WQ_MEM_RECLAIM);
	return recheck->queue ? 0 : -ENOMEM;
}

void gc_recheck_exit(struct gc_recheck *recheck)
{
	if (recheck->queue)
		destroy_workqueue(recheck->queue);
}
