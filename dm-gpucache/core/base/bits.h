/* SPDX-License-Identifier: GPL-2.0 */
/* Hashes of numbers, and masks of up to 64 blocks. */
#ifndef GC_BITS_H
#define GC_BITS_H

#include "base/env.h"

/* The top bits are the good ones. */
static inline u64 gc_hash(u64 number)
{
	return number * 0x9e3779b97f4a7c15ull;
}

/* Slower, and all of its bits look random. */
static inline u64 gc_mix(u64 number)
{
	number = gc_hash(number);
	number = gc_hash(number ^ number >> 32);
	return number ^ number >> 32;
}

/* @count is 1 to 64. */
static inline u64 gc_mask(u32 first, u32 count)
{
	return U64_MAX >> (64 - count) << first;
}

/* How many bits are set in a row from bit @first on. */
static inline u32 gc_run_length(u64 mask, u32 first)
{
	u64 clear = ~(mask >> first);

	return clear ? __ffs64(clear) : 64;
}

#endif
