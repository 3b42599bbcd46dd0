/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How long each device has kept its oldest bio. A list of all bios would cost every hit a lock, so
 * they are counted by CPU in two generations, and a new one begins only when the older has ended.
 */
#ifndef GC_STALL_H
#define GC_STALL_H

#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "base/env.h"

struct gc_stall_counts {
	int bios[GC_DEV_COUNT * 2];
};

struct gc_stall {
	struct gc_stall_counts __percpu *counts;
	u8 generation[GC_DEV_COUNT]; /* an index into the counts */
	u64 began_ms[GC_DEV_COUNT];
	struct gc_disks *disks;
	struct delayed_work work;
};

int gc_stall_init(struct gc_stall *stall, struct gc_disks *disks);
void gc_stall_exit(struct gc_stall *stall);

/* Returns what gc_stall_leave() takes once the device has answered. */
static inline u8 gc_stall_enter(struct gc_stall *stall, enum gc_dev dev)
{
	u8 generation = READ_ONCE(stall->generation[dev]);

	this_cpu_inc(stall->counts->bios[generation]);
	return generation;
}

static inline void gc_stall_leave(struct gc_stall *stall, u8 generation)
{
	this_cpu_dec(stall->counts->bios[generation]);
}

#endif
