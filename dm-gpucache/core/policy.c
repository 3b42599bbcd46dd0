// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

#define HOT_TICKS (8 * GC_TICKS_PER_CACHE)
#define TRIAL_TICKS (GC_TICKS_PER_CACHE / 16)
#define AHEAD_TICKS (2 * GC_TICKS_PER_CACHE)
#define CANDIDATES 32u
#define MAX_DRAWS 128u
#define SCANNED_SLOTS 256u
#define SAMPLES_FOR_COLD_VICTIM 2u
#define VICTIMS_PER_MISS 32u

u64 gc_policy_bytes(const struct gc_layout *layout)
{
	return gc_ghosts_bytes(layout) + gc_duels_bytes(layout) + gc_clearing_bytes(layout);
}

bool gc_policy_init(struct gc_policy *policy, const struct gc_layout *layout)
{
	policy->tick_blocks = DIV_ROUND_UP(layout->area[GC_AREA_DATA].blocks, GC_TICKS_PER_CACHE);
	return gc_ghosts_init(&policy->ghosts, layout) && gc_duels_init(&policy->duels, layout) &&
	       gc_clearing_init(&policy->clearing, layout);
}

void gc_policy_destroy(struct gc_policy *policy)
{
	gc_env_free(policy->ghosts.entries);
	gc_env_free(policy->duels.table);
	gc_clearing_destroy(&policy->clearing);
}

static u32 random_below(struct gc_policy *policy, u32 limit)
{
	return (gc_mix(++policy->random) >> 32) * limit >> 32;
}

void gc_policy_wrote(struct gc_policy *policy, u32 blocks)
{
	policy->blocks_since_tick += blocks;
	if (policy->blocks_since_tick < policy->tick_blocks)
		return;
	WRITE_ONCE(policy->clock, policy->clock + policy->blocks_since_tick / policy->tick_blocks);
	policy->blocks_since_tick %= policy->tick_blocks;
}

static u32 idle_ticks(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return policy->clock - READ_ONCE(extent->stamp);
}

bool gc_policy_is_hot(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return READ_ONCE(extent->hits) > 1 && idle_ticks(policy, extent) < HOT_TICKS;
}

/* What was read ahead in a first epoch is due sooner than any miss, so it counts as read. */
static u8 standing(const struct gc_policy *policy, const struct gc_extent *extent)
{
	u8 hits = READ_ONCE(extent->hits);

	return hits ? hits :
		      (extent->flags & GC_READ_AHEAD) && idle_ticks(policy, extent) < AHEAD_TICKS;
}

static u64 badness(const struct gc_policy *policy, const struct gc_extent *extent, bool for_write)
{
	static const u8 ageing[GC_MAX_HITS + 1] = { 96, 32, 2, 1 };
	u64 age = (idle_ticks(policy, extent) + 1ull) * ageing[standing(policy, extent)];

	return for_write && !gc_policy_is_hot(policy, extent) ? age + 2ull * HOT_TICKS : age;
}

static struct gc_extent *scan_for_victim(struct gc_policy *policy, const struct gc_index *index)
{
	for (u32 i = 0; i < SCANNED_SLOTS; i++) {
		policy->scan_cursor = policy->scan_cursor % index->high_water + 1;
		if (gc_evictable(&index->slots[policy->scan_cursor]))
			return &index->slots[policy->scan_cursor];
	}
	return NULL;
}

/* For each count of hits, the idlest extent of a random sample, or NULL. */
struct candidates {
	struct gc_extent *of[GC_MAX_HITS + 1];
	bool rivals; /* any of those */
	struct gc_extent *failed; /* on trial, and not read again in time */
};

static bool failed_trial(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return (extent->flags & GC_ON_TRIAL) && READ_ONCE(extent->hits) == 1 &&
	       idle_ticks(policy, extent) >= TRIAL_TICKS;
}

static bool consider(const struct gc_policy *policy, struct candidates *candidates,
		     struct gc_extent *extent)
{
	struct gc_extent **idlest;

	if (!extent || !gc_evictable(extent))
		return false;
	idlest = failed_trial(policy, extent) ? &candidates->failed :
						&candidates->of[standing(policy, extent)];
	candidates->rivals |= idlest != &candidates->failed;
	if (!*idlest || idle_ticks(policy, extent) > idle_ticks(policy, *idlest))
		*idlest = extent;
	return true;
}

static struct candidates sample(struct gc_cache *cache)
{
	struct gc_policy *policy = &cache->policy;
	struct gc_index *index = &cache->index;
	struct candidates candidates = { .failed = NULL };
	u32 found = 0;

