// SPDX-License-Identifier: GPL-2.0
/* The core's memory, events, threads and clock. */
#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/env.h"

void *gc_env_alloc(size_t bytes)
{
	if (bytes > INT_MAX)
		return __vmalloc(bytes, GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
	return kvzalloc(bytes, GFP_KERNEL | __GFP_NOWARN);
}

void *gc_env_alloc_nowait(size_t bytes)
{
	return kzalloc(bytes, GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC);
}

void gc_env_free(void *memory)
{
	kvfree(memory);
}

void *gc_env_block_alloc(void)
{
	/* What the threads allocate they can do without; what a table load allocates it cannot. */
	gfp_t flags = GFP_NOIO | __GFP_NOWARN | __GFP_NOMEMALLOC |
		      (current->flags & PF_KTHREAD ? __GFP_NORETRY : 0);

	if (PAGE_SIZE == GC_BLOCK_SIZE)
		return (void *)__get_free_page(flags);
	return kmalloc(GC_BLOCK_SIZE, flags);
}

void gc_env_block_free(void *block)
{
	if (PAGE_SIZE == GC_BLOCK_SIZE)
		free_page((unsigned long)block);
	else
		kfree(block);
}

/* Sleeping would unplug too, but by way of a worker, which adds to every commit's latency. */
static void unplug(void)
{
	struct blk_plug *plug = current->plug;

	if (plug) {
		blk_finish_plug(plug);
		blk_start_plug(plug);
	}
}

/* Not a completion, which would count up the signals to a busy thread without end. */
void gc_event_init(struct gc_event *event)
{
	init_waitqueue_head(&event->waiter);
	event->signalled = false;
}

void gc_event_signal(struct gc_event *event)
{
	unsigned long flags;

	spin_lock_irqsave(&event->waiter.lock, flags);
	WRITE_ONCE(event->signalled, true);
	wake_up_locked(&event->waiter);
	spin_unlock_irqrestore(&event->waiter.lock, flags);
}

/* The lock also waits for the signaller to leave the event, which may be on the stack. */
static void consume_signal(struct gc_event *event)
{
	spin_lock_irq(&event->waiter.lock);
	event->signalled = false;
	spin_unlock_irq(&event->waiter.lock);
}

void gc_event_wait(struct gc_event *event)
{
	unplug();
	wait_event(event->waiter, READ_ONCE(event->signalled));
	consume_signal(event);
}

void gc_event_wait_ms(struct gc_event *event, u32 timeout_ms)
{
	unplug();
	if (wait_event_idle_timeout(event->waiter, READ_ONCE(event->signalled),
				    msecs_to_jiffies(timeout_ms)))
		consume_signal(event);
}

u32 gc_env_processors(void)
{
	return num_online_cpus();
}

void gc_env_yield(void)
{
	unplug();
	cond_resched();
}

u64 gc_env_now_ms(void)
{
	return ktime_to_ms(ktime_get());
}

u64 gc_env_random(void)
{
	return get_random_u64();
}

struct gc_thread {
	struct task_struct *task;
	void (*run)(void *arg);
	void *arg;
	struct completion ended;
};

static int thread_main(void *data)
{
	unsigned int scope = memalloc_noio_save();
	struct gc_thread *thread = data;
	struct blk_plug plug;

	/* RAID5 sees a stripe as whole only if its parts come under one plug. */
	blk_start_plug(&plug);
	thread->run(thread->arg);
	blk_finish_plug(&plug);
	memalloc_noio_restore(scope);
	complete(&thread->ended);
	return 0;
}

struct gc_thread *gc_env_thread_start(const char *name, void (*run)(void *arg), void *arg)
{
	struct gc_thread *thread = kzalloc(sizeof(*thread), GFP_NOIO);

	if (!thread)
		return NULL;
	thread->run = run;
	thread->arg = arg;
	init_completion(&thread->ended);
	thread->task = kthread_create(thread_main, thread, "gcache-%s", name);
	if (IS_ERR(thread->task)) {
		kfree(thread);
		return NULL;
	}
	get_task_struct(thread->task);
	wake_up_process(thread->task);
	return thread;
}

void gc_env_thread_join(struct gc_thread *thread)
{
	wait_for_completion(&thread->ended);
	/* Only now has it left the module's code. */
	kthread_stop(thread->task);
	put_task_struct(thread->task);
	kfree(thread);
}
