// SPDX-License-Identifier: GPL-2.0
#include "files/blockset.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/cli.h"

#define WORD_BLOCKS 64
#define LEAF_WORDS 128
#define BRANCH_LEAVES 512
#define LEAF_BLOCKS ((uint64_t)WORD_BLOCKS * LEAF_WORDS)
#define BRANCH_BLOCKS (LEAF_BLOCKS * BRANCH_LEAVES)

struct branch {
	uint64_t *leaves[BRANCH_LEAVES];
};

static uint64_t next_multiple(uint64_t block, uint64_t unit)
{
	return (block / unit + 1) * unit;
}

static uint64_t *make_leaf(struct blockset *set, uint64_t block)
{
	size_t index = block / BRANCH_BLOCKS;
	uint64_t **leaf;

	for (; set->count <= index; set->count++)
		set->branches = cli_grow(set->branches, set->count, sizeof(struct branch *));
	if (!set->branches[index])
		set->branches[index] = cli_allocated(calloc(1, sizeof(struct branch)));
	leaf = &set->branches[index]->leaves[block / LEAF_BLOCKS % BRANCH_LEAVES];
	if (!*leaf)
		*leaf = cli_allocated(calloc(LEAF_WORDS, sizeof(**leaf)));
	return *leaf;
}

void blockset_add(struct blockset *set, uint64_t start, uint64_t end)
{
	while (start < end) {
		uint64_t stop = MIN(end, next_multiple(start, WORD_BLOCKS));
		uint64_t bits = UINT64_MAX >> (WORD_BLOCKS - (stop - start));
		uint64_t *leaf = make_leaf(set, start);

		leaf[start / WORD_BLOCKS % LEAF_WORDS] |= bits << start % WORD_BLOCKS;
		start = stop;
	}
}

void blockset_add_all(struct blockset *set, const struct blockset *more)
{
	for (struct span span = {}; blockset_next(more, &span);)
		blockset_add(set, span.start, span.end);
}

void blockset_clear(struct blockset *set)
{
	for (size_t i = 0; i < set->count; i++) {
		for (size_t leaf = 0; set->branches[i] && leaf < BRANCH_LEAVES; leaf++)
			free(set->branches[i]->leaves[leaf]);
		free(set->branches[i]);
	}
	free(set->branches);
	*set = (struct blockset){};
}

/* The first block from @at on that is a member, or with !@member is none; at most @limit. */
static uint64_t seek(const struct blockset *set, uint64_t at, uint64_t limit, bool member)
{
	while (at < limit) {
		size_t index = at / BRANCH_BLOCKS;
		const struct branch *branch = index < set->count ? set->branches[index] : NULL;
		const uint64_t *leaf =
			branch ? branch->leaves[at / LEAF_BLOCKS % BRANCH_LEAVES] : NULL;
		uint64_t word = leaf ? leaf[at / WORD_BLOCKS % LEAF_WORDS] : 0;

		word = (member ? word : ~word) >> at % WORD_BLOCKS;
		if (word)
			return MIN(limit, at + __builtin_ctzll(word));
		at = next_multiple(at, leaf ? WORD_BLOCKS : branch ? LEAF_BLOCKS : BRANCH_BLOCKS);
	}
	return limit;
}

bool blockset_has(const struct blockset *set, uint64_t block)
{
	return seek(set, block, block + 1, true) == block;
}

static bool next_run(const struct blockset *set, struct span *span, uint64_t limit, bool member)
{
	span->start = seek(set, span->end, limit, member);
	span->end = seek(set, span->start, limit, !member);
	return span->start < limit;
}

bool blockset_next(const struct blockset *set, struct span *span)
{
	return next_run(set, span, set->count * BRANCH_BLOCKS, true);
}

uint64_t blockset_blocks(const struct blockset *set)
{
	return blockset_units(set, 1);
}

uint64_t blockset_units(const struct blockset *set, uint64_t unit)
{
	uint64_t units = 0;

	for (struct span span = {}; blockset_next(set, &span);)
		units += howmany(span.end, unit) - span.start / unit;
	return units;
}

struct blockset blockset_without(const struct blockset *set, const struct blockset *other)
{
	struct blockset result = {};

	for (struct span span = {}; blockset_next(set, &span);)
		for (struct span run = { .end = span.start };
		     next_run(other, &run, span.end, false);)
			blockset_add(&result, run.start, run.end);
	return result;
}

struct blockset blockset_bridged(const struct blockset *set, uint64_t gap)
{
	struct blockset result = {};
	uint64_t last = 0;

	for (struct span span = {}; blockset_next(set, &span); last = span.end)
		blockset_add(&result, last && span.start - last <= gap ? last : span.start,
			     span.end);
	return result;
}

struct blockset blockset_rounded(const struct blockset *set, uint64_t unit, uint64_t limit)
{
	struct blockset result = {};

	for (struct span span = {}; blockset_next(set, &span);)
		blockset_add(&result, span.start / unit * unit,
			     MIN(limit, roundup(span.end, unit)));
	return result;
}

struct blockset blockset_head(const struct blockset *set, uint64_t blocks)
{
	struct blockset result = {};

	for (struct span span = {}; blocks && blockset_next(set, &span);) {
		uint64_t taken = MIN(blocks, span.end - span.start);

		blockset_add(&result, span.start, span.start + taken);
		blocks -= taken;
	}
	return result;
}
