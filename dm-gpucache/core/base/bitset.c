// SPDX-License-Identifier: GPL-2.0
#include "base/bitset.h"

static u32 bitmap_words(u32 bits)
{
	return DIV_ROUND_UP((u64)bits, 64);
}

u32 gc_bitset_words(u32 limit)
{
	u32 words = 0;

	do {
		limit = bitmap_words(limit);
		words += limit;
	} while (limit > 1);
	return words;
}

void gc_bitset_init(struct gc_bitset *set, u32 limit, u64 *memory)
{
	set->levels = 0;
	do {
		limit = bitmap_words(limit);
		set->words[set->levels] = memory;
		set->word_count[set->levels++] = limit;
		memory += limit;
	} while (limit > 1);
}

void gc_bitset_toggle(struct gc_bitset *set, u32 number)
{
	for (u32 level = 0; level < set->levels; level++, number /= 64) {
		u64 *word = &set->words[level][number / 64], before = *word;

		*word ^= 1ull << number % 64;
		if (before && *word)
			return;
	}
}

u32 gc_bitset_next(const struct gc_bitset *set, u32 from)
{
	u32 level = 0;
	u64 word;

	for (;; level++, from = from / 64 + 1) {
		if (level == set->levels || from / 64 >= set->word_count[level])
			return GC_NO_MEMBER;
		word = set->words[level][from / 64] & U64_MAX << from % 64;
		if (word)
			break;
	}
	from = round_down(from, 64) + __ffs64(word);
	while (level--)
		from = from * 64 + __ffs64(set->words[level][from]);
	return from;
}
