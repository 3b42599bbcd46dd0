// SPDX-License-Identifier: GPL-2.0
#include "policy/admission.h"
#include "policy/policy.h"

static struct gc_miss recall(const struct gc_policy *policy, u64 start, u32 blocks, u64 first)
{
	struct gc_miss miss = { .start = start,
				.first = first,
				.middle = start + blocks / 2,
				.blocks = blocks,
				.hits = 1 };

	if (!gc_ghost_find(&policy->ghosts, miss.middle, policy->clock, &miss.last))
		return miss;
	miss.same_pass = !((first ^ miss.middle) >> policy->ghosts.unit_shift) &&
			 policy->clock - miss.last.stamp <= 1 &&
			 first % GC_REGION_BLOCKS > miss.last.offset;
	miss.hits += !miss.same_pass;
	return miss;
}

static enum gc_candidate kind_of(const struct gc_policy *policy, const struct gc_miss *miss,
				 const struct gc_extent *victim)
{
	if (miss->hits == 1)
		return GC_UNSEEN;
	return policy->clock - miss->last.stamp < gc_idle_ticks(policy, victim) ? GC_RECENT :
										  GC_KNOWN;
}

static struct gc_pairing pairing_of(const struct gc_policy *policy, const struct gc_miss *miss,
				    const struct gc_extent *victim)
{
	return (struct gc_pairing){ kind_of(policy, miss, victim), READ_ONCE(victim->hits) > 1 };
}

static int score_against(const struct gc_policy *policy, const struct gc_miss *miss,
			 const struct gc_extent *victim)
{
	return gc_samples_score(&policy->samples, pairing_of(policy, miss, victim));
}

static bool may_replace(struct gc_policy *policy, struct gc_miss *miss,
			const struct gc_extent *victim)
{
	struct gc_pairing pairing = pairing_of(policy, miss, victim);
	bool pays = gc_samples_score(&policy->samples, pairing) > 0;

	if (!gc_frequency(policy, victim))
		return true;
	/* Half of the samples are left to the next candidate, or its score would never be known. */
	if (!miss->sample.open && (pays || gc_policy_random(policy, 2)))
		miss->sample = (struct gc_sample){
			.candidate = miss->middle,
			.victim = victim->origin + victim->blocks / 2,
			.started = policy->clock,
			.pairing = pairing,
			.open = true,
		};
	return pays;
}

/*
 * While an old data set gives way to a new one, its read counts mean nothing, and what was read
 * once is the new set. The samples show it: candidates do better against the old, often-read data.
 */
static void spare_the_young(const struct gc_policy *policy, const struct gc_miss *miss,
			    struct gc_victims *victims)
{
	const struct gc_extent *once = victims->of[1];
	int to_beat = once ? score_against(policy, miss, once) : 0;

	if (to_beat < GC_CLEAR_SCORE)
		to_beat = GC_CLEAR_SCORE;
	for (u32 hits = 2; once && hits <= GC_MAX_HITS; hits++) {
		const struct gc_extent *often = victims->of[hits];

		if (often && gc_idle_ticks(policy, often) > gc_idle_ticks(policy, once) &&
		    score_against(policy, miss, often) > to_beat)
			victims->of[1] = NULL;
	}
}

/*
 * If the worst candidate is too good, one that was read more often but longer ago may not be. If
 * all are, the miss may still come in on probation.
 */
static struct gc_extent *contest(struct gc_policy *policy, struct gc_miss *miss,
				 struct gc_victims *victims)
{
	struct gc_extent *worst = gc_take_worst(policy, victims, false);
	u32 least_idle = 0;

	for (struct gc_extent *victim = worst; victim;
	     victim = gc_take_worst(policy, victims, false)) {
		if (gc_idle_ticks(policy, victim) < least_idle)
			continue;
		if (may_replace(policy, miss, victim))
			return victim;
		least_idle = gc_idle_ticks(policy, victim);
	}
	if (!gc_probation_pays(&policy->samples))
		return NULL;
	miss->on_probation = true;
	return worst;
}

/* A failed probation makes the room, but is no measure of whether a miss deserves it. */
struct gc_extent *gc_victim_for_miss(struct gc_policy *policy, struct gc_miss *miss)
{
	struct gc_victims victims = gc_draw_victims(policy);
	struct gc_extent *victim;

	lockdep_assert_held(policy->lock);
	miss->looks += victims.looks;
	if (!victims.any)
		return victims.failed;
	spare_the_young(policy, miss, &victims);
	victim = contest(policy, miss, &victims);
	return victim && victims.failed ? victims.failed : victim;
}

struct gc_miss gc_miss_begin(struct gc_policy *policy, u64 start, u32 blocks, u64 first)
{
	struct gc_miss miss = recall(policy, start, blocks, first);

	lockdep_assert_held(policy->lock);
	if (!miss.same_pass) {
		gc_policy_wrote(policy, blocks);
		gc_samples_judge(policy, miss.middle, blocks);
		miss.last.stamp = policy->clock;
	}
	return miss;
}

struct gc_admission gc_miss_end(struct gc_policy *policy, struct gc_miss *miss, bool has_space)
{
	struct gc_admission admission = { 0, 0 };

	lockdep_assert_held(policy->lock);
	if (!has_space) {
		miss->last.offset = miss->first % GC_REGION_BLOCKS;
		gc_ghost_note(&policy->ghosts, miss->start, miss->blocks, policy->clock,
			      miss->last);
	} else if (miss->on_probation) {
		admission = (struct gc_admission){ 1, GC_ON_PROBATION };
	} else {
		admission.hits = miss->hits;
	}
	miss->sample.admitted_hits = admission.hits;
	if (miss->sample.open)
		gc_samples_offer(&policy->samples, &miss->sample);
	return admission;
}
