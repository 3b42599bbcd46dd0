// SPDX-License-Identifier: GPL-2.0
#include "policy/admission.h"
#include "policy/stream.h"

/* From here on a run has cost the array more in transfer than in its seek. */
#define STREAM_BLOCKS GC_WINDOW_BLOCKS
/* A backup reads one or two files at a time. */
#define LOADERS_AT_ONCE 3u
#define SEEKS_OF_SMALL_FILES 4u
#define MAX_CROWDING 16u
/* What lone readers may take from data sets: a 128th of the cache. */
#define ALONE_TICKS (GC_TICKS_PER_CACHE / 128)
/* A shorter run may well end within its next prefetch. */
#define SURE_RUN_BLOCKS (4 * GC_PREFETCH_BLOCKS)
#define DRAWS_FOR_SPENT_SHARE 32u

static void recall(struct gc_policy *policy, struct gc_miss *miss)
{
	miss->middle = miss->start + miss->blocks / 2;
	miss->hits = 1;
	if (!gc_ghost_find(&policy->ghosts, miss->middle, policy->clock, &miss->last))
		return;
	miss->same_pass = !((miss->first ^ miss->middle) >> policy->ghosts.unit_shift) &&
			  policy->clock - miss->last.stamp <= 1 &&
			  miss->first % GC_REGION_BLOCKS > miss->last.offset;
	miss->hits += !miss->same_pass;
	miss->reshuffled = policy->clock - miss->last.stamp >= GC_QUICK_TICKS &&
			   !gc_order_may_repeat(&policy->order);
}

/* Whether several readers have lately kept the array seeking at once. */
static bool is_crowded(struct gc_policy *policy, const struct gc_miss *miss)
{
	if (!miss->run && (miss->others + 1 >= LOADERS_AT_ONCE || miss->reshuffled))
		policy->crowding += policy->crowding < MAX_CROWDING;
	else if (!miss->run)
		policy->crowding -= policy->crowding > 0;
	return policy->crowding > MAX_CROWDING / 2;
}

static bool swaps_now(struct gc_policy *policy, const struct gc_miss *miss)
{
	if (!READ_ONCE(policy->swap.table))
		return false;
	for (u32 i = 0; i < DRAWS_FOR_SPENT_SHARE; i++)
		gc_swap_note_drawn(&policy->swap, gc_draw_slot(policy));
	return gc_swap_note_miss(&policy->swap, miss->first, miss->asked);
}

/* A shorter run may be the start of a long one, unless seeks show that files end there. */
static bool streams(const struct gc_zone *zone, const struct gc_miss *miss)
{
	return miss->run && (gc_zone_streams(zone) || (miss->run >= GC_BOUNDARY_BLOCKS &&
						       zone->seeks < SEEKS_OF_SMALL_FILES));
}

/*
 * A backup wins contests by accident: its files share units with their neighbours, and prefetch
 * runs over their ends. So a lone reader gets only a little of a data set, for what it reads again.
 */
static void weigh_readers(struct gc_policy *policy, struct gc_miss *miss, bool by_loaders)
{
	bool has_had_enough = policy->taken_alone >= ALONE_TICKS * policy->tick_blocks;

	miss->claim.alone = !by_loaders;
	miss->claim.spares_data_sets = !by_loaders && (miss->hits == 1 || has_had_enough);
	if (miss->run)
		return;
	if (by_loaders)
		policy->taken_alone -= min_t(u32, policy->taken_alone, miss->blocks);
	if (miss->others + 1 >= LOADERS_AT_ONCE)
		policy->seeks_at_once = MAX_CROWDING / 2;
	if (policy->seeks_at_once) {
		policy->seeks_at_once--;
		gc_zone_want(&policy->zones, miss->start);
	}
}

static bool is_guess(const struct gc_miss *miss)
{
	return miss->ahead && miss->run < SURE_RUN_BLOCKS;
}

static bool counts_as_read(const struct gc_miss *miss)
{
	return !miss->same_pass && !is_guess(miss);
}

