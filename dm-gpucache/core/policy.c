// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

#define TICKS_PER_CACHE 256u
#define HOT_TICKS (8 * TICKS_PER_CACHE)
#define CANDIDATES 16u
#define MAX_DRAWS 128u
#define SCANNED_SLOTS 256u
#define VICTIMS_PER_MISS 8u

#define DUEL_BITS 10
#define DUELS (1u << DUEL_BITS)
#define DUEL_TICKS (4 * TICKS_PER_CACHE)
#define DUEL_ONE_IN 16u
#define SCORE_WIN 2
#define SCORE_LOSS 3
#define SCORE_MAX 32
#define SCORE_MIN (-16)
#define SCORE_DECAY_TICKS 8u

u64 gc_policy_bytes(const struct gc_layout *layout __maybe_unused)
{
	return DUELS * sizeof(struct gc_duel);
}

bool gc_policy_init(struct gc_policy *policy, const struct gc_layout *layout)
{
	policy->tick_blocks = max_t(u32, layout->area[GC_AREA_DATA].blocks / TICKS_PER_CACHE, 1);
	policy->duels = gc_env_alloc(gc_policy_bytes(layout));
	return policy->duels;
}

void gc_policy_destroy(struct gc_policy *policy)
{
	gc_env_free(policy->duels);
}

static u32 random_below(struct gc_policy *policy, u32 limit)
{
	u64 mixed = gc_hash(++policy->random);

	return (gc_hash(mixed ^ mixed >> 32) >> 32) * limit >> 32;
}

static void tick(struct gc_policy *policy)
{
	WRITE_ONCE(policy->clock, policy->clock + 1);
	if (policy->clock % SCORE_DECAY_TICKS)
		return;
	for (u32 hits = 0; hits <= GC_MAX_HITS; hits++)
		policy->score[hits] -= policy->score[hits] > 0;
}

void gc_policy_wrote(struct gc_policy *policy, u32 blocks)
{
	policy->blocks_since_tick += blocks;
	for (; policy->blocks_since_tick >= policy->tick_blocks; tick(policy))
		policy->blocks_since_tick -= policy->tick_blocks;
}

static u32 idle_ticks(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return policy->clock - READ_ONCE(extent->stamp);
}

bool gc_policy_is_hot(const struct gc_policy *policy, const struct gc_extent *extent)
{
	return READ_ONCE(extent->hits) > 1 && idle_ticks(policy, extent) < HOT_TICKS;
}

static u64 badness(const struct gc_policy *policy, const struct gc_extent *extent, bool for_write)
{
	static const u8 ageing[GC_MAX_HITS + 1] = { 8, 4, 1, 1 };
	u64 age = (idle_ticks(policy, extent) + 1ull) * ageing[READ_ONCE(extent->hits)];

	return for_write && !gc_policy_is_hot(policy, extent) ? age + HOT_TICKS : age;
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

static struct gc_extent *choose_victim(struct gc_cache *cache, bool for_write)
{
	struct gc_policy *policy = &cache->policy;
	struct gc_index *index = &cache->index;
	struct gc_extent *worst = NULL;
	u32 candidates = 0;

	if (!cache->totals.evictable)
		return NULL;
	for (u32 draws = 0; draws < MAX_DRAWS && candidates < CANDIDATES; draws++) {
		struct gc_extent *drawn =
			&index->slots[1 + random_below(policy, index->high_water)];

		if (!gc_evictable(drawn))
			continue;
		candidates++;
		if (!worst || badness(policy, drawn, for_write) > badness(policy, worst, for_write))
			worst = drawn;
	}
	return worst ? worst : scan_for_victim(policy, index);
}

struct gc_extent *gc_policy_victim_for_write(struct gc_cache *cache)
{
	return choose_victim(cache, true);
}

static void settle(struct gc_policy *policy, struct gc_duel *duel, int change)
{
	int *score = &policy->score[duel->victim_hits];

	*score += change;
	if (*score > SCORE_MAX)
		*score = SCORE_MAX;
	if (*score < SCORE_MIN)
		*score = SCORE_MIN;
	duel->open = false;
}

/* Hits know nothing of duels: a victim's stamp tells later whether it was read. */
static void check_victim(struct gc_cache *cache, struct gc_duel *duel)
{
	struct gc_extent *victim;

	if (!duel->open)
		return;
	victim = gc_index_first(&cache->index, duel->victim, duel->victim + 1);
	if (victim && READ_ONCE(victim->stamp) != duel->victim_stamp)
		settle(&cache->policy, duel, -SCORE_LOSS);
	else if (cache->policy.clock - duel->started > DUEL_TICKS)
		duel->open = false;
}

static struct gc_duel *judge_duels(struct gc_cache *cache, u64 start)
{
	struct gc_policy *policy = &cache->policy;
	struct gc_duel *duel = &policy->duels[gc_hash(start) >> (64 - DUEL_BITS)];

	check_victim(cache, &policy->duels[policy->duel_cursor++ % DUELS]);
	check_victim(cache, duel);
	if (duel->open && duel->newcomer == start)
		settle(policy, duel, SCORE_WIN);
	return duel;
}

bool gc_policy_admit(struct gc_cache *cache, u64 start, u32 blocks)
{
	struct gc_policy *policy = &cache->policy;
	struct gc_duel *duel = judge_duels(cache, start);

	gc_policy_wrote(policy, blocks);
	for (u32 evicted = 0; evicted < VICTIMS_PER_MISS && gc_spare_blocks(cache) < blocks;
	     evicted++) {
		struct gc_extent *victim = choose_victim(cache, false);
		u8 hits = victim ? READ_ONCE(victim->hits) : 0;

		if (!victim || !gc_has_room(cache, 1))
			return evicted;
		if (!evicted && !duel->open && !random_below(policy, DUEL_ONE_IN)) {
			*duel = (struct gc_duel){ start,	 victim->origin, victim->stamp,
						  policy->clock, hits,		 true };
			return false;
		}
		if (hits && policy->score[hits] <= 0)
			return evicted;
		gc_evict(cache, victim);
	}
	return true;
}
