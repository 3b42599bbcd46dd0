// SPDX-License-Identifier: GPL-2.0
/*
 * Threads as coroutines, with their events and their clock. A switch is a long jump, because
 * swapcontext() costs a system call; the fortified longjmp would refuse to change stacks.
 */
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <sys/random.h>
#include <time.h>
#include <ucontext.h>

#include "internal.h"

#define STACK_BYTES (256u << 10)
#define MAX_THREADS 64
#define NEVER U64_MAX

/* AddressSanitizer has to be told about each change of stack. These are NULL without it. */
void __sanitizer_start_switch_fiber(void **save, const void *stack, size_t bytes)
	__attribute__((weak));
void __sanitizer_finish_switch_fiber(void *save, const void **stack, size_t *bytes)
	__attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *start, size_t bytes) __attribute__((weak));

struct gc_thread {
	sigjmp_buf context;
	const void *stack;
	size_t stack_bytes;
	void (*run)(void *arg);
	void *arg;
	bool in_use, entered, ended;
	struct gc_event exited;
	const struct gc_event *awaited;
	u64 deadline;
};

struct gc_runtime_hooks gc_runtime_hooks;
_Thread_local unsigned int gc_locks_held, gc_processor;

/* Slots keep their stacks, so that starting a thread is cheap. */
static struct gc_thread threads[MAX_THREADS];
static unsigned int slots_used, turn;
static struct gc_thread program;
static struct gc_thread *running = &program;
static u64 virtual_now = 1;

void gc_misuse(const char *where, const char *what)
{
	fprintf(stderr, "gpucache runtime: %s: %s\n", where, what);
	abort();
}

bool gc_warn(const char *where, const char *condition)
{
	if (!gc_runtime_hooks.warn)
		gc_misuse(where, condition);
	gc_runtime_hooks.warn();
	return true;
}

void gc_might_sleep(const char *caller)
{
	if (gc_locks_held)
		gc_misuse(caller, "called with a spinlock held");
}

u64 gc_env_now_ms(void)
{
	struct timespec now;

	if (gc_runtime_hooks.virtual_time)
		return virtual_now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ull + now.tv_nsec / 1000000;
}

u64 gc_env_random(void)
{
	u64 number = 0xd1b54a32d192ed03ull;

	/* A simulation must repeat, and a rescue early in the boot must not wait for entropy. */
	if (!gc_runtime_hooks.virtual_time && getrandom(&number, sizeof(number), GRND_INSECURE) < 0)
		number *= gc_env_now_ms();
	return number;
}

void gc_runtime_advance(u32 ms)
{
	virtual_now += ms;
}

static void arrive(void *save)
{
	if (!__sanitizer_finish_switch_fiber)
		return;
	if (running == &program)
		__sanitizer_finish_switch_fiber(save, NULL, NULL);
	else
		__sanitizer_finish_switch_fiber(save, &program.stack, &program.stack_bytes);
}

static void switch_to(struct gc_thread *next);

static void thread_main(void)
{
	arrive(NULL);
	running->run(running->arg);
	running->ended = true;
	gc_event_signal(&running->exited);
	switch_to(&program);
}

static noinline void enter(struct gc_thread *thread)
{
	static ucontext_t context;

	thread->entered = true;
	getcontext(&context);
	context.uc_stack.ss_sp = (void *)thread->stack;
	context.uc_stack.ss_size = thread->stack_bytes;
	makecontext(&context, thread_main, 0);
	setcontext(&context);
}

static void switch_to(struct gc_thread *next)
{
	struct gc_thread *self = running;
	void *save = NULL;

	if (sigsetjmp(self->context, 0)) {
		arrive(save);
		return;
	}
	running = next;
	gc_processor = next == &program ? 0 : next - threads + 1;
	if (__sanitizer_start_switch_fiber)
		__sanitizer_start_switch_fiber(self->ended ? NULL : &save, next->stack,
					       next->stack_bytes);
	if (next != &program && !next->entered)
		enter(next);
	siglongjmp(next->context, 1);
}

