// SPDX-License-Identifier: GPL-2.0
#include "base/workqueue.h"

#define IDLE_MS 60000

static struct gc_step *take_first(struct list_head *steps)
{
	struct gc_step *step;

	if (list_empty(steps))
		return NULL;
	step = list_first_entry(steps, struct gc_step, link);
	list_del(&step->link);
	return step;
}

void gc_queue_step(struct gc_step *step, int error)
{
	struct gc_worker *worker = step->worker;
	unsigned long flags;

	step->error = error;
	if (!worker) {
		step->run(step);
		return;
	}
	spin_lock_irqsave(&worker->lock, flags);
	list_add_tail(&step->link, &worker->steps);
	/* Under the lock: once the step has run, the cache may be stopped and freed. */
	if (worker->idle)
		gc_event_signal(&worker->threads[__ffs64(worker->idle)].task.wake);
	worker->idle &= worker->idle - 1;
	spin_unlock_irqrestore(&worker->lock, flags);
}

void gc_queue_steps(struct list_head *steps, int error)
{
	struct gc_step *step;

	while ((step = take_first(steps)))
		gc_queue_step(step, error);
}

void gc_run_steps(struct list_head *steps, int error)
{
	struct gc_step *step;

	while ((step = take_first(steps))) {
		step->error = error;
		step->run(step);
	}
}

static struct gc_step *next_step(struct gc_worker *worker, u32 own_bit)
{
	struct gc_step *step;

	spin_lock_irq(&worker->lock);
	step = take_first(&worker->steps);
	worker->idle = step ? worker->idle & ~own_bit : worker->idle | own_bit;
	spin_unlock_irq(&worker->lock);
	return step;
}

static void run_steps(void *arg)
{
	struct gc_worker_thread *thread = arg;
	struct gc_worker *worker = thread->worker;

	while (!READ_ONCE(thread->task.stop)) {
		struct gc_step *step = next_step(worker, 1u << (thread - worker->threads));

		if (step) {
			step->run(step);
			gc_env_yield();
		} else {
			gc_event_wait_ms(&thread->task.wake, IDLE_MS);
		}
	}
}

void gc_worker_init(struct gc_worker *worker, const char *name, u32 threads)
{
	spin_lock_init(&worker->lock);
	INIT_LIST_HEAD(&worker->steps);
	worker->thread_count = clamp_t(u32, threads, 1, GC_MAX_WORKERS);
	for (u32 i = 0; i < worker->thread_count; i++) {
		worker->threads[i].worker = worker;
		gc_task_init(&worker->threads[i].task, name, run_steps, &worker->threads[i]);
	}
}

bool gc_worker_start(struct gc_worker *worker)
{
	for (u32 i = 0; i < worker->thread_count; i++)
		if (!gc_task_start(&worker->threads[i].task))
			return false;
	return true;
}

void gc_worker_stop(struct gc_worker *worker)
{
	for (u32 i = 0; i < worker->thread_count; i++)
		gc_task_stop(&worker->threads[i].task);
}

void gc_worker_destroy(struct gc_worker *worker)
{
	for (u32 i = 0; i < worker->thread_count; i++)
		gc_task_destroy(&worker->threads[i].task);
}

struct sleeper {
	struct gc_step step;
	struct gc_event woken;
};

static void wake_sleeper(struct gc_step *step)
{
	gc_event_signal(&container_of(step, struct sleeper, step)->woken);
}

int gc_block_on(spinlock_t *lock, struct list_head *list)
{
	struct sleeper sleeper = { .step.worker = NULL };

	lockdep_assert_held(lock);
	gc_event_init(&sleeper.woken);
	gc_park(&sleeper.step, wake_sleeper, list);
	spin_unlock_irq(lock);
	gc_event_wait(&sleeper.woken);
	spin_lock_irq(lock);
	return sleeper.step.error;
}
