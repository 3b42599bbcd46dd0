/* SPDX-License-Identifier: GPL-2.0 */
/*
 * While md's RAID5 starts a reshape, it serves reads from the wrong disks and reports success. On a
 * bare array that is one wrong read. We would keep it, or write it somewhere. So a read into our
 * own memory counts only if no array has changed its shape since it was sent, and is otherwise
 * repeated.
 */
#ifndef GC_RECHECK_H
#define GC_RECHECK_H

#include "arrays.h"

/* What it takes to judge and repeat one read. */
struct gc_read_state {
	struct list_head link;
	struct bio *bio;
	struct bvec_iter iter;
	u32 shape_changes;
	unsigned short vectors;
	u8 dev;
};

struct gc_recheck {
	struct gc_arrays *arrays;
	void (*send)(struct gc_read_state *read);
	void (*accept)(struct gc_read_state *read);
	struct workqueue_struct *queue;
	struct work_struct work;
	spinlock_t lock;
	struct list_head reads;
};

/* The caller has set the first three fields. */
int gc_recheck_init(struct gc_recheck *recheck);
void gc_recheck_exit(struct gc_recheck *recheck);

/* Just before @bio is sent. */
void gc_recheck_prepare(struct gc_recheck *recheck, struct gc_read_state *read, struct bio *bio,
			enum gc_dev dev);
/* From its completion, if it succeeded. */
void gc_recheck_queue(struct gc_recheck *recheck, struct gc_read_state *read);

#endif
