/* SPDX-License-Identifier: GPL-2.0 */
/* The one source of chance in the host tests, so that a seed repeats a run. */
#ifndef TEST_RANDOM_H
#define TEST_RANDOM_H

#include "base/env.h"

extern u64 random_state;

/* SplitMix64. */
static inline u64 random_bits(void)
{
	u64 bits = random_state += 0x9e3779b97f4a7c15ull;

	bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
	bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
	return bits ^ (bits >> 31);
}

static inline u32 random_below(u32 bound)
{
	return (random_bits() >> 32) * bound >> 32;
}

static inline u32 random_between(u32 low, u32 high)
{
	return low + random_below(high - low + 1);
}

/* From 1 to @max, with each order of magnitude about as likely as the others. */
static inline u32 random_magnitude(u32 max)
{
	u32 bound = 2u << random_below(32 - __builtin_clz(max));

	return random_between(bound / 2, bound - 1 < max ? bound - 1 : max);
}

/* Never, for 0. */
static inline bool one_in(u32 odds)
{
	return odds && !random_below(odds);
}

#define RANDOM_OF(...)                                                                             \
	(((const u32[]){ __VA_ARGS__ })[random_below(sizeof((u32[]){ __VA_ARGS__ }) / sizeof(u32))])

#endif
