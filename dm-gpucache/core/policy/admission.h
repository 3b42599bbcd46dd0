/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a read miss is worth more than what it would replace. Under the cache's lock. */
#ifndef GC_ADMISSION_H
#define GC_ADMISSION_H

#include "policy/policy.h"

/* What a clean copy is mapped with. */
struct gc_admission {
	u8 hits, flags;
};

struct gc_miss {
	/* The caller's. */
	u64 start; /* of the range to fill */
	u32 blocks;
	u64 first; /* of the blocks that were asked for */
	u32 asked;
	u64 run; /* the blocks that were read in a row before it: none for a seek */
	bool ahead; /* a prefetch: nobody has asked for it yet */
	u32 others; /* reads that wait for the origin */

	struct gc_claim claim;
	u64 middle; /* its ends may share a unit with other reads */
	u32 looks;
	u8 hits; /* to admit it with: 2 if an earlier pass is remembered */
	bool reshuffled; /* it was read some time ago, and not after the miss before it */
	bool clustered; /* the rest of its window will be wanted too */
	bool contested; /* what it replaces was not to be had for nothing */
	bool on_probation;
	bool same_pass; /* a small read that goes on within a unit that was just kept out */
	struct gc_ghost last;
	struct gc_sample sample; /* to offer, once it is known what becomes of the miss */
};

/* For each miss that could be cached. */
void gc_miss_begin(struct gc_policy *policy, struct gc_miss *miss);
/* What it may replace, or NULL. */
struct gc_extent *gc_victim_for_miss(struct gc_policy *policy, struct gc_miss *miss);
/* The result has no hits if the miss is kept out. */
struct gc_admission gc_miss_end(struct gc_policy *policy, struct gc_miss *miss, bool has_space);

#endif
