/* SPDX-License-Identifier: GPL-2.0 */
/* What a device is built on, through any partitions, dm devices and arrays. */
#ifndef GC_TOPOLOGY_H
#define GC_TOPOLOGY_H

#include "md.h"

struct gc_topology {
	struct list_head arrays; /* the topmost first */
	/* It has md with redundancy, or dm over several devices, which may be a mirror. */
	bool may_be_mirrored;
	u64 layers; /* a hash of their names */
	bool on_array; /* it is the first array itself, or a partition of that */
};

/* Takes memory and sysfs's locks, so no I/O may wait for it. Returns 0 or -errno. */
int gc_topology_scan(struct gc_topology *topology, dev_t device);
void gc_topology_release(struct gc_topology *topology);

#endif
