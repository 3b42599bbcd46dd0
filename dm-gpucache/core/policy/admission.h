/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a read miss is worth more than what it would replace. Under the cache's lock. */
#ifndef GC_ADMISSION_H
#define GC_ADMISSION_H

#include "index/index.h"
#include "policy/ghost.h"
#include "policy/sample.h"

/* What a clean copy is mapped with. */
struct gc_admission {
	u8 hits, flags;
};

struct gc_miss {
	u64 start, first;
	u64 middle; /* its ends may share a unit with other reads */
	u32 blocks;
	u32 looks;
	u8 hits; /* to admit it with: 2 if an earlier pass is remembered */
	bool on_probation;
	bool same_pass; /* a small read that goes on within a unit that was just kept out */
	struct gc_ghost last;
	struct gc_sample sample; /* to offer, once it is known what becomes of the miss */
};

/* For each miss that could be cached: the range to fill, and the @first block asked for. */
struct gc_miss gc_miss_begin(struct gc_policy *policy, u64 start, u32 blocks, u64 first);
/* What it may replace, or NULL. */
struct gc_extent *gc_victim_for_miss(struct gc_policy *policy, struct gc_miss *miss);
/* The result has no hits if the miss is kept out. */
struct gc_admission gc_miss_end(struct gc_policy *policy, struct gc_miss *miss, bool has_space);

#endif