static void classify(struct gc_policy *policy, struct gc_miss *miss)
{
	struct gc_zone *zone = gc_zone_of(&policy->zones, miss->start);
	bool crowded = is_crowded(policy, miss), by_loaders;
	bool repeats = !crowded && gc_order_repeats(&policy->order);

	gc_zone_note_miss(&policy->zones, miss->start, counts_as_read(miss) ? miss->blocks : 0);
	/* Loaders crowd less once most of their reads hit. */
	by_loaders = crowded || (!repeats && gc_zone_has_loaders(zone));
	if (miss->run >= STREAM_BLOCKS)
		gc_zone_note_stream(&policy->zones, zone, miss->blocks);
	else if (!miss->run)
		miss->clustered = gc_zone_note_seek(&policy->zones, zone, by_loaders);
	weigh_readers(policy, miss, by_loaders);
	miss->claim.by_pass = repeats || streams(zone, miss);
	miss->claim.silent_since = gc_zone_claim(zone, by_loaders && !miss->claim.by_pass);
	if (by_loaders && !miss->claim.by_pass)
		miss->claim.swaps = swaps_now(policy, miss) && miss->clustered;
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
	return (struct gc_pairing){ kind_of(policy, miss, victim),
				    (READ_ONCE(victim->hits) > 1 ? GC_VICTIM_REREAD : 0) |
					    (gc_is_streamed(victim) ? GC_VICTIM_STREAMED : 0) };
}

static bool may_replace(struct gc_policy *policy, struct gc_miss *miss,
			const struct gc_extent *victim)
{
	struct gc_pairing pairing = pairing_of(policy, miss, victim);
	bool pays = gc_samples_score(&policy->samples, pairing) > 0;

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
	struct gc_victims victims = gc_draw_victims(policy, &miss->claim);
	struct gc_extent *victim;

	lockdep_assert_held(policy->lock);
	miss->looks += victims.looks;
	if (victims.worthless)
		return victims.worthless;
	miss->contested = true;
	if (!victims.any || (is_guess(miss) && miss->claim.alone))
		return victims.failed;
	victim = contest(policy, miss, &victims);
	return victim && victims.failed ? victims.failed : victim;
}

void gc_miss_begin(struct gc_policy *policy, struct gc_miss *miss)
{
	lockdep_assert_held(policy->lock);
	recall(policy, miss);
	if (!miss->same_pass) {
		gc_policy_wrote(policy, miss->blocks);
		miss->last.stamp = policy->clock;
	}
	if (counts_as_read(miss))
		gc_order_note_miss(&policy->order, miss->start, miss->blocks);
	classify(policy, miss);
	if (counts_as_read(miss))
		gc_samples_judge(policy, miss->middle, miss->blocks, miss->claim.by_pass);
}

/* The units at its ends may be its neighbours' too, which would then seem to be read again. */
static void remember(struct gc_policy *policy, struct gc_miss *miss)
{
	u32 unit = 1u << policy->ghosts.unit_shift;
	u64 start = miss->start, end = start + miss->blocks;

	if (round_up(start, unit) < round_down(end, unit)) {
		start = round_up(start, unit);
		end = round_down(end, unit);
	}
	miss->last.offset = miss->first % GC_REGION_BLOCKS;
	gc_ghost_note(&policy->ghosts, start, end - start, policy->clock, miss->last);
}

struct gc_admission gc_miss_end(struct gc_policy *policy, struct gc_miss *miss, bool has_space)
{
	struct gc_admission admission = { 0, 0 };

	lockdep_assert_held(policy->lock);
	if (!has_space) {
		if (!is_guess(miss))
			remember(policy, miss);
	} else if (miss->on_probation) {
		admission = (struct gc_admission){ 1, GC_ON_PROBATION };
	} else {
		admission.hits = miss->hits;
	}
	if (has_space && miss->claim.by_pass)
		admission.flags |= GC_STREAMED;
	miss->sample.admitted_hits = admission.hits;
	if (miss->sample.open && !is_guess(miss))
		gc_samples_offer(&policy->samples, &miss->sample);
	return admission;
}
