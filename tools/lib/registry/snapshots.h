/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Snapshots of what lies at or beneath a device, and the host's list of those that were taken while
 * the origin was whole. Nothing here reads a device or runs LVM.
 */
#ifndef GCACHE_SNAPSHOTS_H
#define GCACHE_SNAPSHOTS_H

#include "blockdev/sysfs.h"

struct snapshot {
	char id[130]; /* the dm UUID that it has while it is active, or else its dm name */
	char name[260];
};

struct snapshots {
	struct snapshot *list; /* for free() */
	size_t count;
};

struct snapshots snapshots_of(dev_t device);
/* Adds the thin snapshots of the LV with the dm UUID @uuid that LVM's @metadata has. */
void snapshots_add_thin(struct snapshots *snapshots, const char *metadata, const char *uuid);

/* Leaves only those that are not listed as whole for the volume @name. */
void snapshots_drop_whole(struct snapshots *snapshots, const char *name);
/* Lists as whole those of @after that @before lacks, and forgets those that are gone. */
int snapshots_record_whole(const struct snapshots *before, const struct snapshots *after,
			   const char *name);

#endif
