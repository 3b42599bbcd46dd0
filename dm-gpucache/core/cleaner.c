// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

#define DOZE_MS 1000u
#define RETRY_MS 1000u
#define CONFLICT_MS 10u
#define START_LEVEL (GC_LEVEL_FULL / 2)
#define OVERDUE_FACTOR 10u
#define BYPASS_QUIET_MS 250u
#define YIELD_MS 50u
#define AWAIT_POLL_MS 10u

/* Batches are sized to take about this long, which is what a miss or a stop may wait for one. */
#define BATCH_MS 500u
#define YIELDING_BATCH_MS 100u
#define MIN_BATCH_BLOCKS GC_REGION_BLOCKS
#define FIRST_BATCH_BLOCKS 1024u
#define MAX_BATCH_BLOCKS 8192u
/* Beside misses, and with little dirty data, it rests this many times as long as it works. */
#define MAX_REST_FACTOR 8u

static bool has_work(const struct gc_cache *cache)
{
	return cache->totals.dirty > cache->totals.lost && cache->state != GC_STATE_SSD_FAILED &&
	       (!cache->cleaner.paused || cache->cleaner.slot_wanted);
}

bool gc_cleaner_can_help(const struct gc_cache *cache)
{
	return has_work(cache) && !cache->cleaner.stalled;
}

struct list_head *gc_cleaner_waiters(struct gc_cache *cache)
{
	gc_wake_cleaner(cache);
	return &cache->cleaner.waiters;
}

void gc_cleaner_note_dirty(struct gc_cache *cache)
{
	if (cache->cleaner.dozing && gc_much_is_dirty(cache)) {
		cache->cleaner.dozing = false;
		gc_wake_cleaner(cache);
	}
}

static bool urgent(const struct gc_cache *cache)
{
	return cache->cleaner.draining || !list_empty(&cache->cleaner.waiters) ||
	       gc_setting(cache, GC_SET_MODE) != GC_MODE_BACK;
}

static void watch_writes(struct gc_cache *cache, u64 now)
{
	struct gc_cleaner *cleaner = &cache->cleaner;

	if (cleaner->seen_writes != cache->counters[GC_WRITES])
		cleaner->last_write_at = now;
	cleaner->seen_writes = cache->counters[GC_WRITES];
	if (cleaner->seen_bypasses != cache->counters[GC_UNCACHED_WRITES] || cleaner->bypass_wanted)
		cleaner->last_bypass_at = now;
	cleaner->bypass_wanted = false;
	cleaner->seen_bypasses = cache->counters[GC_UNCACHED_WRITES];
	if (!has_work(cache)) {
		cleaner->clean_at = now;
		cleaner->overdue = false;
	}
}

static bool time_has_come(struct gc_cache *cache, u64 now)
{
	u64 delay = gc_setting(cache, GC_SET_IDLE_DELAY_SECONDS) * 1000ull;
	struct gc_cleaner *cleaner = &cache->cleaner;

	if (!delay)
		return false;
	cleaner->overdue |= now - cleaner->clean_at >= OVERDUE_FACTOR * delay;
	return cleaner->overdue || now - cleaner->last_write_at >= delay;
}

/*
 * A copy has the SSD busy, and our reads would slow it. Or it has gone on to the array, and seeking
 * between two streams would slow both.
 */
static bool yields_to_copy(const struct gc_cache *cache, u64 now)
{
	if (urgent(cache) || cache->cleaner.overdue || gc_small_writes_need_room(cache))
		return false;
	return gc_ssd_is_kept_busy(cache) || now - cache->cleaner.last_bypass_at < BYPASS_QUIET_MS;
}

/* How long to wait before the next batch. */
static u32 pause_ms(struct gc_cache *cache, u64 now)
{
	struct gc_cleaner *cleaner = &cache->cleaner;
	u64 until = cleaner->rest_until;
	bool due;

	watch_writes(cache, now);
	due = time_has_come(cache, now);
	cleaner->dozing = !gc_much_is_dirty(cache);
	if (!has_work(cache) || (cleaner->dozing && !urgent(cache) && !due))
		return DOZE_MS;
	if (urgent(cache) && !cleaner->stalled)
		return 0;
	if (yields_to_copy(cache, now))
		return YIELD_MS;
	if (gc_setting(cache, GC_SET_WRITEBACK_RATE_KB) && !urgent(cache))
		until = max_t(u64, until, cleaner->rate_until);
	return until > now ? min_t(u64, until - now, DOZE_MS) : 0;
}

static void set_origin_failing(struct gc_cache *cache, bool failing)
{
	if (cache->cleaner.origin_failing == failing)
		return;
	cache->cleaner.origin_failing = failing;
	if (failing)
		gc_env_warn(cache->disks, "the origin fails writeback; dirty data is kept");
	gc_env_state_changed(cache->disks);
}

static void resize_batches(struct gc_cleaner *cleaner, u64 took, u32 target_ms)
{
	if (took > target_ms)
		cleaner->batch_blocks = max_t(u64, cleaner->batch_blocks * target_ms / took * 3 / 4,
					      MIN_BATCH_BLOCKS);
	else if (took <= target_ms / 2 && !cleaner->batch.pass_ended)
		cleaner->batch_blocks = min_t(u32, cleaner->batch_blocks * 2, MAX_BATCH_BLOCKS);
}

static u64 rest_ms(const struct gc_cache *cache, u64 took)
{
	u32 level = max_t(u32, gc_dirty_level(cache), START_LEVEL);

	return took * MAX_REST_FACTOR * (GC_LEVEL_FULL - level) / (GC_LEVEL_FULL - START_LEVEL);
}

