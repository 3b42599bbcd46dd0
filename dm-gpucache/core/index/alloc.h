/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Free data blocks, as a bitmap under the cache's lock. Each word is in the class of its longest
 * free run, and an allocation takes from the lowest class that holds it. Small extents so fill
 * the holes between each other, and leave whole words to large ones.
 */
#ifndef GC_ALLOC_H
#define GC_ALLOC_H

#include "base/bitset.h"
#include "base/io.h"

#define GC_SPACE_CLASSES 7

struct gc_space_class {
	struct gc_bitset members; /* words */
	u32 count;
	u32 cursor; /* where the search for one begins */
};

struct gc_space {
	spinlock_t *lock;
	u64 *words; /* a set bit is a free block */
	u32 word_count;
	u32 total, free;
	struct gc_run singles; /* free, but out of the bitmap, to serve one block at a time */
	bool bad_free; /* of blocks that were free, or that do not exist */
	bool long_run_wanted; /* set by each allocation of a word or more */
	struct gc_space_class classes[GC_SPACE_CLASSES];
};

u64 gc_space_bytes(u32 blocks);
/* All blocks start out free. gc_space_classify() must come before the first allocation. */
bool gc_space_init(struct gc_space *space, u32 blocks);
void gc_space_destroy(struct gc_space *space);
/* While loading: false if any of these blocks is in use already. */
bool gc_space_occupy(struct gc_space *space, struct gc_run run);
void gc_space_prefetch(const struct gc_space *space, u32 block);
void gc_space_classify(struct gc_space *space);

bool gc_space_is_free(const struct gc_space *space, struct gc_run run);
/* Up to @blocks blocks in a row; none only if none is free. */
struct gc_run gc_space_alloc(struct gc_space *space, u32 blocks);
void gc_space_free(struct gc_space *space, struct gc_run run);

#endif
