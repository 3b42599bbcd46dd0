/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds out whether replacing pays. For a sample of the misses it watches the newcomer and its
 * victim, whichever of them is cached, and keeps a score of which is read again first.
 */
#ifndef GC_SAMPLE_H
#define GC_SAMPLE_H

#include "format/ondisk.h"

struct gc_policy;

/* Beyond this, a score is no run of luck. */
#define GC_CLEAR_SCORE 12

/* When the newcomer was last read. Each kind is at least as promising as the one before. */
enum gc_newcomer {
	GC_STRANGER,
	GC_KNOWN, /* before its victim */
	GC_RECENT, /* after its victim */
	GC_NEWCOMER_KINDS,
};

/* Each pairing has its own score. */
struct gc_pairing {
	u8 newcomer; /* enum gc_newcomer */
	bool victim_reread;
};

struct gc_duel {
	u64 newcomer, victim; /* a block of each */
	u32 started;
	struct gc_pairing pairing;
	u8 admitted_hits; /* 0 if the newcomer was kept out */
	bool open;
};

struct gc_duels {
	struct gc_duel *table; /* by a hash of the newcomer */
	u32 count;
	u32 cursor;
	u32 spacing; /* missed blocks for each duel */
	u32 credit; /* missed blocks that have had none yet */
	u32 begun;
	int score[GC_NEWCOMER_KINDS][2];
	int trial_score; /* of the strangers' duels that are decided quickly */
};

u64 gc_duels_bytes(const struct gc_layout *layout);
bool gc_duels_init(struct gc_duels *duels, const struct gc_layout *layout);

/* Told of each miss, for which @block stands. */
void gc_duels_judge(struct gc_policy *policy, u64 block, u32 blocks);
/* Begins this duel if one is due. */
void gc_duels_offer(struct gc_duels *duels, const struct gc_duel *duel);
/* Positive while replacing pays. A kind of newcomer has the score of a less promising one too. */
int gc_duels_score(const struct gc_duels *duels, struct gc_pairing pairing);

/* Whether strangers do better than victims in the short run, if not in the long. */
static inline bool gc_trials_pay(const struct gc_duels *duels)
{
	return duels->trial_score > 0;
}

#endif