static bool wait_is_over(const struct gc_thread *thread, u64 now)
{
	return !thread->awaited || thread->awaited->signalled || now >= thread->deadline;
}

bool gc_runtime_step(void)
{
	struct gc_thread *ready[MAX_THREADS];
	u64 now = gc_env_now_ms();
	unsigned int count = 0;

	if (running != &program)
		gc_misuse(__func__, "called from a thread");
	for (unsigned int i = 0; i < slots_used; i++)
		if (threads[i].in_use && !threads[i].ended && wait_is_over(&threads[i], now))
			ready[count++] = &threads[i];
	if (!count)
		return false;
	if (gc_runtime_hooks.choose_thread)
		turn = gc_runtime_hooks.choose_thread(count);
	switch_to(ready[turn++ % count]);
	return true;
}

static void sleep_until_a_deadline(void)
{
	u64 first = program.deadline, now = gc_env_now_ms();

	for (unsigned int i = 0; i < slots_used; i++)
		if (threads[i].in_use && !threads[i].ended)
			first = min_t(u64, first, threads[i].deadline);
	if (first == NEVER)
		gc_misuse(__func__, "all threads wait for ever");
	if (first <= now)
		return;
	if (gc_runtime_hooks.virtual_time)
		virtual_now = first;
	else
		nanosleep(
			&(struct timespec){ (first - now) / 1000, (first - now) % 1000 * 1000000 },
			NULL);
}

static void wait_until(struct gc_event *event, u64 deadline)
{
	struct gc_thread *self = running;

	gc_might_sleep(__func__);
	self->awaited = event;
	self->deadline = deadline;
	while (!wait_is_over(self, gc_env_now_ms())) {
		if (self != &program)
			switch_to(&program);
		else if (!gc_runtime_step() && !(gc_runtime_hooks.idle && gc_runtime_hooks.idle()))
			sleep_until_a_deadline();
	}
	self->awaited = NULL;
	event->signalled = false;
}

void gc_event_init(struct gc_event *event)
{
	event->signalled = false;
}

void gc_event_signal(struct gc_event *event)
{
	WRITE_ONCE(event->signalled, true);
}

void gc_event_wait(struct gc_event *event)
{
	wait_until(event, NEVER);
}

void gc_event_wait_ms(struct gc_event *event, u32 timeout_ms)
{
	wait_until(event, gc_env_now_ms() + timeout_ms);
}

void gc_runtime_run_for(u32 ms)
{
	struct gc_event never = { false };

	gc_event_wait_ms(&never, ms);
}

/* They take turns, but at any point, which is what the simulator needs. */
u32 gc_env_processors(void)
{
	return 2;
}

void gc_env_yield(void)
{
	gc_might_sleep(__func__);
	if (running != &program)
		switch_to(&program);
}

void gc_preemption_point(void)
{
	if (gc_runtime_hooks.preempt && running != &program && gc_runtime_hooks.preempt())
		switch_to(&program);
}

struct gc_thread *gc_env_thread_start(const char *name __maybe_unused, void (*run)(void *arg),
				      void *arg)
{
	struct gc_thread *thread = threads;
	const void *stack;

	while (thread < threads + MAX_THREADS && thread->in_use)
		thread++;
	if (thread == threads + MAX_THREADS)
		return NULL;
	stack = thread->stack ? thread->stack : malloc(STACK_BYTES);
	if (!stack)
		return NULL;
	if (__asan_unpoison_memory_region)
		__asan_unpoison_memory_region(stack, STACK_BYTES);
	*thread = (struct gc_thread){
		.stack = stack, .stack_bytes = STACK_BYTES, .run = run, .arg = arg, .in_use = true
	};
	slots_used = max_t(unsigned int, slots_used, thread - threads + 1);
	return thread;
}

void gc_env_thread_join(struct gc_thread *thread)
{
	gc_event_wait(&thread->exited);
	thread->in_use = false;
}

void gc_runtime_reset(void)
{
	for (unsigned int i = 0; i < slots_used; i++)
		threads[i].in_use = false;
	slots_used = 0;
	turn = 0;
	gc_memory_reset();
}
