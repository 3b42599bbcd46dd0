/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Swapping, for a data set that does not fit. A sample that this epoch has read is spent: nobody
 * wants it before the next. So its place can go to samples that are still to come, and those are
 * fetched by reading around, at the array's streaming rate. That wears the SSD, so it takes a budget.
 *
 * Hits take no lock, so what is noted here is only a hint. All else needs the cache's.
 */
#ifndef GC_SWAP_H
#define GC_SWAP_H

#include "index/index.h"

/* What has been read of one region. */
struct gc_region_reads {
	u64 mask;
	u32 tag; /* of the region and the epoch */
	bool again; /* so it is no part of an epoch */
};

struct gc_swap {
	struct gc_region_reads *table; /* NULL until there is a budget */
	u32 table_bits;
	u32 epoch;
	spinlock_t *lock ____cacheline_aligned;
	const struct gc_settings *settings;
	u32 cache_blocks;
	u32 rereads; /* among the latest misses */
	u32 spent_share; /* of the cache, as a moving average */
	bool running;
	u64 credit; /* in blocks, times the percent-seconds of a day */
};

void gc_swap_init(struct gc_swap *swap, const struct gc_layout *layout);
/* With no lock, before a budget is set. False without the memory. */
bool gc_swap_prepare(struct gc_swap *swap);
u64 gc_swap_bytes(const struct gc_swap *swap);
void gc_swap_tick(struct gc_swap *swap);

/* Returns whether any of the blocks, within one region, had been read in this epoch. */
bool gc_swap_note_read(const struct gc_swap *swap, u64 block, u32 blocks);
/* For each miss of the loaders. Returns whether to swap now. */
bool gc_swap_note_miss(struct gc_swap *swap, u64 block, u32 blocks);
/* From random slots it learns how much of the cache is spent. */
void gc_swap_note_drawn(struct gc_swap *swap, const struct gc_extent *drawn);
/* The spent blocks of the region of @block. */
u64 gc_swap_spent(const struct gc_swap *swap, u64 block);
/* Takes that from the budget, or returns false. */
bool gc_swap_pay(struct gc_swap *swap, u32 blocks);

#endif
