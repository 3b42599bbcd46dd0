// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>

#include "medium.h"

#define MEDIUM_GFP (GFP_NOIO | __GFP_NOFAIL | __GFP_NOWARN)

struct block {
	u8 *data;
	u8 *durable; /* NULL while all of the data is */
	u64 written;
	struct list_head link;
};

enum survival {
	KEEP_NONE,
	KEEP_ALL,
	KEEP_SOME_BLOCKS,
	KEEP_SOME_SECTORS,
	SURVIVALS
};

static unsigned int pick(struct medium *medium, unsigned int choices)
{
	return prandom_u32_state(&medium->random) % choices;
}

static void settle(struct block *block)
{
	if (!block->durable)
		return;
	kfree(block->durable);
	block->durable = NULL;
	list_del(&block->link);
}

void medium_init(struct medium *medium, unsigned int sector_size)
{
	xa_init(&medium->blocks);
	INIT_LIST_HEAD(&medium->unflushed);
	medium->sector_size = sector_size;
	prandom_seed_state(&medium->random, 1);
}

void medium_free(struct medium *medium)
{
	struct block *block;
	unsigned long index;

	xa_for_each(&medium->blocks, index, block)
	{
		settle(block);
		kfree(block->data);
		kfree(block);
		cond_resched();
	}
	xa_destroy(&medium->blocks);
}

static unsigned int within_block(u64 offset, u64 length)
{
	return min_t(u64, length, PAGE_SIZE - offset_in_page(offset));
}

void medium_read(struct medium *medium, u64 offset, char *to, unsigned int length)
{
	while (length) {
		struct block *block = xa_load(&medium->blocks, offset >> PAGE_SHIFT);
		unsigned int part = within_block(offset, length);

		if (block)
			memcpy(to, block->data + offset_in_page(offset), part);
		else
			memset(to, 0, part);
		offset += part;
		to += part;
		length -= part;
	}
}

static struct block *find_or_add(struct medium *medium, unsigned long index)
{
	struct block *block = xa_load(&medium->blocks, index);

	if (!block) {
		block = kzalloc(sizeof(*block), MEDIUM_GFP);
		block->data = kzalloc(PAGE_SIZE, MEDIUM_GFP);
		xa_store(&medium->blocks, index, block, MEDIUM_GFP);
	}
	return block;
}

/* The content that is replaced turns durable if a flush is owed it, and now and then unasked. */
static void prepare_change(struct medium *medium, struct block *block)
{
	if (!medium->cut && (block->written <= medium->flush_begun || !pick(medium, 8)))
		settle(block);
	if (!block->durable) {
		block->durable = kmemdup(block->data, PAGE_SIZE, MEDIUM_GFP);
		list_add_tail(&block->link, &medium->unflushed);
	}
	block->written = ++medium->clock;
}

void medium_write(struct medium *medium, u64 offset, const char *from, unsigned int length,
		  bool fua)
{
	while (length) {
		struct block *block = find_or_add(medium, offset >> PAGE_SHIFT);
		unsigned int part = within_block(offset, length);

		prepare_change(medium, block);
		memcpy(block->data + offset_in_page(offset), from, part);
		if (fua && !medium->cut)
			memcpy(block->durable + offset_in_page(offset), from, part);
		offset += part;
		from += part;
		length -= part;
	}
}

void medium_discard(struct medium *medium, u64 offset, u64 length)
{
	u64 end = offset + length;
	struct block *block;
	unsigned long index;

	xa_for_each_range(&medium->blocks, index, block, offset >> PAGE_SHIFT,
			  (end - 1) >> PAGE_SHIFT)
	{
		u64 from = max(offset, (u64)index << PAGE_SHIFT);

		prepare_change(medium, block);
		memset(block->data + offset_in_page(from), 0, within_block(from, end - from));
	}
}

u64 medium_begin_flush(struct medium *medium)
{
	medium->flush_begun = medium->clock;
	return medium->clock;
}

void medium_end_flush(struct medium *medium, u64 begun)
{
	struct block *block, *next;

	if (medium->cut)
		return;
	list_for_each_entry_safe(block, next, &medium->unflushed, link)
		if (block->written <= begun)
			settle(block);
}

static void cut_block(struct medium *medium, struct block *block, enum survival survival)
{
	bool keep = survival == KEEP_SOME_BLOCKS ? pick(medium, 2) : survival == KEEP_ALL;
	unsigned int at, size = medium->sector_size;

	for (at = 0; at < PAGE_SIZE; at += size) {
		if (survival == KEEP_SOME_SECTORS ? pick(medium, 2) : keep)
			memcpy(block->durable + at, block->data + at, size);
		else if (memcmp(block->durable + at, block->data + at, size))
			medium->dropped_sectors++;
	}
}

void medium_cut(struct medium *medium, u64 seed)
{
	enum survival survival;
	struct block *block;

	prandom_seed_state(&medium->random, seed);
	survival = (prandom_u32_state(&medium->random) >> 16) % SURVIVALS;
	list_for_each_entry(block, &medium->unflushed, link)
		cut_block(medium, block, survival);
	medium->cut = true;
}

void medium_power_on(struct medium *medium)
{
	struct block *block, *next;

	list_for_each_entry_safe(block, next, &medium->unflushed, link) {
		swap(block->data, block->durable);
		settle(block);
	}
	medium->cut = false;
}
