// SPDX-License-Identifier: GPL-2.0
#include "policy/sample.h"
#include "policy/policy.h"

#define MAX_DUELS 2048u
/* A table's worth of duels begins while this many times the cache's size is missed. */
#define CACHES_PER_TABLE 4u
#define MAX_SAVED_DUELS 4u
#define DUEL_TICKS (8 * GC_TICKS_PER_CACHE)

/* Some wins are seen at once, so the losses must be looked for soon. */
#define POLL_ROUND_TICKS 4u
#define MIN_POLLS 2u
#define MAX_POLLS 64u

/* Even odds lose, since replacing wears the SSD. A quick win has taken up little room. */
#define WIN 2
#define QUICK_WIN 5
#define QUICK_TICKS (GC_TICKS_PER_CACHE / 8)
#define LOSS (-4)
#define SCORE_LIMIT 32
#define SCORE_AT_REST (-4)
#define SCORE_FORGIVEN (-8)
#define DUELS_PER_FADE 4u

/* Few duels are decided quickly, so their score fades slowly. */
#define TRIAL_WIN 4
#define TRIAL_LOSS (-6)
#define DUELS_PER_TRIAL_FADE 32u

static u32 duel_count(const struct gc_layout *layout)
{
	return min_t(u32, layout->extents, MAX_DUELS);
}

u64 gc_duels_bytes(const struct gc_layout *layout)
{
	return duel_count(layout) * sizeof(struct gc_duel);
}

bool gc_duels_init(struct gc_duels *duels, const struct gc_layout *layout)
{
	duels->count = duel_count(layout);
	duels->spacing = CACHES_PER_TABLE * layout->area[GC_AREA_DATA].blocks / duels->count;
	for (u32 kind = 0; kind < GC_NEWCOMER_KINDS; kind++) {
		duels->score[kind][false] = SCORE_AT_REST;
		duels->score[kind][true] = SCORE_AT_REST;
	}
	duels->trial_score = -SCORE_LIMIT;
	duels->table = gc_env_alloc(gc_duels_bytes(layout));
	return duels->table;
}

static struct gc_duel *duel_for(const struct gc_duels *duels, u64 newcomer)
{
	return &duels->table[(gc_mix(newcomer) >> 32) * duels->count >> 32];
}

static int add(int *score, int change)
{
	*score += change;
	if (*score > SCORE_LIMIT)
		*score = SCORE_LIMIT;
	if (*score < -SCORE_LIMIT)
		*score = -SCORE_LIMIT;
	return *score;
}

static bool quick(const struct gc_policy *policy, const struct gc_duel *duel)
{
	return policy->clock - duel->started < QUICK_TICKS;
}

/* A stranger's quick win earns it a trial, and not a place for good. */
static void win(struct gc_policy *policy, struct gc_duel *duel)
{
	bool stranger = duel->pairing.newcomer == GC_STRANGER;

	if (stranger && quick(policy, duel))
		add(&policy->duels.trial_score, TRIAL_WIN);
	add(&policy->duels.score[duel->pairing.newcomer][duel->pairing.victim_reread],
	    !stranger && quick(policy, duel) ? QUICK_WIN : WIN);
	duel->open = false;
}

/* Where a kind of newcomer is losing, the less promising kinds would lose too. */
static void lose(struct gc_policy *policy, struct gc_duel *duel)
{
	bool reread = duel->pairing.victim_reread;

	if (duel->pairing.newcomer == GC_STRANGER && quick(policy, duel))
		add(&policy->duels.trial_score, TRIAL_LOSS);
	if (add(&policy->duels.score[duel->pairing.newcomer][reread], LOSS) < 0)
		for (u32 kind = 0; kind < duel->pairing.newcomer; kind++)
			add(&policy->duels.score[kind][reread], LOSS);
	duel->open = false;
}

/*
 * Hits know nothing of duels: stamps tell later whether there was a read. A fill leaves a stamp
 * too, so for a block that was admitted with @hits only a higher count does.
 */
static bool read_since(struct gc_policy *policy, u64 block, u32 tick, u8 hits)
{
	const struct gc_extent *extent = gc_index_first(policy->index, block, block + 1);
	u32 now = policy->clock;
	struct gc_sighting seen;

	if (extent)
		return READ_ONCE(extent->hits) > hits &&
		       (hits || now - READ_ONCE(extent->stamp) < now - tick);
	return gc_ghost_find(&policy->ghosts, block, now, &seen) && now - seen.stamp < now - tick;
}

static bool victim_was_read(struct gc_policy *policy, const struct gc_duel *duel)
{
	return read_since(policy, duel->victim, duel->started, 0);
}

static void poll_duel(struct gc_policy *policy, struct gc_duel *duel)
{
	bool won = read_since(policy, duel->newcomer, duel->started, duel->admitted_hits);
	bool lost = victim_was_read(policy, duel);

	if (won && !lost)
		win(policy, duel);
	else if (lost && !won)
		lose(policy, duel);
	else if (won || policy->clock - duel->started > DUEL_TICKS)
		duel->open = false;
}

void gc_duels_judge(struct gc_policy *policy, u64 block, u32 blocks)
{
	struct gc_duels *duels = &policy->duels;
	struct gc_duel *duel = duel_for(duels, block);
	u32 polls = blocks * duels->count / (POLL_ROUND_TICKS * policy->tick_blocks);

	duels->credit = min_t(u32, duels->credit + blocks, MAX_SAVED_DUELS * duels->spacing);
	if (duel->open && duel->newcomer == block) {
		if (victim_was_read(policy, duel))
			lose(policy, duel);
		else
			win(policy, duel);
	}
	for (polls = clamp_t(u32, polls, MIN_POLLS, MAX_POLLS); polls; polls--) {
		if (++duels->cursor == duels->count)
			duels->cursor = 0;
		if (duels->table[duels->cursor].open)
			poll_duel(policy, &duels->table[duels->cursor]);
	}
}

/* A copy wins no duel and loses none. Nor does the first epoch of a new data set. */
static void fade(int *score)
{
	if (*score > SCORE_AT_REST)
		*score -= 1 + *score / 8;
	else if (*score < SCORE_FORGIVEN)
		++*score;
}

void gc_duels_offer(struct gc_duels *duels, const struct gc_duel *duel)
{
	struct gc_duel *place = duel_for(duels, duel->newcomer);

	if (duels->credit < duels->spacing || place->open)
		return;
	duels->credit -= duels->spacing;
	*place = *duel;
	if (++duels->begun % DUELS_PER_TRIAL_FADE == 0 && gc_trials_pay(duels))
		fade(&duels->trial_score);
	if (duels->begun % DUELS_PER_FADE)
		return;
	fade(&duels->score[GC_STRANGER][false]);
	fade(&duels->score[GC_STRANGER][true]);
}

int gc_duels_score(const struct gc_duels *duels, struct gc_pairing pairing)
{
	int best = -SCORE_LIMIT;

	for (u32 kind = 0; kind <= pairing.newcomer; kind++)
		if (duels->score[kind][pairing.victim_reread] > best)
			best = duels->score[kind][pairing.victim_reread];
	return best;
}
