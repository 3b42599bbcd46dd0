// SPDX-License-Identifier: GPL-2.0
/* The clock, and the choice of victims. admission.c decides whether a miss gets one. */
#include "policy/policy.h"

#define PROBATION_TICKS (GC_TICKS_PER_CACHE / 16)
#define AHEAD_TICKS (4 * GC_TICKS_PER_CACHE)
#define CANDIDATES 32u
#define MAX_DRAWS 128u
#define SCANNED_SLOTS 256u
#define SAMPLES_FOR_COLD_VICTIM 2u

#define HIT_END_BITS 12u
/* A stream's next hit comes within so many of the others'. */
#define HIT_END_LIFE 256u

/* Where hits on streamed data have lately ended, by a hash of that. Hints, under no lock. */
struct gc_hit_ends {
	u16 count;
	u32 table[1u << HIT_END_BITS]; /* the count, and the block's low half */
};

u64 gc_policy_bytes(const struct gc_layout *layout)
{
	return gc_ghosts_bytes(layout) + gc_samples_bytes(layout) + gc_seq_evict_bytes(layout) +
	       gc_zones_bytes() + gc_order_bytes() + sizeof(struct gc_hit_ends);
}

bool gc_policy_init(struct gc_policy *policy, const struct gc_layout *layout)
{
	policy->tick_blocks = DIV_ROUND_UP(layout->area[GC_AREA_DATA].blocks, GC_TICKS_PER_CACHE);
	gc_swap_init(&policy->swap, layout);
	policy->hit_ends = gc_env_alloc(sizeof(struct gc_hit_ends));
	return policy->hit_ends && gc_zones_init(&policy->zones, layout) &&
	       gc_order_init(&policy->order, layout) && gc_ghosts_init(&policy->ghosts, layout) &&
	       gc_samples_init(&policy->samples, layout) &&
	       gc_seq_evict_init(&policy->seq_evict, layout);
}

void gc_policy_destroy(struct gc_policy *policy)
{
	gc_env_free(policy->hit_ends);
	gc_env_free(policy->swap.table);
	gc_env_free(policy->order.marks);
	gc_env_free(policy->zones.table);
	gc_env_free(policy->ghosts.entries);
	gc_env_free(policy->samples.table);
	gc_seq_evict_destroy(&policy->seq_evict);
}

u32 gc_policy_random(struct gc_policy *policy, u32 limit)
{
	lockdep_assert_held(policy->lock);
	return (gc_mix(++policy->random) >> 32) * limit >> 32;
}

struct gc_extent *gc_draw_slot(struct gc_policy *policy)
{
	return gc_slot(policy->index, 1 + gc_policy_random(policy, policy->index->high_water));
}

void gc_policy_wrote(struct gc_policy *policy, u32 blocks)
{
	lockdep_assert_held(policy->lock);
	policy->blocks_since_tick += blocks;
	if (policy->blocks_since_tick < policy->tick_blocks)
		return;
	WRITE_ONCE(policy->clock, policy->clock + policy->blocks_since_tick / policy->tick_blocks);
	policy->blocks_since_tick %= policy->tick_blocks;
}

static u32 *hit_end_at(struct gc_hit_ends *ends, u64 block)
{
	return &ends->table[gc_mix(block) >> (64 - HIT_END_BITS)];
}

static bool follows_a_hit(struct gc_hit_ends *ends, u64 block)
{
	u32 entry = READ_ONCE(*hit_end_at(ends, block));

	return (u16)entry == (u16)block &&
	       (u16)(READ_ONCE(ends->count) - (entry >> 16)) < HIT_END_LIFE;
}

static void note_hit_end(struct gc_hit_ends *ends, u64 block)
{
	u16 count = READ_ONCE(ends->count) + 1;

	WRITE_ONCE(ends->count, count);
	WRITE_ONCE(*hit_end_at(ends, block), (u32)count << 16 | (u16)block);
}

void gc_touch_streamed(const struct gc_policy *policy, struct gc_extent *extent, u64 block,
		       u32 blocks)
{
	u8 last_read = READ_ONCE(extent->last_read);
	bool sought = last_read & GC_SOUGHT;

	if (!sought && !follows_a_hit(policy->hit_ends, block))
		WRITE_ONCE(extent->last_read, last_read | GC_SOUGHT);
	/* Small hits on sought data leave the table alone, since all CPUs share it. */
	if (!sought || (block + blocks) % GC_REGION_BLOCKS == 0)
		note_hit_end(policy->hit_ends, block + blocks);
}

/* What was read ahead in a first epoch is due sooner than any miss, so it counts as read. */
u8 gc_frequency(const struct gc_policy *policy, const struct gc_extent *extent)
{
	u8 hits = READ_ONCE(extent->hits);

	lockdep_assert_held(policy->lock);
	return hits ? hits :
		      (extent->flags & GC_READ_AHEAD) &&
			       gc_idle_ticks(policy, extent) < AHEAD_TICKS;
}

bool gc_policy_in_use(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return gc_frequency(policy, extent) && gc_zone_in_use(&policy->zones, extent->origin);
}

static bool left_behind(const struct gc_policy *policy, const struct gc_claim *claim,
			const struct gc_extent *extent)
{
	return !gc_zone_read_since(&policy->zones, extent->origin, claim->silent_since);
}

