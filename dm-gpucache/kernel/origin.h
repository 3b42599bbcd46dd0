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

	u32 stripe_sectors; /* 0 unless the origin is md's own RAID4, 5 or 6 */
	struct bio_set parts;
	u64 waited_at, whole_until; /* jiffies; hints, which threads may race for */
};

int gc_origin_init(struct gc_origin *origin);
void gc_origin_exit(struct gc_origin *origin);
void gc_origin_describe(struct gc_origin *origin, struct block_device *bdev, u32 stripe_sectors);

/* Whether the bio had better go through the two below than straight to the origin. */
bool gc_origin_wants_parts(const struct gc_origin *origin, struct bio *bio);
/* From a thread of ours that may sleep. */
void gc_origin_submit(struct gc_origin *origin, struct bio *bio);
/* From any other. */
void gc_origin_queue(struct gc_origin *origin, struct bio *bio);

#endif