static void set_pace(struct gc_cache *cache, u64 began, u64 now, bool beside_misses)
{
	u32 rate = gc_setting(cache, GC_SET_WRITEBACK_RATE_KB);
	struct gc_cleaner *cleaner = &cache->cleaner;

	resize_batches(cleaner, now - began, beside_misses ? YIELDING_BATCH_MS : BATCH_MS);
	cleaner->rest_until = now + (beside_misses ? rest_ms(cache, now - began) : 0);
	if (cleaner->stalled)
		cleaner->rest_until = now + RETRY_MS;
	if (rate)
		cleaner->rate_until = began + cleaner->batch.cleaned_blocks * 4000ull / rate;
}

static void note_outcome(struct gc_cache *cache, u64 now)
{
	struct gc_cleaner *cleaner = &cache->cleaner;
	const struct gc_writeback *batch = &cleaner->batch;

	if (batch->job_count)
		cleaner->stalled = !batch->cleaned_blocks &&
				   (batch->origin_failed || cache->committer.origin_failing);
	cleaner->pass_failed |= batch->origin_failed;
	if (batch->origin_failed || (batch->pass_ended && batch->job_count))
		set_origin_failing(cache, cleaner->pass_failed);
	if (batch->pass_ended) {
		cleaner->pass_failed = false;
		if (cleaner->overdue)
			cleaner->clean_at = now;
		cleaner->overdue = false;
	}
	if (batch->cleaned_blocks) {
		cleaner->slot_wanted = false;
		cache->only_hot_left = false;
		gc_wake_reclaimer(cache);
	}
	/* With nothing new they would only wake us again, and both would spin. */
	if (batch->cleaned_blocks || !gc_cleaner_can_help(cache))
		gc_wake_steps(&cleaner->waiters, 0);
}

static u32 next_batch_blocks(const struct gc_cache *cache)
{
	u32 rate = gc_setting(cache, GC_SET_WRITEBACK_RATE_KB);

	if (!rate || urgent(cache))
		return cache->cleaner.batch_blocks;
	return clamp_t(u32, rate / 8, MIN_BATCH_BLOCKS, cache->cleaner.batch_blocks);
}

static void run_batch(struct gc_cache *cache, u64 began)
{
	struct gc_writeback *batch = &cache->cleaner.batch;
	u64 misses, now;
	u32 blocks;

	spin_lock_irq(&cache->lock);
	misses = cache->counters[GC_READS];
	blocks = next_batch_blocks(cache);
	spin_unlock_irq(&cache->lock);
	gc_env_update_stripe(cache->disks);
	gc_writeback_choose(cache, batch, blocks);
	gc_writeback_run(cache, batch);
	now = gc_env_now_ms();

	spin_lock_irq(&cache->lock);
	cache->cleaner.busy = false;
	note_outcome(cache, now);
	if (batch->job_count)
		set_pace(cache, began, now, misses != cache->counters[GC_READS]);
	spin_unlock_irq(&cache->lock);
	/* Writes hold those regions; spinning would not make them end sooner. */
	if (batch->job_count && !batch->cleaned_blocks)
		gc_event_wait_ms(&cache->cleaner.task.wake, CONFLICT_MS);
}

static bool drained(const struct gc_cache *cache)
{
	return cache->cleaner.draining && cache->totals.dirty == cache->totals.lost &&
	       !cache->writing_blocks && cache->state != GC_STATE_SSD_FAILED;
}

static void note_nothing_to_do(struct gc_cache *cache)
{
	if (drained(cache) && !gc_block_for_commit(cache, gc_journal_latest(&cache->journal)) &&
	    drained(cache)) {
		cache->cleaner.draining = false;
		gc_env_state_changed(cache->disks);
	}
	if (cache->totals.dirty == cache->totals.lost) {
		cache->cleaner.stalled = false;
		set_origin_failing(cache, false);
	}
	gc_wake_steps(&cache->cleaner.waiters, 0);
}

void gc_cleaner_run(void *arg)
{
	struct gc_cache *cache = arg;
	struct gc_cleaner *cleaner = &cache->cleaner;

	cleaner->batch_blocks = FIRST_BATCH_BLOCKS;
	cleaner->last_write_at = gc_env_now_ms();
	cleaner->clean_at = cleaner->last_write_at;
	while (!READ_ONCE(cleaner->task.stop)) {
		u64 now;
		u32 pause;

		gc_head_writes_run(cache, cleaner->batch.reserve);
		now = gc_env_now_ms();
		spin_lock_irq(&cache->lock);
		if (!has_work(cache))
			note_nothing_to_do(cache);
		pause = pause_ms(cache, now);
		cleaner->busy = !pause;
		spin_unlock_irq(&cache->lock);
		if (pause)
			gc_event_wait_ms(&cleaner->task.wake, pause);
		else
			run_batch(cache, now);
		gc_env_yield();
	}
}

void gc_pause_writeback(struct gc_cache *cache, bool paused)
{
	spin_lock_irq(&cache->lock);
	cache->cleaner.paused = paused;
	gc_wake_cleaner(cache);
	spin_unlock_irq(&cache->lock);
}

bool gc_await_writeback(struct gc_cache *cache, u64 deadline_ms)
{
	struct gc_event never;

	gc_event_init(&never);
	while (READ_ONCE(cache->cleaner.busy)) {
		if (gc_env_now_ms() >= deadline_ms)
			return false;
		gc_event_wait_ms(&never, AWAIT_POLL_MS);
	}
	return true;
}