	if (!cache->totals.evictable)
		return candidates;
	for (u32 draws = 0; draws < MAX_DRAWS && found < CANDIDATES; draws++)
		found += consider(policy, &candidates,
				  &index->slots[1 + random_below(policy, index->high_water)]);
	if (!found)
		consider(policy, &candidates, scan_for_victim(policy, index));
	return candidates;
}

/* Takes the worst out of @candidates. NULL if none is left. */
static struct gc_extent *take_worst(const struct gc_policy *policy, struct candidates *candidates,
				    bool for_write)
{
	struct gc_extent **worst = candidates->of, *taken;

	for (u32 hits = 1; hits <= GC_MAX_HITS; hits++) {
		struct gc_extent *extent = candidates->of[hits];

		if (!*worst || (extent && badness(policy, extent, for_write) >
						  badness(policy, *worst, for_write)))
			worst = &candidates->of[hits];
	}
	taken = *worst;
	*worst = NULL;
	return taken;
}

struct gc_extent *gc_policy_victim_for_write(struct gc_cache *cache)
{
	struct gc_extent *victim = gc_clearing_next(cache);

	if (victim)
		return victim;
	for (u32 i = 0; i < SAMPLES_FOR_COLD_VICTIM; i++) {
		struct candidates candidates = sample(cache);
		struct gc_extent *worst = candidates.failed ?
						  candidates.failed :
						  take_worst(&cache->policy, &candidates, true);

		if (!worst)
			break;
		victim = worst;
		if (!gc_policy_is_hot(&cache->policy, victim))
			break;
	}
	return victim;
}

void gc_policy_evicting(struct gc_policy *policy, const struct gc_extent *victim)
{
	struct gc_sighting seen = { READ_ONCE(victim->stamp), GC_REGION_BLOCKS - 1 };

	if (READ_ONCE(victim->hits))
		gc_ghost_note(&policy->ghosts, victim->origin, victim->blocks, policy->clock, seen);
}

struct miss {
	u64 middle; /* its ends may share a unit with other reads */
	u32 blocks;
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
	return policy->clock - miss->last.stamp < idle_ticks(policy, victim) ? GC_RECENT : GC_KNOWN;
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

	if (!standing(policy, victim))
		return true;
	/* Half of the duels are left to the next candidate, or its score would never be known. */
	if (!miss->duel.open && (pays || random_below(policy, 2)))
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
			    struct candidates *candidates)
{
	const struct gc_extent *once = candidates->of[1];
	int to_beat = once ? score_against(policy, miss, once) : 0;

	if (to_beat < GC_CLEAR_SCORE)
		to_beat = GC_CLEAR_SCORE;
	for (u32 hits = 2; once && hits <= GC_MAX_HITS; hits++) {
		const struct gc_extent *often = candidates->of[hits];

		if (often && idle_ticks(policy, often) > idle_ticks(policy, once) &&
		    score_against(policy, miss, often) > to_beat)
			candidates->of[1] = NULL;
	}
}

/*
 * If the worst candidate is too good, one that was read more often but longer ago may not be. If all
 * are, the miss may still come in on trial.
 */
static struct gc_extent *contest(struct gc_policy *policy, struct miss *miss,
				 struct candidates *candidates)
{
	struct gc_extent *worst = take_worst(policy, candidates, false);
	u32 least_idle = 0;

	for (struct gc_extent *victim = worst; victim;
	     victim = take_worst(policy, candidates, false)) {
		if (idle_ticks(policy, victim) < least_idle)
			continue;
		if (may_replace(policy, miss, victim))
			return victim;
		least_idle = idle_ticks(policy, victim);
	}
	if (!gc_trials_pay(&policy->duels))
		return NULL;
	miss->on_trial = true;
	return worst;
}

/* A failed trial makes the room, but is no measure of whether a miss deserves it. */
static struct gc_extent *victim_for_miss(struct gc_cache *cache, struct miss *miss)
{
	struct candidates candidates = sample(cache);
	struct gc_extent *victim;

	if (!candidates.rivals)
		return candidates.failed;
	spare_the_young(&cache->policy, miss, &candidates);
	victim = contest(&cache->policy, miss, &candidates);
	return victim && candidates.failed ? candidates.failed : victim;
}

/* Once a miss has had one victim it is admitted, and the committer finds any that it lacks. */
static bool make_room(struct gc_cache *cache, struct miss *miss)
{
	for (u32 evicted = 0; evicted < VICTIMS_PER_MISS && gc_spare_blocks(cache) < miss->blocks;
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
