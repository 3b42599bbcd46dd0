/* SPDX-License-Identifier: GPL-2.0 */
/* The state of the mirrors and arrays at or beneath a device: md, dm-raid and dm-mirror. */
#ifndef GCACHE_REDUNDANCY_H
#define GCACHE_REDUNDANCY_H

#include "blockdev/mapper.h"

struct redundancy {
	unsigned int
		missing; /* members of all arrays that have failed, gone or are being rebuilt */
	dev_t degraded, reshaping; /* the highest such array, or 0 */
};

/* Quiet, and asks no disk. */
struct redundancy redundancy_of(dev_t device);
/* Adds what the status of one target of the dm device @array says. */
void redundancy_add_target(struct redundancy *redundancy, dev_t array,
			   const struct mapper_target *target);

#endif
