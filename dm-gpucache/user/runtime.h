/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The core's environment in userspace. The core's threads are coroutines: they run only while the
 * program waits in a core call or in gc_runtime_step(), so a run can be repeated exactly.
 */
#ifndef GC_RUNTIME_H
#define GC_RUNTIME_H

#include "request/request.h"

/* A pair of devices. The core is given &backend->disks. */
struct gc_backend {
	struct gc_disks disks;
	/* Calls gc_io_done(), now or later. @io must be copied to be kept. */
	void (*io)(struct gc_backend *backend, const struct gc_io *io,
		   struct gc_completion *completion);
	void (*warn)(struct gc_backend *backend, const char *message); /* optional */
	void (*state_changed)(struct gc_backend *backend); /* optional */
};

/* Every request that is given to gc_submit() is the core member of one of these. */
struct gc_user_request {
	struct gc_request core;
	void *data; /* NULL where content does not matter, in a cache without checksums */
	u32 accepted; /* set it to core.sectors; gc_submit() lowers it if it takes only a part */
	void *snapshot; /* set it to NULL */
	void (*done)(struct gc_user_request *request, int error); /* for GC_TAKEN */
};

/* Where the I/O's sector number @index is in memory. */
void *gc_io_sector(const struct gc_io *io, u32 index);

/* A simulator's control over everything that is left to chance. Each hook may be NULL. */
struct gc_runtime_hooks {
	/* Which of @count threads that can run is next. */
	unsigned int (*choose_thread)(unsigned int count);
	/* Asked when a thread drops its last lock or starts an I/O: switch away from it? */
	bool (*preempt)(void);
	bool (*fail_allocation)(void);
	/* Whose a request is: any pointer that tells owners apart. */
	void *(*cgroup)(void);
	/* The program waits and no thread can run: complete an I/O, or return false. */
	bool (*idle)(void);
	void (*trace)(enum gc_trace_event event, u64 sector, u32 sectors);
	/* An invariant is broken. Without this the program aborts. */
	void (*warn)(void);
	/* The clock moves only by gc_runtime_advance(), or when nothing else can happen. */
	bool virtual_time;
};

extern struct gc_runtime_hooks gc_runtime_hooks;

/* Runs one thread until it waits. False if none can run. Not from a thread. */
bool gc_runtime_step(void);
/* Runs the threads for this long. Not from a thread. */
void gc_runtime_run_for(u32 ms);
void gc_runtime_advance(u32 ms);
/* A power cut: forgets all threads and frees all that gc_env_*alloc*() gave. Not from a thread. */
void gc_runtime_reset(void);
/* How many allocations are live. */
size_t gc_runtime_allocations(void);

#endif
