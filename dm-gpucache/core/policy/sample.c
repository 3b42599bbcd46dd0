// SPDX-License-Identifier: GPL-2.0
#include "policy/sample.h"
#include "policy/policy.h"

#define MAX_SAMPLES 2048u
/* A table's worth of samples begins while this many times the cache's size is missed. */
#define CACHES_PER_TABLE 4u
#define MAX_SAVED_SAMPLES 4u
#define SAMPLE_TICKS (8 * GC_TICKS_PER_CACHE)

/* Some wins are seen at once, so the losses must be looked for soon. */
#define POLL_ROUND_TICKS 4u
#define MIN_POLLS 2u
#define MAX_POLLS 64u

/* Even odds lose, since replacing wears the SSD. A quick win has taken up little room. */
#define WIN 2
#define QUICK_WIN 5
#define LOSS (-4)
#define SCORE_LIMIT 32
#define SCORE_AT_REST (-4)
#define SCORE_FORGIVEN (-8)
#define SAMPLES_PER_FADE 4u

/* Few samples are decided quickly, so their score fades slowly. */
#define PROBATION_WIN 4
#define PROBATION_LOSS (-6)
#define SAMPLES_PER_PROBATION_FADE 32u

static u32 sample_count(const struct gc_layout *layout)
{
	return min_t(u32, gc_base_extents(layout), MAX_SAMPLES);
}

u64 gc_samples_bytes(const struct gc_layout *layout)
{
	return sample_count(layout) * sizeof(struct gc_sample);
}

bool gc_samples_init(struct gc_samples *samples, const struct gc_layout *layout)
{
	samples->count = sample_count(layout);
	samples->spacing = CACHES_PER_TABLE * layout->area[GC_AREA_DATA].blocks / samples->count;
	for (u32 kind = 0; kind < GC_CANDIDATE_KINDS; kind++)
		for (u32 victim = 0; victim < GC_VICTIM_KINDS; victim++)
			samples->score[kind][victim] = SCORE_AT_REST;
	samples->probation_score = -SCORE_LIMIT;
	samples->table = gc_env_alloc(gc_samples_bytes(layout));
	return samples->table;
}

