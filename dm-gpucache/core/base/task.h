/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that can be stopped and started again. */
#ifndef GC_TASK_H
#define GC_TASK_H

#include "base/env.h"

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

#endif
