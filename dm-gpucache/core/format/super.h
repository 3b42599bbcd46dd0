/* SPDX-License-Identifier: GPL-2.0 */
/* Reading, writing and erasing the two superblocks. These calls wait for their I/O. */
#ifndef GC_SUPER_H
#define GC_SUPER_H

#include "format/ondisk.h"

struct gc_super_copies {
	unsigned int newest; /* the copy that was used */
	unsigned int damaged; /* a bit for each copy that is unreadable or not whole */
};

enum gc_error gc_super_read(struct gc_disks *disks, struct gc_super *super,
			    struct gc_super_copies *copies);
/*
 * Writes the next generation to both copies, the newest last, so that one is whole at any instant.
 * @scratch is a block from gc_env_block_alloc(). Returns 0 or -errno.
 */
int gc_super_write(struct gc_disks *disks, struct gc_super *super, unsigned int newest,
		   void *scratch);

/*
 * Comes between gc_super_read() and the first gc_super_write(). On a mirror, the newest copy may be
 * whole on one leg only, and writing the other copy would then leave a leg with none. So this
 * writes it again as it is, which can tear nothing. Returns 0 or -errno.
 */
int gc_super_confirm(struct gc_disks *disks, const struct gc_super *super, unsigned int newest,
		     void *scratch);

/* Durably ends whatever cache the SSD holds. Call it before trimming or wiping anything else. */
enum gc_error gc_erase(struct gc_disks *disks);
/*
 * Erases, clears the guard blocks and writes an empty cache. The caller sets uuid (new and random),
 * created, origin_*, layout, settings, name, and the flags READ_ONLY_ORIGIN and OPTIONAL_SSD.
 * A power cut leaves the old cache, none, or the new one. If it tears the only superblock, none
 * reads as GC_SUPER_DAMAGED.
 */
enum gc_error gc_format(struct gc_disks *disks, struct gc_super *super);

/* False if the superblock alone proves that nothing is dirty. */
static inline bool gc_super_may_be_dirty(const struct gc_super *super)
{
	if (super->flags & GC_SUPER_STOPPED)
		return super->dirty_blocks;
	return super->flags & GC_SUPER_MAY_BE_DIRTY;
}

#endif
