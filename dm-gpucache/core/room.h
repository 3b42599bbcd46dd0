/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the SSD is shared out. Freed blocks are usable only after a commit, so the reclaimer evicts
 * ahead of need and keeps a headroom free. Under the cache's lock.
 */
#ifndef GC_ROOM_H
#define GC_ROOM_H

#include "index.h"
#include "request.h"
#include "space.h"

#define GC_MIN_HEADROOM_SLOTS 8u

/* In blocks, or in slots where the name says so. */
struct gc_limits {
	u32 headroom, headroom_slots;
	u32 copy_headroom; /* while large writes are in flight */
	u32 dirty, dirty_slots;
	u32 writeback, writeback_slots; /* dirty data beyond this is written back at once */
	u32 pinned, pinned_slots;
	u32 filling;
};

/* How much is kept free of a data area of this size. */
u32 gc_headroom(u32 blocks);
void gc_limits_update(struct gc_cache *cache);

bool gc_much_is_dirty(const struct gc_cache *cache);
bool gc_at_dirty_limit(const struct gc_cache *cache, bool large);
/* Whether they have used half of what large writes leave them. */
bool gc_small_writes_need_room(const struct gc_cache *cache);
/* How near the dirty data is to its limit, in blocks or in extents. */
#define GC_LEVEL_FULL 256u
u32 gc_dirty_level(const struct gc_cache *cache);

bool gc_may_pin(const struct gc_cache *cache, const struct gc_extent *extent);

/* Blocks that new data can have without evicting anything. */
u32 gc_spare_blocks(const struct gc_cache *cache);
bool gc_space_is_low(const struct gc_cache *cache);
/* Whether waiting for the reclaimer will bring blocks and slots. */
bool gc_reclaim_can_help(const struct gc_cache *cache, u32 slots);

/* Takes up to @blocks blocks and reserves *@slots for mapping them; none if either is short. */
struct gc_run gc_room_take(struct gc_cache *cache, u64 start, u32 blocks, u8 *slots);

/* Whether the headroom is neither there nor on its way, and an eviction is possible. */
bool gc_must_evict(const struct gc_cache *cache);
bool gc_spares_hot_data(const struct gc_cache *cache);
/* Whether blocks are held back that only a commit can release, and are wanted. */
bool gc_limbo_presses(const struct gc_cache *cache);

#endif
