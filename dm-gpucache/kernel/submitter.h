/* SPDX-License-Identifier: GPL-2.0 */
/* Submits bios to the origin for those who must not sleep, as RAID5 would make them. */
#ifndef GC_SUBMITTER_H
#define GC_SUBMITTER_H

#include <linux/bio.h>
#include <linux/workqueue.h>

struct gc_submitter {
	struct workqueue_struct *queue;
	struct work_struct work;
	spinlock_t lock;
	struct bio_list waiting;
};

int gc_submitter_init(struct gc_submitter *submitter);
void gc_submitter_exit(struct gc_submitter *submitter);
/* Not from an interrupt. */
void gc_submitter_add(struct gc_submitter *submitter, struct bio *bio);

#endif
