/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the md arrays under a volume's two devices, which can be failed, mirrored, moved or
 * reshaped at any time without a word to us.
 */
#ifndef GC_ARRAYS_H
#define GC_ARRAYS_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "base/env.h"
#include "topology.h"

struct gc_arrays {
	struct gc_disks *disks;
	struct block_device *const *bdev;
	struct delayed_work rescan;
	bool present[GC_DEV_COUNT]; /* any under that device */
	u32 shape_changes;

	struct mutex lock; /* never held across an allocation, since I/O waits for it */
	struct gc_topology under[GC_DEV_COUNT];
	u64 shape; /* a hash */
	u64 unsure_until_ms;
};

void gc_arrays_init(struct gc_arrays *arrays, struct gc_disks *disks,
		    struct block_device *const *bdev);
void gc_arrays_exit(struct gc_arrays *arrays);
/* Looks for them now, and again every few seconds. Returns 0 or -errno. */
int gc_arrays_scan(struct gc_arrays *arrays);

/* Brings the disks' stripe up to date. */
void gc_arrays_update_stripe(struct gc_arrays *arrays);
/*
 * Counts in shape_changes whether any array has begun or ended a reshape since the last
 * call. Returns false while one may be starting, when nothing says yet that a read has gone wrong.
 */
bool gc_arrays_are_steady(struct gc_arrays *arrays);

#endif
