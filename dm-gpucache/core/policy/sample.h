/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out whether replacing pays. For a sample of the misses it watches the candidate and its
 * victim, whichever of them is cached, and keeps a score of which is read again first.
 */
#ifndef GC_SAMPLE_H
#define GC_SAMPLE_H

#include "format/ondisk.h"

struct gc_policy;

/* When the candidate was last read. Each kind is at least as promising as the one before. */
enum gc_candidate {
	GC_UNSEEN,
	GC_KNOWN, /* before its victim */
	GC_RECENT, /* after its victim */
	GC_CANDIDATE_KINDS,
};

/* Its victim's kind is made of these bits. */
#define GC_VICTIM_REREAD 1u
#define GC_VICTIM_STREAMED 2u
#define GC_VICTIM_KINDS 4u

/* Each pairing has its own score. */
struct gc_pairing {
	u8 candidate; /* enum gc_candidate */
	u8 victim;
};

struct gc_sample {
	u64 candidate, victim; /* a block of each */
	u32 started;
	struct gc_pairing pairing;
	u8 admitted_hits; /* 0 if the candidate was kept out */
	bool open;
};

struct gc_samples {
	spinlock_t *lock;
	struct gc_sample *table; /* by a hash of the candidate */
	u32 count;
	u32 cursor;
	u32 spacing; /* missed blocks for each sample */
	u32 credit; /* missed blocks that have had none yet */
	u32 begun;
	int score[GC_CANDIDATE_KINDS][GC_VICTIM_KINDS];
	int probation_score; /* of unseen blocks' samples that are decided quickly */
};

u64 gc_samples_bytes(const struct gc_layout *layout);
bool gc_samples_init(struct gc_samples *samples, const struct gc_layout *layout);

/* Told of each miss, for which @block stands. */
void gc_samples_judge(struct gc_policy *policy, u64 block, u32 blocks, bool by_pass);
/* Begins this sample if one is due. */
void gc_samples_offer(struct gc_samples *samples, const struct gc_sample *sample);
/* Positive while replacing pays. A kind of candidate has the score of a less promising one too. */
int gc_samples_score(const struct gc_samples *samples, struct gc_pairing pairing);

/* Whether unseen blocks do better than victims in the short run, if not in the long. */
static inline bool gc_probation_pays(const struct gc_samples *samples)
{
	lockdep_assert_held(samples->lock);
	return samples->probation_score > 0;
}

#endif
