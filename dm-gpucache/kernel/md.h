/* SPDX-License-Identifier: GPL-2.0 */
/* An md array, by its files in sysfs. They stay open, so that asking it takes no memory. */
#ifndef GC_MD_H
#define GC_MD_H

#include "sysfs.h"

enum gc_md_file {
	GC_MD_LEVEL,
	GC_MD_RAID_DISKS,
	GC_MD_CHUNK_SIZE,
	GC_MD_LAYOUT,
	GC_MD_RESHAPE_POSITION,
	GC_MD_SYNC_ACTION,
	GC_MD_DEGRADED,
	GC_MD_CONSISTENCY_POLICY,
	GC_MD_NEW_OFFSET, /* of one member */
	GC_MD_FILE_COUNT,
};

struct gc_md {
	struct list_head link;
	struct file *files[GC_MD_FILE_COUNT]; /* NULL for those that its level lacks */
	/* At the last look. */
	bool frozen;
	u32 new_offset;
};

/* Returns NULL if the disk in @folder is no array, or ERR_PTR(). */
struct gc_md *gc_md_open(const char *folder);
void gc_md_close(struct gc_md *md);

bool gc_md_is_redundant(const struct gc_md *md);
/* The data of a full stripe of RAID4, 5 or 6. 0 for other levels, and during a reshape. */
u64 gc_md_stripe_bytes(const struct gc_md *md);
/* Whether writing whole stripes takes no protection from data that would have been left alone. */
bool gc_md_tolerates_padding(const struct gc_md *md);

/* Whether, since the last call, it has come to look as it does while a reshape starts. */
bool gc_md_may_be_starting(struct gc_md *md);
/* Mixes into @hash what changes when a reshape has begun or ended. */
u64 gc_md_hash_shape(const struct gc_md *md, u64 hash);

#endif
