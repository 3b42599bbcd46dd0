/* SPDX-License-Identifier: GPL-2.0 */
/* The thread that runs steps, in order: all that cannot be done in a submitter or an interrupt. */
#ifndef GC_WORKER_H
#define GC_WORKER_H

#include "request.h"

typedef void gc_step_fn(struct gc_cache *cache, struct gc_step *step);

/*
 * A function that runs until it is told to stop. Its thread stays from the first start on, because
 * making one takes memory, and reclaim may be waiting for the very volume that is to resume.
 */
struct gc_task {
	struct gc_event wake; /* what the function sleeps on */
	bool stop;
	const char *name;
	void (*run)(void *arg);
	void *arg;
	struct gc_thread *thread;
	struct gc_event called, stopped;
	atomic_t wanted;
	bool started, quit;
};

void gc_task_init(struct gc_task *task, const char *name, void (*run)(void *arg), void *arg);
bool gc_task_start(struct gc_task *task);
/* Takes a task that is not started too. */
void gc_task_stop(struct gc_task *task);
void gc_task_destroy(struct gc_task *task);

struct gc_worker {
	struct gc_task task;
	spinlock_t lock; /* inside the cache's */
	struct list_head steps;
};

void gc_worker_run(void *cache);

/* From any context, with or without the cache's lock. */
void gc_queue_step(struct gc_cache *cache, struct gc_step *step, int error);
void gc_queue_steps(struct gc_cache *cache, struct list_head *steps, int error);

static inline void gc_wake_steps(struct gc_cache *cache, struct list_head *steps, int error)
{
	if (unlikely(!list_empty(steps)))
		gc_queue_steps(cache, steps, error);
}

static inline void gc_park(struct gc_step *step, gc_step_fn *run, struct list_head *list)
{
	step->run = run;
	list_add_tail(&step->link, list);
}

/* Called with the cache's lock, which it drops while the thread waits on @list as a step. */
int gc_block_on(struct gc_cache *cache, struct list_head *list);

#endif
