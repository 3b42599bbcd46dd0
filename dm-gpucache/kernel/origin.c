// SPDX-License-Identifier: GPL-2.0
#include "origin.h"
#include "compat.h"

void gc_origin_queue(struct gc_origin *origin, struct bio *bio)
{
	spin_lock(&origin->lock);
	bio_list_add(&origin->waiting, bio);
	spin_unlock(&origin->lock);
	queue_work(origin->queue, &origin->work);
}

static void submit_waiting(struct work_struct *work)
{
	struct gc_origin *origin = container_of(work, struct gc_origin, work);
	struct bio_list bios;
	struct blk_plug plug;
	struct bio *bio;

	spin_lock(&origin->lock);
	bios = origin->waiting;
	bio_list_init(&origin->waiting);
	spin_unlock(&origin->lock);

	blk_start_plug(&plug);
	while ((bio = bio_list_pop(&bios))) {
		submit_bio(bio);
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
	return origin->queue ? 0 : -ENOMEM;
}

void gc_origin_exit(struct gc_origin *origin)
{
	if (origin->queue)
		destroy_workqueue(origin->queue);
}
