/* SPDX-License-Identifier: GPL-2.0 */
/* Atomics and locks. They are real, so that hits can also run on native threads. */
#ifndef GC_SYNC_H
#define GC_SYNC_H

typedef struct {
	int value;
} atomic_t;

typedef struct {
	s64 value;
} atomic64_t;

/* As in the kernel, only those that say so, or that return a result, are ordered. */
#define atomic_read(a) __atomic_load_n(&(a)->value, __ATOMIC_RELAXED)
#define atomic_read_acquire(a) __atomic_load_n(&(a)->value, __ATOMIC_ACQUIRE)
#define atomic_set(a, n) __atomic_store_n(&(a)->value, n, __ATOMIC_RELAXED)
#define atomic_add(n, a) ((void)__atomic_add_fetch(&(a)->value, n, __ATOMIC_RELAXED))
#define atomic_inc(a) atomic_add(1, a)
#define atomic_dec_and_test(a) (!__atomic_sub_fetch(&(a)->value, 1, __ATOMIC_SEQ_CST))
#define atomic64_read atomic_read
#define atomic64_add atomic_add
#define atomic64_inc atomic_inc
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* Each coroutine has its own number, and a native thread may choose one. */
extern _Thread_local unsigned int gc_processor;
#define raw_smp_processor_id() gc_processor

typedef struct {
	bool held;
} spinlock_t;

extern _Thread_local unsigned int gc_locks_held;
void gc_preemption_point(void);
__attribute__((noreturn)) void gc_misuse(const char *where, const char *what);

static inline void spin_lock_init(spinlock_t *lock)
{
	lock->held = false;
}

static inline void spin_lock(spinlock_t *lock)
{
	while (__atomic_test_and_set(&lock->held, __ATOMIC_ACQUIRE))
		continue;
	gc_locks_held++;
}

static inline void spin_unlock(spinlock_t *lock)
{
	__atomic_clear(&lock->held, __ATOMIC_RELEASE);
	if (!--gc_locks_held)
		gc_preemption_point();
}

/* A coroutine is never switched away from under a lock, so whoever asks is the holder. */
#define lockdep_assert_held(lock)                                                                  \
	(likely(READ_ONCE((lock)->held)) ? (void)0 : gc_misuse(__func__, "its lock is not held"))

/* Its unlock would turn interrupts on under the outer lock. */
#define spin_lock_irq(lock)                                                                        \
	(likely(!gc_locks_held) ? spin_lock(lock) :                                                \
				  gc_misuse(__func__, "interrupts are off already"))
#define spin_unlock_irq spin_unlock
#define spin_lock_irqsave(lock, flags) ((flags) = 0, spin_lock(lock))
#define spin_unlock_irqrestore(lock, flags) ((void)(flags), spin_unlock(lock))

/* Odd during a change. Writers exclude each other by other means. */
typedef struct {
	u32 changes;
} seqcount_t;

#define seqcount_init(count) ((count)->changes = 0)

static inline void raw_write_seqcount_begin(seqcount_t *count)
{
	WRITE_ONCE(count->changes, count->changes + 1);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

static inline void raw_write_seqcount_end(seqcount_t *count)
{
	smp_store_release(&count->changes, count->changes + 1);
}

/* Does not wait for a change to end, but returns a number that the count cannot have again. */
static inline u32 raw_seqcount_begin(const seqcount_t *count)
{
	return round_down(smp_load_acquire(&count->changes), 2);
}

static inline bool read_seqcount_retry(const seqcount_t *count, u32 seen)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return READ_ONCE(count->changes) != seen;
}

#endif
