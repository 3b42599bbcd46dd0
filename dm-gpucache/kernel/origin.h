/* SPDX-License-Identifier: GPL-2.0 */
/* How bios reach the origin, which may sleep in submission and cares how they are cut. */
#ifndef GC_ORIGIN_H
#define GC_ORIGIN_H

#include <linux/bio.h>
#include <linux/workqueue.h>

struct gc_origin {
	struct workqueue_struct *queue;
	struct work_struct work;
	spinlock_t lock;
	struct bio_list waiting;
	u32 waiting_count;

	u32 stripe_sectors; /* 0 unless the origin is md's own RAID4, 5 or 6 */
	struct bio_set parts;
	u64 waited_at, whole_until; /* jiffies; hints, which threads may race for */
};

int gc_origin_init(struct gc_origin *origin);
void gc_origin_exit(struct gc_origin *origin);
void gc_origin_describe(struct gc_origin *origin, struct block_device *bdev, u32 stripe_sectors);

/* From a thread of ours that may sleep. */
void gc_origin_submit(struct gc_origin *origin, struct bio *bio);
/* From any other. */
void gc_origin_queue(struct gc_origin *origin, struct bio *bio);
/* Queues a remapped bio if it is better sent in parts. */
bool gc_origin_divert(struct gc_origin *origin, struct bio *bio);

#endif
