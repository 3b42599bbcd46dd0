/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Changes to what is mapped. Each keeps the index, the totals, the journal and the pending frees in
 * step. The caller holds the cache's lock and has checked gc_journal_has_space(). Ranges lie within
 * one span.
 */
#ifndef GC_MAP_H
#define GC_MAP_H

#include "base/io.h"
#include "index/index.h"

struct gc_meta;

enum gc_which {
	GC_ONLY_CLEAN,
	GC_CLEAN_AND_DIRTY,
};

/* The slots that gc_map_insert() may take: one for each region, and one for a split. */
static inline u32 gc_slots_needed(u64 start, u32 blocks)
{
	return (start + blocks - 1) / GC_REGION_BLOCKS - start / GC_REGION_BLOCKS + 2;
}

/* Maps data that has reached the SSD, in place of whatever was there. False if a bug stops it. */
bool gc_map_insert(struct gc_meta *meta, u64 start, struct gc_run run, u8 flags, u8 hits);
/*
 * Cutting into the middle of an extent takes an available slot. If there is none, a clean extent
 * loses its end too, and a dirty one stays whole.
 */
void gc_map_drop(struct gc_meta *meta, u64 start, u64 end, enum gc_which which);
void gc_map_remove(struct gc_meta *meta, struct gc_extent *extent);
void gc_map_set_flags(struct gc_meta *meta, struct gc_extent *extent, u8 flags);
/*
 * The SSD failed to read @run, which held the blocks from @start on. Where it still does, clean
 * data is dropped and dirty data gets @lost_flags. Returns whether any of it was dirty.
 */
bool gc_map_unreadable(struct gc_meta *meta, u64 start, struct gc_run run, u8 lost_flags);

#endif
