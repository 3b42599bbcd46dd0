/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remembers when data that is not cached was last read, in units of -b, for about as much data as
 * the cache holds. It forgets the oldest first, and now and then mistakes one unit for another.
 */
#ifndef GC_GHOST_H
#define GC_GHOST_H

#include "format/ondisk.h"

struct gc_ghosts {
	spinlock_t *lock;
	u32 *entries;
	u32 bucket_count;
	u32 unit_shift;
};

struct gc_ghost {
	u32 stamp;
	u8 offset; /* where the read began, within its region */
};

u64 gc_ghosts_bytes(const struct gc_layout *layout);
bool gc_ghosts_init(struct gc_ghosts *ghosts, const struct gc_layout *layout);

bool gc_ghost_find(const struct gc_ghosts *ghosts, u64 block, u32 now, struct gc_ghost *seen);
void gc_ghost_note(struct gc_ghosts *ghosts, u64 start, u32 blocks, u32 now, struct gc_ghost seen);

#endif
