// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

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

noinline void gc_queue_steps(struct gc_cache *cache, struct list_head *steps, int error)
{
	struct gc_worker *worker = &cache->worker;
	struct gc_step *step;
	unsigned long flags;

	list_for_each_entry(step, steps, link)
		step->error = error;
	spin_lock_irqsave(&worker->lock, flags);
	list_splice_tail_init(steps, &worker->steps);
	/* Under the lock: once the steps have run, the cache may be stopped and freed. */
	gc_event_signal(&worker->task.wake);
	spin_unlock_irqrestore(&worker->lock, flags);
}

noinline void gc_queue_step(struct gc_cache *cache, struct gc_step *step, int error)
{
	LIST_HEAD(one);

	list_add_tail(&step->link, &one);
	gc_queue_steps(cache, &one, error);
}

static struct gc_step *next_step(struct gc_worker *worker)
{
	struct gc_step *step = NULL;

	spin_lock_irq(&worker->lock);
	if (!list_empty(&worker->steps)) {
		step = list_first_entry(&worker->steps, struct gc_step, link);
		list_del(&step->link);
	}
	spin_unlock_irq(&worker->lock);
	return step;
}

void gc_worker_run(void *arg)
{
	struct gc_cache *cache = arg;

	while (!READ_ONCE(cache->worker.task.stop)) {
		struct gc_step *step = next_step(&cache->worker);

		if (step) {
			step->run(cache, step);
			gc_env_yield();
		} else {
			gc_event_wait_ms(&cache->worker.task.wake, IDLE_MS);
		}
	}
}

struct sleeper {
	struct gc_step step;
	struct gc_event woken;
};

static void wake_sleeper(struct gc_cache *cache __maybe_unused, struct gc_step *step)
{
	gc_event_signal(&container_of(step, struct sleeper, step)->woken);
}

int gc_block_on(struct gc_cache *cache, struct list_head *list)
{
	struct sleeper sleeper;

	gc_event_init(&sleeper.woken);
	gc_park(&sleeper.step, wake_sleeper, list);
	spin_unlock_irq(&cache->lock);
	gc_event_wait(&sleeper.woken);
	spin_lock_irq(&cache->lock);
	return sleeper.step.error;
}
