/* SPDX-License-Identifier: GPL-2.0 */
/* Where a filesystem's device lies on a cached volume, through partitions, linear LVM and LUKS. */
#ifndef GCACHE_PLACEMENT_H
#define GCACHE_PLACEMENT_H

#include "files/blockset.h"
#include "cache/volume.h"

/* In bytes. */
struct segment {
	uint64_t start, length; /* on the filesystem's device */
	uint64_t on_volume;
};

struct placement {
	struct segment *segments; /* in order; what lies on other disks has none */
	size_t count;
	uint64_t volume_blocks;
};

/* Quiet. False if a layer between the two does not keep sectors in one piece. */
bool placement_find(struct placement *placement, dev_t device, const struct volume *volume);
/* Adds the volume's blocks that hold these bytes. Returns how many of the bytes lie elsewhere. */
uint64_t placement_add(const struct placement *placement, struct blockset *set, uint64_t start,
		       uint64_t length);

#endif
