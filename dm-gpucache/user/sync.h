/* SPDX-License-Identifier: GPL-2.0 */
/* Atomics and spinlocks. They are real, so that hits can also run on native threads. */
#ifndef GC_SYNC_H
#define GC_SYNC_H

typedef struct {
	int value;
} atomic_t;

typedef struct {
	s64 value;
} atomic64_t;

#define atomic_read(a) __atomic_load_n(&(a)->value, __ATOMIC_SEQ_CST)
#define atomic_set(a, n) __atomic_store_n(&(a)->value, n, __ATOMIC_RELAXED)
#define atomic_add(n, a) ((void)__atomic_add_fetch(&(a)->value, n, __ATOMIC_SEQ_CST))
#define atomic_inc(a) atomic_add(1, a)
#define atomic_dec_and_test(a) (!__atomic_sub_fetch(&(a)->value, 1, __ATOMIC_SEQ_CST))
#define atomic64_read atomic_read
#define atomic64_add atomic_add
#define atomic64_inc atomic_inc
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)

typedef struct {
	bool held;
} spinlock_t;

extern _Thread_local unsigned int gc_locks_held;
void gc_preemption_point(void);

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

#define spin_lock_irq spin_lock
#define spin_unlock_irq spin_unlock
#define spin_lock_irqsave(lock, flags) ((flags) = 0, spin_lock(lock))
#define spin_unlock_irqrestore(lock, flags) ((void)(flags), spin_unlock(lock))

#endif
