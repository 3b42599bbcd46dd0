/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that run steps: all that cannot be done in a submitter or an interrupt. */
#ifndef GC_WORKQUEUE_H
#define GC_WORKQUEUE_H

#include "base/task.h"

#define GC_MAX_WORKERS 4u

struct gc_step;
struct gc_worker;

typedef void gc_step_fn(struct gc_step *step);

/*
 * Work that waits on a list, and then runs. It may sleep for memory or for a device to take a
 * transfer, but never waits for I/O or for other work.
 */
struct gc_step {
	struct list_head link;
	gc_step_fn *run;
	struct gc_worker *worker; /* NULL to run at once, under the locks of whoever wakes it */
	int error; /* how the wait ended */
};

struct gc_worker_thread {
	struct gc_task task;
	struct gc_worker *worker;
};

/* Steps begin in the order in which they came. */
struct gc_worker {
	spinlock_t lock; /* inside the cache's */
	struct list_head steps;
	u32 idle; /* a bit for each thread that has to be woken */
	u32 thread_count;
	struct gc_worker_thread threads[GC_MAX_WORKERS];
};

void gc_worker_init(struct gc_worker *worker, const char *name, u32 threads);
bool gc_worker_start(struct gc_worker *worker);
void gc_worker_stop(struct gc_worker *worker);
void gc_worker_destroy(struct gc_worker *worker);

/* From any context, with or without the cache's lock. */
void gc_queue_step(struct gc_step *step, int error);
void gc_queue_steps(struct list_head *steps, int error);
/* Here and now, with no lock held. */
void gc_run_steps(struct list_head *steps, int error);

static inline void gc_wake_steps(struct list_head *steps, int error)
{
	if (unlikely(!list_empty(steps)))
		gc_queue_steps(steps, error);
}

static inline void gc_park(struct gc_step *step, gc_step_fn *run, struct list_head *list)
{
	step->run = run;
	list_add_tail(&step->link, list);
}

/* Drops @lock while the calling thread waits on @list as a step. Returns how the wait ended. */
int gc_block_on(spinlock_t *lock, struct list_head *list);

#endif
