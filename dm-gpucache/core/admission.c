// SPDX-License-Identifier: GPL-2.0
/* Whether a read miss is worth more than what it would replace. */
#include "cache.h"

/* Each is a miss of the processor's cache, under the lock. It is enough for 32 victims, as a rule. */
#define LOOKS_PER_MISS 1024u

struct miss {
	u64 middle; /* its ends may share a unit with other reads */
	u32 blocks;
	u32 looks;
	u8 hits; /* to admit it with: 2 if an earlier pass is remembered */
	bool on_trial;
	bool same_pass; /* a small read that goes on within a unit that was just kept out */
	struct gc_sighting last;
	struct gc_duel duel; /* to offer, once it is known what becomes of the miss */
};

static struct miss recall(const struct gc_policy *policy, u64 start, u32 blocks, u64 first)
{
	struct miss miss = { .middle = start + blocks / 2, .blocks = blocks, .hits = 1 };

	if (!gc_ghost_find(&policy->ghosts, miss.middle, policy->clock, &miss.last))
		return miss;
	miss.same_pass = !((first ^ miss.middle) >> policy->ghosts.unit_shift) &&
			 policy->clock - miss.last.stamp <= 1 &&
			 first % GC_REGION_BLOCKS > miss.last.offset;
	miss.hits += !miss.same_pass;
	return miss;
}

static enum gc_newcomer kind_of(const struct gc_policy *policy, const struct miss *miss,
				const struct gc_extent *victim)
{
	if (miss->hits == 1)
		return GC_STRANGER;
	return policy->clock - miss->last.stamp < gc_idle_ticks(policy, victim) ? GC_RECENT :
										  GC_KNOWN;
}

static struct gc_pairing pairing_of(const struct gc_policy *policy, const struct miss *miss,
				    const struct gc_extent *victim)
{
	return (struct gc_pairing){ kind_of(policy, miss, victim), READ_ONCE(victim->hits) > 1 };
}

static int score_against(const struct gc_policy *policy, const struct miss *miss,
			 const struct gc_extent *victim)
{
	return gc_duels_score(&policy->duels, pairing_of(policy, miss, victim));
}

static bool may_replace(struct gc_policy *policy, struct miss *miss, const struct gc_extent *victim)
{
	struct gc_pairing pairing = pairing_of(policy, miss, victim);
	bool pays = gc_duels_score(&policy->duels, pairing) > 0;

	if (!gc_standing(policy, victim))
		return true;
	/* Half of the duels are left to the next candidate, or its score would never be known. */
	if (!miss->duel.open && (pays || gc_policy_random(policy, 2)))
		miss->duel = (struct gc_duel){
			.newcomer = miss->middle,
			.victim = victim->origin + victim->blocks / 2,
			.started = policy->clock,
			.pairing = pairing,
			.open = true,
		};
	return pays;
}

/*
 * While an old data set gives way to a new one, its read counts mean nothing, and what was read once
 * is the new set. The duels show it: newcomers do better against the old, often-read data.
 */
static void spare_the_young(const struct gc_policy *policy, const struct miss *miss,
			    struct gc_candidates *candidates)
{
	const struct gc_extent *once = candidates->of[1];
	int to_beat = once ? score_against(policy, miss, once) : 0;

	if (to_beat < GC_CLEAR_SCORE)
		to_beat = GC_CLEAR_SCORE;
	for (u32 hits = 2; once && hits <= GC_MAX_HITS; hits++) {
		const struct gc_extent *often = candidates->of[hits];

		if (often && gc_idle_ticks(policy, often) > gc_idle_ticks(policy, once) &&
		    score_against(policy, miss, often) > to_beat)
			candidates->of[1] = NULL;
	}
}

/*
 * If the worst candidate is too good, one that was read more often but longer ago may not be. If all
 * are, the miss may still come in on trial.
 */
static struct gc_extent *contest(struct gc_policy *policy, struct miss *miss,
				 struct gc_candidates *candidates)
{
	struct gc_extent *worst = gc_take_worst(policy, candidates, false);
	u32 least_idle = 0;

	for (struct gc_extent *victim = worst; victim;
	     victim = gc_take_worst(policy, candidates, false)) {
		if (gc_idle_ticks(policy, victim) < least_idle)
			continue;
		if (may_replace(policy, miss, victim))
			return victim;
		least_idle = gc_idle_ticks(policy, victim);
	}
	if (!gc_trials_pay(&policy->duels))
		return NULL;
	miss->on_trial = true;
	return worst;
}

/* A failed trial makes the room, but is no measure of whether a miss deserves it. */
static struct gc_extent *victim_for_miss(struct gc_cache *cache, struct miss *miss)
{
	struct gc_candidates candidates = gc_sample(cache);
	struct gc_extent *victim;

	miss->looks += candidates.looks;
	if (!candidates.rivals)
		return candidates.failed;
	spare_the_young(&cache->policy, miss, &candidates);
	victim = contest(&cache->policy, miss, &candidates);
	return victim && candidates.failed ? candidates.failed : victim;
}

/* Once a miss has had one victim it is admitted, and the reclaimer finds any that it lacks. */
static bool make_room(struct gc_cache *cache, struct miss *miss)
{
	for (u32 evicted = 0; miss->looks < LOOKS_PER_MISS && gc_spare_blocks(cache) < miss->blocks;
	     evicted++) {
		struct gc_extent *victim =
			gc_has_room(cache, 1) ? victim_for_miss(cache, miss) : NULL;

		if (!victim)
			return evicted;
		gc_evict(cache, victim);
	}
	return true;
}

struct gc_admission gc_policy_admit(struct gc_cache *cache, u64 start, u32 blocks, u64 first)
{
	struct gc_policy *policy = &cache->policy;
	struct miss miss = recall(policy, start, blocks, first);
	struct gc_admission admission = { 0, 0 };

	if (!miss.same_pass) {
		gc_policy_wrote(policy, blocks);
		gc_duels_judge(cache, miss.middle, blocks);
		miss.last.stamp = policy->clock;
	}
	if (!make_room(cache, &miss)) {
		miss.last.offset = first % GC_REGION_BLOCKS;
		gc_ghost_note(&policy->ghosts, start, blocks, policy->clock, miss.last);
	} else if (miss.on_trial) {
		admission = (struct gc_admission){ 1, GC_ON_TRIAL };
	} else {
		admission.hits = miss.hits;
	}
	miss.duel.admitted_hits = admission.hits;
	if (miss.duel.open)
		gc_duels_offer(&policy->duels, &miss.duel);
	return admission;
}