static struct gc_sample *sample_for(const struct gc_samples *samples, u64 candidate)
{
	return &samples->table[(gc_mix(candidate) >> 32) * samples->count >> 32];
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

/* A copy wins no sample and loses none. Nor does the first epoch of a new data set. */
static void fade(int *score)
{
	if (*score > SCORE_AT_REST)
		*score -= 1 + *score / 8;
	else if (*score < SCORE_FORGIVEN)
		++*score;
}

static bool quick(const struct gc_policy *policy, const struct gc_sample *sample)
{
	return policy->clock - sample->started < GC_QUICK_TICKS;
}

/* A backup comes round before an idle data set does, and is no better for it. */
static bool is_backup(const struct gc_policy *policy, const struct gc_sample *sample, bool by_pass)
{
	if ((sample->pairing.victim & GC_VICTIM_STREAMED) || quick(policy, sample))
		return false;
	return by_pass ||
	       ((sample->pairing.victim & GC_VICTIM_REREAD) && gc_order_may_repeat(&policy->order));
}

/* Ghosts last for about one cache's worth of misses. After that, an evicted victim's read is unseen. */
static bool may_have_lost(const struct gc_policy *policy, const struct gc_sample *sample)
{
	return policy->clock - sample->started > GC_TICKS_PER_CACHE &&
	       !gc_index_first(policy->index, sample->victim, sample->victim + 1);
}

/* An unseen block's quick win earns it probation, and not a place for good. */
static void win(struct gc_policy *policy, struct gc_sample *sample, bool by_pass)
{
	int *score = &policy->samples.score[sample->pairing.candidate][sample->pairing.victim];
	bool unseen = sample->pairing.candidate == GC_UNSEEN;

	if (unseen && quick(policy, sample))
		add(&policy->samples.probation_score, PROBATION_WIN);
	if (is_backup(policy, sample, by_pass))
		fade(score);
	else if (!may_have_lost(policy, sample))
		add(score, !unseen && quick(policy, sample) ? QUICK_WIN : WIN);
	sample->open = false;
}

/* Where a kind of candidate is losing, the less promising kinds would lose too. */
static void lose(struct gc_policy *policy, struct gc_sample *sample)
{
	u8 victim = sample->pairing.victim;

	if (sample->pairing.candidate == GC_UNSEEN && quick(policy, sample))
		add(&policy->samples.probation_score, PROBATION_LOSS);
	if (add(&policy->samples.score[sample->pairing.candidate][victim], LOSS) < 0)
		for (u32 kind = 0; kind < sample->pairing.candidate; kind++)
			add(&policy->samples.score[kind][victim], LOSS);
	sample->open = false;
}

/*
 * Hits know nothing of samples: stamps tell later whether there was a read. A fill leaves a stamp
 * too, so for a block that was admitted with @hits only a higher count does.
 */
static bool read_since(struct gc_policy *policy, u64 block, u32 tick, u8 hits)
{
	const struct gc_extent *extent = gc_index_first(policy->index, block, block + 1);
	u32 now = policy->clock;
	struct gc_ghost seen;

	if (extent)
		return READ_ONCE(extent->hits) > hits &&
		       (hits || now - READ_ONCE(extent->stamp) < now - tick);
	return gc_ghost_find(&policy->ghosts, block, now, &seen) && now - seen.stamp < now - tick;
}

static bool victim_was_read(struct gc_policy *policy, const struct gc_sample *sample)
{
	return read_since(policy, sample->victim, sample->started, 0);
}

/* Its extent is then hit for its neighbours' sake too. */
static bool was_read_ahead(struct gc_policy *policy, u64 block)
{
	const struct gc_extent *extent = gc_index_first(policy->index, block, block + 1);

	return extent && (extent->flags & GC_READ_AHEAD);
}

static void poll_sample(struct gc_policy *policy, struct gc_sample *sample, bool by_pass)
{
	bool won = read_since(policy, sample->candidate, sample->started, sample->admitted_hits);
	bool lost = victim_was_read(policy, sample);

	if (won && !lost && !was_read_ahead(policy, sample->candidate))
		win(policy, sample, by_pass);
	else if (lost && !won)
		lose(policy, sample);
	else if (won || policy->clock - sample->started > SAMPLE_TICKS)
		sample->open = false;
}

void gc_samples_judge(struct gc_policy *policy, u64 block, u32 blocks, bool by_pass)
{
	struct gc_samples *samples = &policy->samples;
	struct gc_sample *sample = sample_for(samples, block);
	u32 polls = blocks * samples->count / (POLL_ROUND_TICKS * policy->tick_blocks);

	lockdep_assert_held(policy->lock);
	samples->credit =
		min_t(u32, samples->credit + blocks, MAX_SAVED_SAMPLES * samples->spacing);
	if (sample->open && sample->candidate == block) {
		if (victim_was_read(policy, sample))
			lose(policy, sample);
		else
			win(policy, sample, by_pass);
	}
	for (polls = clamp_t(u32, polls, MIN_POLLS, MAX_POLLS); polls; polls--) {
		if (++samples->cursor == samples->count)
			samples->cursor = 0;
		if (samples->table[samples->cursor].open)
			poll_sample(policy, &samples->table[samples->cursor], by_pass);
	}
}

void gc_samples_offer(struct gc_samples *samples, const struct gc_sample *sample)
{
	struct gc_sample *place = sample_for(samples, sample->candidate);

	lockdep_assert_held(samples->lock);
	if (samples->credit < samples->spacing || place->open)
		return;
	samples->credit -= samples->spacing;
	*place = *sample;
	if (++samples->begun % SAMPLES_PER_PROBATION_FADE == 0 && gc_probation_pays(samples))
		fade(&samples->probation_score);
	if (samples->begun % SAMPLES_PER_FADE)
		return;
	for (u32 victim = 0; victim < GC_VICTIM_KINDS; victim++)
		fade(&samples->score[GC_UNSEEN][victim]);
}

int gc_samples_score(const struct gc_samples *samples, struct gc_pairing pairing)
{
	int best = -SCORE_LIMIT;

	lockdep_assert_held(samples->lock);
	for (u32 kind = 0; kind <= pairing.candidate; kind++)
		if (samples->score[kind][pairing.victim] > best)
			best = samples->score[kind][pairing.victim];
	return best;
}
