// SPDX-License-Identifier: GPL-2.0
#include "submitter.h"
#include "compat.h"

void gc_submitter_add(struct gc_submitter *submitter, struct bio *bio)
{
	spin_lock(&submitter->lock);
	bio_list_add(&submitter->waiting, bio);
	spin_unlock(&submitter->lock);
	queue_work(submitter->queue, &submitter->work);
}

static void submit_waiting(struct work_struct *work)
{
	struct gc_submitter *submitter = container_of(work, struct gc_submitter, work);
	struct bio_list bios;
	struct blk_plug plug;
	struct bio *bio;

	spin_lock(&submitter->lock);
	bios = submitter->waiting;
	bio_list_init(&submitter->waiting);
	spin_unlock(&submitter->lock);

	blk_start_plug(&plug);
	while ((bio = bio_list_pop(&bios))) {
		submit_bio(bio);
		cond_resched();
	}
	blk_finish_plug(&plug);
}

int gc_submitter_init(struct gc_submitter *submitter)
{
	spin_lock_init(&submitter->lock);
	bio_list_init(&submitter->waiting);
	INIT_WORK(&submitter->work, submit_waiting);
	submitter->queue = alloc_ordered_workqueue("gcache-origin", WQ_MEM_RECLAIM);
	return submitter->queue ? 0 : -ENOMEM;
}

void gc_submitter_exit(struct gc_submitter *submitter)
{
	if (submitter->queue)
		destroy_workqueue(submitter->queue);
}
