// SPDX-License-Identifier: GPL-2.0
#include "base/task.h"

#define IDLE_MS 60000

void gc_task_init(struct gc_task *task, const char *name, void (*run)(void *arg), void *arg)
{
	task->name = name;
	task->run = run;
	task->arg = arg;
	gc_event_init(&task->wake);
	gc_event_init(&task->called);
	gc_event_init(&task->stopped);
}

static void task_main(void *arg)
{
	struct gc_task *task = arg;

	while (!READ_ONCE(task->quit)) {
		gc_event_wait_ms(&task->called, IDLE_MS);
		if (atomic_read(&task->wanted)) {
			smp_mb();
			task->run(task->arg);
			atomic_set(&task->wanted, false);
			gc_event_signal(&task->stopped);
		}
	}
}

bool gc_task_start(struct gc_task *task)
{
	if (!task->thread)
		task->thread = gc_env_thread_start(task->name, task_main, task);
	if (!task->thread)
		return false;
	task->started = true;
	task->stop = false;
	/* With the one in task_main(): the thread may wake before it is called. */
	smp_mb();
	atomic_set(&task->wanted, true);
	gc_event_signal(&task->called);
	return true;
}

void gc_task_stop(struct gc_task *task)
{
	if (!task->started)
		return;
	WRITE_ONCE(task->stop, true);
	gc_event_signal(&task->wake);
	gc_event_wait(&task->stopped);
	task->started = false;
}

void gc_task_destroy(struct gc_task *task)
{
	if (!task->thread)
		return;
	WRITE_ONCE(task->quit, true);
	gc_event_signal(&task->called);
	gc_env_thread_join(task->thread);
}
