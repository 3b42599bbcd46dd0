// SPDX-License-Identifier: GPL-2.0
#include "base/workqueue.h"

#define IDLE_MS 60000

static struct gc_work *take_first(struct list_head *items)
{
	struct gc_work *work;

	if (list_empty(items))
		return NULL;
	work = list_first_entry(items, struct gc_work, link);
	list_del(&work->link);
	return work;
}

void gc_queue_work(struct gc_work *work, int error)
{
	struct gc_workqueue *wq = work->wq;
	unsigned long flags;

	work->error = error;
	if (!wq) {
		work->run(work);
		return;
	}
	spin_lock_irqsave(&wq->lock, flags);
	list_add_tail(&work->link, &wq->items);
	/* Under the lock: once the work item has run, the cache may be stopped and freed. */
	if (wq->idle)
		gc_event_signal(&wq->threads[__ffs64(wq->idle)].task.wake);
	wq->idle &= wq->idle - 1;
	spin_unlock_irqrestore(&wq->lock, flags);
}

void gc_queue_work_list(struct list_head *items, int error)
{
	struct gc_work *work;

	while ((work = take_first(items)))
		gc_queue_work(work, error);
}

void gc_run_work_list(struct list_head *items, int error)
{
	struct gc_work *work;

	while ((work = take_first(items))) {
		work->error = error;
		work->run(work);
	}
}

static struct gc_work *next_work(struct gc_workqueue *wq, u32 own_bit)
{
	struct gc_work *work;

	spin_lock_irq(&wq->lock);
	work = take_first(&wq->items);
	wq->idle = work ? wq->idle & ~own_bit : wq->idle | own_bit;
	spin_unlock_irq(&wq->lock);
	return work;
}

static void run_work(void *arg)
{
	struct gc_worker *thread = arg;
	struct gc_workqueue *wq = thread->wq;

	while (!READ_ONCE(thread->task.stop)) {
		struct gc_work *work = next_work(wq, 1u << (thread - wq->threads));

		if (work) {
			work->run(work);
			gc_env_yield();
		} else {
			gc_event_wait_ms(&thread->task.wake, IDLE_MS);
		}
	}
}

void gc_workqueue_init(struct gc_workqueue *wq, const char *name, u32 threads)
{
	spin_lock_init(&wq->lock);
	INIT_LIST_HEAD(&wq->items);
	wq->thread_count = clamp_t(u32, threads, 1, GC_MAX_WORKERS);
	for (u32 i = 0; i < wq->thread_count; i++) {
		wq->threads[i].wq = wq;
		gc_task_init(&wq->threads[i].task, name, run_work, &wq->threads[i]);
	}
}

bool gc_workqueue_start(struct gc_workqueue *wq)
{
	for (u32 i = 0; i < wq->thread_count; i++)
		if (!gc_task_start(&wq->threads[i].task))
			return false;
	return true;
}

void gc_workqueue_stop(struct gc_workqueue *wq)
{
	for (u32 i = 0; i < wq->thread_count; i++)
		gc_task_stop(&wq->threads[i].task);
}

void gc_workqueue_destroy(struct gc_workqueue *wq)
{
	for (u32 i = 0; i < wq->thread_count; i++)
		gc_task_destroy(&wq->threads[i].task);
}

struct sleeper {
	struct gc_work work;
	struct gc_event woken;
};

static void wake_sleeper(struct gc_work *work)
{
	gc_event_signal(&container_of(work, struct sleeper, work)->woken);
}

int gc_block_on(spinlock_t *lock, struct list_head *list)
{
	struct sleeper sleeper = { .work.wq = NULL };

	lockdep_assert_held(lock);
	gc_event_init(&sleeper.woken);
	gc_defer(&sleeper.work, wake_sleeper, list);
	spin_unlock_irq(lock);
	gc_event_wait(&sleeper.woken);
	spin_lock_irq(lock);
	return sleeper.work.error;
}
