/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the SSD is shared out. Freed blocks are usable only after a commit, so the reclaimer evicts
 * ahead of need and keeps a headroom free. Under the cache's lock.
 */
#ifndef GC_RESERVE_H
#define GC_RESERVE_H

#include "base/io.h"
#include "index/index.h"

struct gc_meta;

#define GC_MIN_HEADROOM_SLOTS 8u
/* The index grows while it has fewer slots free than so many headrooms. */
#define GC_GROW_BELOW 2u
#define GC_SLOTS_LEFT_BY_FILLS 2u

/* In blocks, or in slots where the name says so. */
struct gc_limits {
	u32 headroom, headroom_slots;
	u32 copy_headroom; /* while large writes are in flight */
	u32 dirty, dirty_slots;
	u32 writeback, writeback_slots; /* dirty data beyond this is written back at once */
	u32 pinned, pinned_slots;
	u32 filling;
	u32 snapshots; /* of writes in flight */
};

struct gc_reserve {
	struct gc_limits limits;
	u32 writing_blocks; /* of cached writes in flight */
	u32 filling_blocks;
	u32 ahead_blocks; /* of fills with buffers of another budget */
	bool only_hot_left; /* eviction would have to take data that is read again and again */
	bool cannot_grow; /* there was no memory for more slots just now */
	bool victims_scarce; /* the last search for them was broken off */
	bool copy_waits; /* a large write has run out of room since the last round of evictions */
	bool changed; /* for the better, since the waiters last looked */
	struct list_head waiters;
};

/* How much is kept free of a data area of this size. */
u32 gc_headroom(u32 blocks);
void gc_limits_update(struct gc_meta *meta);

bool gc_much_is_dirty(const struct gc_meta *meta);
bool gc_at_dirty_limit(const struct gc_meta *meta, bool large);
/* Whether they have used half of what large writes leave them. */
bool gc_small_writes_need_space(const struct gc_meta *meta);
/* How near the dirty data is to its limit, in blocks or in extents. */
#define GC_LEVEL_FULL 256u
u32 gc_dirty_level(const struct gc_meta *meta);

bool gc_may_pin(const struct gc_meta *meta, const struct gc_extent *extent);

/* Blocks that new data can have without evicting anything. */
u32 gc_spare_blocks(const struct gc_meta *meta);
bool gc_space_is_low(const struct gc_meta *meta);
bool gc_index_should_grow(const struct gc_meta *meta, u32 headrooms);
/* Whether waiting for the reclaimer will bring blocks and slots. */
bool gc_reclaim_can_help(const struct gc_meta *meta, u32 slots);

/*
 * Takes up to @blocks blocks and reserves *@slots for mapping them; none if either is short. It
 * leaves the last of both to writes, so that no fsync waits behind fills.
 */
struct gc_run gc_reserve_for_fill(struct gc_meta *meta, u64 start, u32 blocks, u8 *slots);

/* Of the slots that were reserved, as many are now used or not needed. */
void gc_reserve_release_slots(struct gc_meta *meta, u32 slots);
/* The reclaimer passes it on to the waiters, so that many changes cost one retry. */
void gc_reserve_changed(struct gc_meta *meta);
/* Writeback has made data evictable. */
void gc_reserve_note_cleaned(struct gc_meta *meta);

/* The same for a write. A @large one leaves the last of the headroom to small ones. */
struct gc_run gc_reserve_begin_write(struct gc_meta *meta, u64 start, u32 blocks, bool large,
				     u8 *slots);
void gc_reserve_end_write(struct gc_meta *meta, u32 blocks);
u32 gc_writing_blocks(const struct gc_meta *meta);
/* Whether those take so much memory, each with its snapshot, that the next has to wait. */
bool gc_at_snapshot_limit(const struct gc_meta *meta);
/* As by a copy, or by many small writes at once. */
bool gc_ssd_is_kept_busy(const struct gc_meta *meta);
/* For a large write that has found no room: whether more would be at the cost of hot data. */
bool gc_copy_must_give_way(struct gc_meta *meta);

/* Counts buffers for fills, unless that would make too many. */
bool gc_reserve_begin_fill(struct gc_meta *meta, u32 blocks);
void gc_reserve_end_fill(struct gc_meta *meta, u32 blocks);
/* Counts space for what is read ahead, or with a negative number gives it back. */
void gc_reserve_ahead(struct gc_meta *meta, int blocks);
u32 gc_filling_blocks(const struct gc_meta *meta);
/* Misses keep half of the buffer room to themselves. */
bool gc_may_fill_ahead(const struct gc_meta *meta);

/* Whether the open batch can take one, and then still the records of a write. */
bool gc_may_log_eviction(const struct gc_meta *meta);
/* Whether the headroom is neither there nor on its way, and an eviction is possible. */
bool gc_must_evict(const struct gc_meta *meta);
/* Whether not even small writes have theirs. */
bool gc_lacks_headroom(const struct gc_meta *meta);
/* Whether blocks are held back that only a commit can release, and are wanted. */
bool gc_pending_free_is_wanted(const struct gc_meta *meta);

#endif