bool gc_is_worthless(const struct gc_policy *policy, const struct gc_claim *claim,
		     const struct gc_extent *extent)
{
	u8 frequency = gc_frequency(policy, extent);

	return !frequency || left_behind(policy, claim, extent) ||
	       (!claim->by_pass && frequency == 1 && gc_is_streamed(extent));
}

static u64 badness(const struct gc_policy *policy, const struct gc_extent *extent, bool for_write)
{
	static const u8 ageing[GC_MAX_HITS + 1] = { 96, 32, 2, 1 };
	u64 age = (gc_idle_ticks(policy, extent) + 1ull) * ageing[gc_frequency(policy, extent)];

	return for_write && !gc_policy_in_use(policy, extent) ? age + (1ull << 48) : age;
}

static struct gc_extent *scan_for_victim(struct gc_policy *policy, const struct gc_index *index)
{
	for (u32 i = 0; i < SCANNED_SLOTS; i++) {
		policy->scan_cursor = policy->scan_cursor % index->high_water + 1;
		if (gc_evictable(gc_slot(index, policy->scan_cursor)))
			return gc_slot(index, policy->scan_cursor);
	}
	return NULL;
}

static bool failed_probation(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return (extent->flags & GC_ON_PROBATION) && READ_ONCE(extent->hits) == 1 &&
	       gc_idle_ticks(policy, extent) >= PROBATION_TICKS;
}

static bool in_data_set(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return !gc_is_streamed(extent) && gc_zone_of(&policy->zones, extent->origin)->wanted;
}

static bool outranks(const struct gc_policy *policy, const struct gc_extent *extent,
		     const struct gc_claim *claim)
{
	return claim->by_pass ? !gc_is_streamed(extent) :
				claim->spares_data_sets && in_data_set(policy, extent);
}

static bool consider(const struct gc_policy *policy, const struct gc_claim *claim,
		     struct gc_victims *victims, struct gc_extent *extent)
{
	struct gc_extent **idlest;

	if (!extent || !gc_evictable(extent))
		return false;
	if (claim && gc_is_worthless(policy, claim, extent)) {
		idlest = &victims->worthless;
	} else if (failed_probation(policy, extent)) {
		idlest = &victims->failed;
	} else if (claim && outranks(policy, extent, claim)) {
		return true;
	} else {
		idlest = &victims->of[gc_frequency(policy, extent)];
		victims->any = true;
	}
	if (!*idlest || gc_idle_ticks(policy, extent) > gc_idle_ticks(policy, *idlest))
		*idlest = extent;
	return true;
}

struct gc_victims gc_draw_victims(struct gc_policy *policy, const struct gc_claim *claim)
{
	struct gc_index *index = policy->index;
	struct gc_victims victims = { .failed = NULL };
	u32 found = 0;

	lockdep_assert_held(policy->lock);
	if (!policy->index->totals.evictable)
		return victims;
	for (; victims.looks < MAX_DRAWS && found < CANDIDATES; victims.looks++)
		found += consider(policy, claim, &victims, gc_draw_slot(policy));
	if (!found) {
		victims.looks += SCANNED_SLOTS;
		consider(policy, claim, &victims, scan_for_victim(policy, index));
	}
	return victims;
}

struct gc_extent *gc_take_worst(const struct gc_policy *policy, struct gc_victims *victims,
				bool for_write)
{
	struct gc_extent **worst = victims->of, *taken;

	lockdep_assert_held(policy->lock);
	for (u32 hits = 1; hits <= GC_MAX_HITS; hits++) {
		struct gc_extent *extent = victims->of[hits];

		if (!*worst || (extent && badness(policy, extent, for_write) >
						  badness(policy, *worst, for_write)))
			worst = &victims->of[hits];
	}
	taken = *worst;
	*worst = NULL;
	return taken;
}

struct gc_extent *gc_policy_victim_for_write(struct gc_policy *policy)
{
	struct gc_extent *victim = gc_seq_evict_next(policy);

	lockdep_assert_held(policy->lock);
	if (victim)
		return victim;
	for (u32 i = 0; i < SAMPLES_FOR_COLD_VICTIM; i++) {
		struct gc_victims victims = gc_draw_victims(policy, NULL);
		struct gc_extent *worst =
			victims.failed ? victims.failed : gc_take_worst(policy, &victims, true);

		if (!worst)
			break;
		victim = worst;
		if (!gc_policy_in_use(policy, victim))
			break;
	}
	return victim;
}

void gc_policy_evicting(struct gc_policy *policy, const struct gc_extent *victim,
			const struct gc_claim *claim)
{
	struct gc_ghost seen = { READ_ONCE(victim->stamp), GC_REGION_BLOCKS - 1 };

	lockdep_assert_held(policy->lock);
	if (claim && gc_frequency(policy, victim) && left_behind(policy, claim, victim))
		gc_zone_displaced(&policy->zones, victim->origin);
	else if (claim && claim->alone && gc_frequency(policy, victim) &&
		 in_data_set(policy, victim))
		policy->taken_alone += victim->blocks;
	if (READ_ONCE(victim->hits))
		gc_ghost_note(&policy->ghosts, victim->origin, victim->blocks, policy->clock, seen);
}
