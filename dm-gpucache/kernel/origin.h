/* SPDX-License-Identifier: GPL-2.0 */
/* Submits bios to the origin for those who must not sleep, as RAID5 would make them. */
#ifndef GC_ORIGIN_H
#define GC_ORIGIN_H

#include <linux/bio.h>
#include <linux/workqueue.h>

struct gc_origin {
	struct workqueue_struct *queue;
	struct work_struct work;
	spinlock_t lock;
	struct bio_list waiting;
};

int gc_origin_init(struct gc_origin *origin);
void gc_origin_exit(struct gc_origin *origin);
/* Not from an interrupt. */
void gc_origin_queue(struct gc_origin *origin, struct bio *bio);

#endif
