/* SPDX-License-Identifier: GPL-2.0 */
/* A set of numbers as a tree of bitmaps, in which the next member is found in a few steps. */
#ifndef GC_BITSET_H
#define GC_BITSET_H

#include "base/env.h"

#define GC_BITSET_LEVELS 6
#define GC_NO_MEMBER U32_MAX

struct gc_bitset {
	u64 *words[GC_BITSET_LEVELS]; /* each level has a bit for each word below that is not 0 */
	u32 word_count[GC_BITSET_LEVELS];
	u32 levels;
};

/* How many words the numbers below @limit take. */
u32 gc_bitset_words(u32 limit);
/* @memory has that many, and is zeroed. */
void gc_bitset_init(struct gc_bitset *set, u32 limit, u64 *memory);
void gc_bitset_toggle(struct gc_bitset *set, u32 number);
/* The least member from @from on, or GC_NO_MEMBER. */
u32 gc_bitset_next(const struct gc_bitset *set, u32 from);

#endif
