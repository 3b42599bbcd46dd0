/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set of a volume's 4 KiB blocks, as a sparse bitmap. It needs no sorting, counts a shared block
 * once, and takes 33 MiB for each TiB that its members are spread over, however many there are.
 */
#ifndef GCACHE_BLOCKSET_H
#define GCACHE_BLOCKSET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes is an empty set. */
struct blockset {
	struct branch **branches;
	size_t count;
};

struct span {
	uint64_t start, end;
};

void blockset_add(struct blockset *set, uint64_t start, uint64_t end);
void blockset_add_all(struct blockset *set, const struct blockset *more);
void blockset_clear(struct blockset *set);

bool blockset_has(const struct blockset *set, uint64_t block);
/* Moves @span, which starts as zeroes, to the next run of members. */
bool blockset_next(const struct blockset *set, struct span *span);
uint64_t blockset_blocks(const struct blockset *set);
/* The number of runs, if they are cut at each multiple of @unit. */
uint64_t blockset_units(const struct blockset *set, uint64_t unit);

/* These return a new set. */
struct blockset blockset_without(const struct blockset *set, const struct blockset *other);
/* With the gaps of up to @gap blocks filled in. */
struct blockset blockset_bridged(const struct blockset *set, uint64_t gap);
/* With each run widened to multiples of @unit, but not past @limit. */
struct blockset blockset_rounded(const struct blockset *set, uint64_t unit, uint64_t limit);
/* The lowest @blocks members. */
struct blockset blockset_head(const struct blockset *set, uint64_t blocks);

#endif
