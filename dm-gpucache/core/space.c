// SPDX-License-Identifier: GPL-2.0
#include "space.h"
#include "index.h"

#define WORD_BLOCKS 64u
#define NO_CLASS (-1)

static u32 words_for(u32 bits)
{
	return DIV_ROUND_UP((u64)bits, 64);
}

u64 gc_space_bytes(u32 blocks)
{
	u64 words = words_for(blocks);

	return (words + (u64)GC_SPACE_CLASSES * words_for(words)) * sizeof(u64);
}

bool gc_space_init(struct gc_space *space, u32 blocks)
{
	u32 words = words_for(blocks);

	space->words = gc_env_alloc(gc_space_bytes(blocks));
	if (!space->words)
		return false;
	space->word_count = words;
	space->total = blocks;
	space->free = blocks;
	memset(space->words, 0xff, words * sizeof(u64));
	space->words[words - 1] = gc_mask(0, blocks - (words - 1) * WORD_BLOCKS);
	for (size_t i = 0; i < GC_SPACE_CLASSES; i++)
		space->classes[i].members = space->words + words + i * words_for(words);
	return true;
}

void gc_space_destroy(struct gc_space *space)
{
	gc_env_free(space->words);
}

/* Class n has a run of 2^n free blocks. */
static int class_of(u64 word)
{
	int order = NO_CLASS;

	while (word && ++order < GC_SPACE_CLASSES - 1)
		word &= word >> (1 << order);
	return order;
}

/* Where the first run of 2^@order free blocks starts. */
static u32 first_run(u64 word, int order)
{
	for (int i = 0; i < order; i++)
		word &= word >> (1 << i);
	return __ffs64(word);
}

static void toggle_member(struct gc_space *space, int order, u32 at, int change)
{
	if (order == NO_CLASS)
		return;
	space->classes[order].members[at / 64] ^= 1ull << at % 64;
	space->classes[order].count += change;
}

static void set_word(struct gc_space *space, u32 at, u64 word)
{
	int before = class_of(space->words[at]), after = class_of(word);

	space->words[at] = word;
	if (before == after)
		return;
	toggle_member(space, before, at, -1);
	toggle_member(space, after, at, 1);
}

/* Takes off @run what lies in its first word, and returns that as a mask. */
static u64 split_first_word(struct gc_run *run)
{
	u32 first = run->start % WORD_BLOCKS, count = min_t(u32, run->blocks, WORD_BLOCKS - first);

	run->start += count;
	run->blocks -= count;
	return gc_mask(first, count);
}

bool gc_space_occupy(struct gc_space *space, struct gc_run run)
{
	space->free -= run.blocks;
	while (run.blocks) {
		u64 *word = &space->words[run.start / WORD_BLOCKS];
		u64 mask = split_first_word(&run);

		if (mask & ~*word)
			return false;
		*word &= ~mask;
	}
	return true;
}

void gc_space_classify(struct gc_space *space)
{
	for (u32 at = 0; at < space->word_count; at++)
		toggle_member(space, class_of(space->words[at]), at, 1);
}

void gc_space_free(struct gc_space *space, struct gc_run run)
{
	space->free += run.blocks;
	while (run.blocks) {
		u32 at = run.start / WORD_BLOCKS;

		set_word(space, at, space->words[at] | split_first_word(&run));
	}
}

static int best_class(const struct gc_space *space, int wanted)
{
	for (int order = wanted; order < GC_SPACE_CLASSES; order++)
		if (space->classes[order].count)
			return order;
	while (!space->classes[--wanted].count)
		continue;
	return wanted;
}

static u32 next_member(const struct gc_space *space, struct gc_space_class *list)
{
	while (!list->members[list->cursor])
		if (++list->cursor == words_for(space->word_count))
			list->cursor = 0;
	return list->cursor * 64 + __ffs64(list->members[list->cursor]);
}

static u32 take(struct gc_space *space, u32 at, u32 first, u32 most)
{
	u32 count = min_t(u32, most, gc_run_length(space->words[at], first));

	set_word(space, at, space->words[at] & ~gc_mask(first, count));
	space->free -= count;
	return count;
}

static bool starts_with_room(const struct gc_space *space, u32 at, u32 blocks)
{
	return at < space->word_count &&
	       gc_run_length(space->words[at], 0) >= min_t(u32, blocks, WORD_BLOCKS);
}

struct gc_run gc_space_alloc(struct gc_space *space, u32 blocks)
{
	int wanted = ilog2(2 * min_t(u32, blocks, WORD_BLOCKS) - 1), order;
	struct gc_run run = { 0, 0 };
	u32 at, first;

	if (!space->free)
		return run;
	order = best_class(space, wanted);
	at = next_member(space, &space->classes[order]);
	first = first_run(space->words[at], min_t(int, order, wanted));
	run.start = at * WORD_BLOCKS + first;
	run.blocks = take(space, at, first, blocks);
	while (run.blocks < blocks && (first + run.blocks) % WORD_BLOCKS == 0 &&
	       starts_with_room(space, ++at, blocks - run.blocks))
		run.blocks += take(space, at, 0, blocks - run.blocks);
	return run;
}
