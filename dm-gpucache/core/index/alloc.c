// SPDX-License-Identifier: GPL-2.0
#include "index/alloc.h"
#include "base/bits.h"

#define WORD_BLOCKS 64u
#define NO_CLASS (-1)

static u32 words_for(u32 bits)
{
	return DIV_ROUND_UP((u64)bits, 64);
}

u64 gc_space_bytes(u32 blocks)
{
	u64 words = words_for(blocks);

	return (words + (u64)GC_SPACE_CLASSES * gc_bitset_words(words)) * sizeof(u64);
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
		gc_bitset_init(&space->classes[i].members, words,
			       space->words + words + i * gc_bitset_words(words));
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
	struct gc_space_class *list;

	if (order == NO_CLASS)
		return;
	list = &space->classes[order];
	gc_bitset_toggle(&list->members, at);
	if (!list->count)
		list->cursor = round_down(at, 64);
	list->count += change;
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

bool gc_space_is_free(const struct gc_space *space, struct gc_run run)
{
	lockdep_assert_held(space->lock);
	while (run.blocks) {
		u64 word = space->words[run.start / WORD_BLOCKS];

		if (split_first_word(&run) & ~word)
			return false;
	}
	return true;
}

void gc_space_prefetch(const struct gc_space *space, u32 block)
{
	prefetch(&space->words[block / WORD_BLOCKS]);
}

void gc_space_classify(struct gc_space *space)
{
	for (u32 at = 0; at < space->word_count; at++)
		toggle_member(space, class_of(space->words[at]), at, 1);
}

void gc_space_free(struct gc_space *space, struct gc_run run)
{
	lockdep_assert_held(space->lock);
	space->bad_free |= (u64)run.start + run.blocks > space->total;
	while (run.blocks && !space->bad_free) {
		u32 at = run.start / WORD_BLOCKS, before = run.blocks;
		u64 mask = split_first_word(&run);

		space->bad_free = space->words[at] & mask;
		if (space->bad_free)
			return;
		set_word(space, at, space->words[at] | mask);
		space->free += before - run.blocks;
	}
}

static int best_class(const struct gc_space *space, int wanted)
{
	for (int order = wanted; order < GC_SPACE_CLASSES; order++)
		if (space->classes[order].count)
			return order;
	while (wanted && !space->classes[wanted].count)
		wanted--;
	return wanted;
}

/* Of a class that has one. The cursor goes round, and leaves a group of 64 once it is used up. */
static u32 next_member(struct gc_space_class *list)
{
	u32 at = gc_bitset_next(&list->members, list->cursor);

	if (at == GC_NO_MEMBER)
		at = gc_bitset_next(&list->members, 0);
	list->cursor = round_down(at, 64);
	return at;
}

static u32 take(struct gc_space *space, u32 at, u32 first, u32 most)
{
	u32 count = min_t(u32, most, gc_run_length(space->words[at], first));

	set_word(space, at, space->words[at] & ~gc_mask(first, count));
	return count;
}

static bool starts_with_space(const struct gc_space *space, u32 at, u32 blocks)
{
	return at < space->word_count &&
	       gc_run_length(space->words[at], 0) >= min_t(u32, blocks, WORD_BLOCKS);
}

static struct gc_run take_run(struct gc_space *space, u32 blocks)
{
	int wanted = ilog2(2 * min_t(u32, blocks, WORD_BLOCKS) - 1), order;
	struct gc_run run;
	u32 at, first;

	order = best_class(space, wanted);
	at = next_member(&space->classes[order]);
	first = first_run(space->words[at], min_t(int, order, wanted));
	run.start = at * WORD_BLOCKS + first;
	run.blocks = take(space, at, first, blocks);
	while (run.blocks < blocks && (first + run.blocks) % WORD_BLOCKS == 0 &&
	       starts_with_space(space, ++at, blocks - run.blocks))
		run.blocks += take(space, at, 0, blocks - run.blocks);
	return run;
}

/* The first hole of the most broken word. */
static struct gc_run take_hole(struct gc_space *space)
{
	u32 at = next_member(&space->classes[best_class(space, 0)]);
	u32 first = __ffs64(space->words[at]);

	return (struct gc_run){ at * WORD_BLOCKS + first, take(space, at, first, WORD_BLOCKS) };
}

static struct gc_run take_single(struct gc_space *space)
{
	if (unlikely(!space->singles.blocks))
		space->singles = take_hole(space);
	space->singles.blocks--;
	space->free--;
	return (struct gc_run){ space->singles.start++, 1 };
}

static struct gc_run take_several(struct gc_space *space, u32 blocks)
{
	struct gc_run run = space->singles;

	space->singles.blocks = 0;
	space->free -= run.blocks;
	gc_space_free(space, run);
	if (unlikely(space->bad_free))
		return (struct gc_run){ 0, 0 };
	space->long_run_wanted |= blocks >= WORD_BLOCKS;
	run = take_run(space, blocks);
	space->free -= run.blocks;
	return run;
}

struct gc_run gc_space_alloc(struct gc_space *space, u32 blocks)
{
	lockdep_assert_held(space->lock);
	if (unlikely(!space->free))
		return (struct gc_run){ 0, 0 };
	return blocks == 1 ? take_single(space) : take_several(space, blocks);
}
