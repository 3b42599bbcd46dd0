// SPDX-License-Identifier: GPL-2.0
#include "policy/swap.h"
#include "policy/zone.h"

/* Of a larger data set, too little is ever spent at a time. */
#define CACHES_PER_TABLE 4u
#define DAY_SECONDS 86400ull
#define CREDIT_PER_BLOCK (100 * DAY_SECONDS)
#define REREADS_FOR_NEW_EPOCH 6u

/*
 * Single misses among the windows would have the disks seek back and forth. So it swaps in bursts:
 * from when a quarter of the cache is spent until little is.
 */
#define SHARE_ONE 65536u
#define SHARE_WEIGHT 128u
#define START_SHARE (SHARE_ONE / 4)
#define STOP_SHARE (SHARE_ONE / 16)

void gc_swap_init(struct gc_swap *swap, const struct gc_layout *layout)
{
	swap->cache_blocks = layout->area[GC_AREA_DATA].blocks;
	swap->table_bits = ilog2(swap->cache_blocks / GC_REGION_BLOCKS * CACHES_PER_TABLE * 2 - 1);
	swap->epoch = 1;
}

bool gc_swap_prepare(struct gc_swap *swap)
{
	/* Hits look without the lock. */
	if (!swap->table)
		smp_store_release(&swap->table,
				  gc_env_alloc(sizeof(*swap->table) << swap->table_bits));
	return swap->table;
}

u64 gc_swap_bytes(const struct gc_swap *swap)
{
	return READ_ONCE(swap->table) ? sizeof(*swap->table) << swap->table_bits : 0;
}

/* Up to a day's budget is saved, and none over a load. */
void gc_swap_tick(struct gc_swap *swap)
{
	u64 each = (u64)swap->cache_blocks * gc_setting(swap->settings, GC_SET_WEAR_BUDGET_PERCENT);

	lockdep_assert_held(swap->lock);
	swap->credit = min_t(u64, swap->credit + each,
			     min_t(u64, each, U64_MAX / 2 / DAY_SECONDS) * DAY_SECONDS);
}

/* NULL while there is no table. */
static struct gc_region_reads *reads_of(const struct gc_swap *swap, u64 block, u32 *tag)
{
	struct gc_region_reads *table = smp_load_acquire(&swap->table);
	u64 region = block / GC_REGION_BLOCKS, turn = gc_hash(region >> swap->table_bits) >> 32;

	*tag = turn + READ_ONCE(swap->epoch);
	return table ? &table[(region + turn) & ((1ull << swap->table_bits) - 1)] : NULL;
}

bool gc_swap_note_read(const struct gc_swap *swap, u64 block, u32 blocks)
{
	u64 mask = gc_mask(block % GC_REGION_BLOCKS, blocks), before = 0;
	u32 tag;
	struct gc_region_reads *reads = reads_of(swap, block, &tag);
	bool again = false;

	if (!reads)
		return false;
	if (READ_ONCE(reads->tag) == tag) {
		before = READ_ONCE(reads->mask);
		again = READ_ONCE(reads->again);
	}
	if (again && !(mask & ~before))
		return true;
	WRITE_ONCE(reads->mask, before | mask);
	WRITE_ONCE(reads->again, again || !(mask & ~before));
	WRITE_ONCE(reads->tag, tag);
	return !(mask & ~before);
}

u64 gc_swap_spent(const struct gc_swap *swap, u64 block)
{
	u32 tag;
	const struct gc_region_reads *reads = reads_of(swap, block, &tag);

	if (!reads || READ_ONCE(reads->tag) != tag || READ_ONCE(reads->again))
		return 0;
	return READ_ONCE(reads->mask);
}

void gc_swap_note_drawn(struct gc_swap *swap, const struct gc_extent *drawn)
{
	u32 spent = 0;

	lockdep_assert_held(swap->lock);
	if (!drawn->blocks)
		return;
	if (gc_evictable(drawn))
		spent = hweight64(gc_swap_spent(swap, drawn->origin) & gc_extent_mask(drawn));
	swap->spent_share +=
		SHARE_ONE / SHARE_WEIGHT * spent / drawn->blocks - swap->spent_share / SHARE_WEIGHT;
}

bool gc_swap_note_miss(struct gc_swap *swap, u64 block, u32 blocks)
{
	bool again = true;

	lockdep_assert_held(swap->lock);
	for (u64 end = block + blocks; block < end; block = gc_region_end(block))
		again &= gc_swap_note_read(swap, block,
					   min_t(u64, end, gc_region_end(block)) - block);
	if (again)
		swap->rereads++;
	else
		swap->rereads -= swap->rereads > 0;
	if (swap->rereads == REREADS_FOR_NEW_EPOCH) {
		WRITE_ONCE(swap->epoch, swap->epoch + 1);
		swap->rereads = 0;
		swap->spent_share = 0;
	}
	swap->running = swap->spent_share >= (swap->running ? STOP_SHARE : START_SHARE) &&
			swap->credit / CREDIT_PER_BLOCK >=
				(swap->running ? GC_WINDOW_BLOCKS : swap->cache_blocks / 8);
	return swap->running;
}

bool gc_swap_pay(struct gc_swap *swap, u32 blocks)
{
	lockdep_assert_held(swap->lock);
	if (swap->credit < blocks * CREDIT_PER_BLOCK)
		return false;
	swap->credit -= blocks * CREDIT_PER_BLOCK;
	return true;
}
