/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that run work items: all that cannot be done in a submitter or an interrupt. */
#ifndef GC_WORKQUEUE_H
#define GC_WORKQUEUE_H

#include "base/task.h"

#define GC_MAX_WORKERS 4u

struct gc_work;
struct gc_workqueue;

typedef void gc_work_fn(struct gc_work *work);

/*
 * Work that waits on a list, and then runs. It may sleep for memory or for a device to take an
 * I/O, but never waits for I/O or for other work.
 */
struct gc_work {
	struct list_head link;
	gc_work_fn *run;
	struct gc_workqueue *wq; /* NULL to run at once, under the locks of whoever wakes it */
	int error; /* how the wait ended */
};

struct gc_worker {
	struct gc_task task;
	struct gc_workqueue *wq;
};

/* Work items begin in the order in which they came. */
struct gc_workqueue {
	spinlock_t lock; /* inside the cache's */
	struct list_head items;
	u32 idle; /* a bit for each thread that has to be woken */
	u32 thread_count;
	struct gc_worker threads[GC_MAX_WORKERS];
};

void gc_workqueue_init(struct gc_workqueue *wq, const char *name, u32 threads);
bool gc_workqueue_start(struct gc_workqueue *wq);
void gc_workqueue_stop(struct gc_workqueue *wq);
void gc_workqueue_destroy(struct gc_workqueue *wq);

/* From any context, with or without the cache's lock. */
void gc_queue_work(struct gc_work *work, int error);
void gc_queue_work_list(struct list_head *items, int error);
/* Here and now, with no lock held. */
void gc_run_work_list(struct list_head *items, int error);

static inline void gc_wake_waiters(struct list_head *items, int error)
{
	if (unlikely(!list_empty(items)))
		gc_queue_work_list(items, error);
}

static inline void gc_defer(struct gc_work *work, gc_work_fn *run, struct list_head *list)
{
	work->run = run;
	list_add_tail(&work->link, list);
}

/* Drops @lock while the calling thread waits on @list. Returns how the wait ended. */
int gc_block_on(spinlock_t *lock, struct list_head *list);

#endif
