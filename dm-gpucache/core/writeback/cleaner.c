// SPDX-License-Identifier: GPL-2.0
#include "writeback/cleaner.h"
#include "base/stats.h"
#include "meta/commit.h"
#include "meta/reserve.h"
#include "writeback/fingerprint_write.h"
#include "writeback/state.h"

#define DOZE_MS 1000u
#define RETRY_MS 1000u
#define CONFLICT_MS 10u
#define START_LEVEL (GC_LEVEL_FULL / 2)
#define QUIET_MS 250u
#define YIELD_MS 50u
/* Writes at 32 MiB/s are a burst, which the SSD is there to absorb. */
#define BURST_BYTES_PER_MS 32768u
#define BURST_LEVEL (GC_LEVEL_FULL * 7 / 8)
#define AWAIT_POLL_MS 10u

/* Batches are sized to take about this long, which is what a miss or a stop may wait for one. */
#define BATCH_MS 500u
#define YIELDING_BATCH_MS 100u
#define MIN_BATCH_BLOCKS GC_REGION_BLOCKS
#define FIRST_BATCH_BLOCKS 1024u
#define MAX_BATCH_BLOCKS 16384u
/* Beside misses, and with little dirty data, it rests this many times as long as it works. */
#define MAX_REST_FACTOR 8u
/* The pace is an average over so many batches, of which none counts for longer than this. */
#define PACE_BATCHES 8u
#define PACE_LIMIT_MS 10000u

static u32 blocks_to_write(const struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	return cleaner->index->totals.dirty - cleaner->index->totals.lost;
}

u64 gc_dirty_age_ms(const struct gc_cleaner *cleaner, u64 now)
{
	if (!blocks_to_write(cleaner) || !cleaner->caught_up_at)
		return 0;
	return now - min_t(u64, now, cleaner->caught_up_at);
}

static bool has_work(const struct gc_cleaner *cleaner)
{
	return blocks_to_write(cleaner) && !gc_ssd_has_failed(cleaner->ssd) &&
	       (!cleaner->paused || cleaner->slot_wanted);
}

bool gc_cleaner_can_help(const struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	return has_work(cleaner) && !cleaner->stalled;
}

struct list_head *gc_cleaner_waiters(struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	gc_wake_cleaner(cleaner);
	return &cleaner->waiters;
}

bool gc_cleaner_is_draining(const struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	return cleaner->draining;
}

bool gc_cleaner_note_bypass(struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	cleaner->bypass_wanted = true;
	return cleaner->busy;
}

void gc_cleaner_want_slot(struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	cleaner->slot_wanted = true;
}

void gc_cleaner_note_dirty(struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	if (cleaner->dozing && gc_much_is_dirty(cleaner->meta)) {
		cleaner->dozing = false;
		gc_wake_cleaner(cleaner);
	}
}

static bool urgent(const struct gc_cleaner *cleaner)
{
	return cleaner->draining || !list_empty(&cleaner->waiters) ||
	       gc_setting(cleaner->settings, GC_SET_MODE) != GC_MODE_BACK;
}

static void watch_burst(struct gc_cleaner *cleaner, u64 now)
{
	u64 bytes = cleaner->counters[GC_WRITE_HIT_BYTES], took = now - cleaner->measured_at;

	if (took < QUIET_MS)
		return;
	cleaner->burst = bytes - cleaner->measured_bytes >= took * BURST_BYTES_PER_MS;
	cleaner->measured_bytes = bytes;
	cleaner->measured_at = now;
}

static void watch_writes(struct gc_cleaner *cleaner, u64 now)
{
	if (cleaner->seen_bypasses != cleaner->counters[GC_UNCACHED_WRITES] ||
	    cleaner->bypass_wanted)
		cleaner->last_bypass_at = now;
	cleaner->bypass_wanted = false;
	cleaner->seen_bypasses = cleaner->counters[GC_UNCACHED_WRITES];
	if (!blocks_to_write(cleaner) || !cleaner->caught_up_at)
		cleaner->caught_up_at = now;
}

/*
 * What is written just after a pass has begun may have to wait for the end of the next, so each has
 * half of the time. A pass that is too long for that must begin at once.
 */
static bool is_late(const struct gc_cleaner *cleaner, u64 age)
{
	u64 limit = gc_setting(cleaner->settings, GC_SET_MAX_DIRTY_SECONDS) * 1000ull;
	u64 pass_ms = (u64)blocks_to_write(cleaner) * cleaner->pace_ms /
		      max_t(u32, cleaner->pace_blocks, 1);

	return limit && (age >= limit / 2 || age + pass_ms >= limit - limit / 8);
}

static bool time_has_come(struct gc_cleaner *cleaner, u64 now)
{
	u64 delay = gc_setting(cleaner->settings, GC_SET_IDLE_DELAY_SECONDS) * 1000ull;
	u64 age = gc_dirty_age_ms(cleaner, now);

	cleaner->late = delay && is_late(cleaner, age);
	return cleaner->late || (delay && age >= delay);
}

/*
 * A copy or a burst has the SSD busy, and our reads and commits would slow it. Or it has gone on to
 * the array, and seeking between two streams would slow both.
 */
static bool yields_to_copy(const struct gc_cleaner *cleaner, u64 now)
{
	if (urgent(cleaner) || cleaner->late || gc_small_writes_need_space(cleaner->meta))
		return false;
	return gc_ssd_is_kept_busy(cleaner->meta) ||
	       (cleaner->burst && gc_dirty_level(cleaner->meta) < BURST_LEVEL) ||
	       now - cleaner->last_bypass_at < QUIET_MS;
}

/* How long to wait before the next batch. */
static u32 pause_ms(struct gc_cleaner *cleaner, u64 now)
{
	u64 until = cleaner->rest_until;
	bool due;

	lockdep_assert_held(cleaner->lock);
	watch_writes(cleaner, now);
	watch_burst(cleaner, now);
	due = time_has_come(cleaner, now);
	cleaner->dozing = !gc_much_is_dirty(cleaner->meta);
	if (!has_work(cleaner) || (cleaner->dozing && !urgent(cleaner) && !due))
		return DOZE_MS;
	if (urgent(cleaner) && !cleaner->stalled)
		return 0;
	if (yields_to_copy(cleaner, now))
		return YIELD_MS;
	if (cleaner->late && !cleaner->stalled)
		until = 0;
	if (gc_setting(cleaner->settings, GC_SET_WRITEBACK_RATE_KB) && !urgent(cleaner))
		until = max_t(u64, until, cleaner->rate_until);
	return until > now ? min_t(u64, until - now, DOZE_MS) : 0;
}

static void resize_batches(struct gc_cleaner *cleaner, u64 took, u32 target_ms)
{
	if (took > target_ms)
		cleaner->batch_blocks = max_t(u64, cleaner->batch_blocks * target_ms / took * 3 / 4,
					      MIN_BATCH_BLOCKS);
	else if (took <= target_ms / 2 && !cleaner->batch.pass_ended)
		cleaner->batch_blocks = min_t(u32, cleaner->batch_blocks * 2, MAX_BATCH_BLOCKS);
}

static u64 rest_ms(const struct gc_cleaner *cleaner, u64 took)
{
	u32 level = max_t(u32, gc_dirty_level(cleaner->meta), START_LEVEL);

	return took * MAX_REST_FACTOR * (GC_LEVEL_FULL - level) / (GC_LEVEL_FULL - START_LEVEL);
}

static void set_pace(struct gc_cleaner *cleaner, u64 began, u64 now, bool beside_misses)
{
	u32 rate = gc_setting(cleaner->settings, GC_SET_WRITEBACK_RATE_KB);

	lockdep_assert_held(cleaner->lock);
	cleaner->pace_ms +=
		min_t(u64, now - began, PACE_LIMIT_MS) - cleaner->pace_ms / PACE_BATCHES;
	cleaner->pace_blocks += cleaner->batch.blocks - cleaner->pace_blocks / PACE_BATCHES;
	resize_batches(cleaner, now - began, beside_misses ? YIELDING_BATCH_MS : BATCH_MS);
	cleaner->rest_until = now + (beside_misses ? rest_ms(cleaner, now - began) : 0);
	if (cleaner->stalled)
		cleaner->rest_until = now + RETRY_MS;
	if (rate)
		cleaner->rate_until = began + cleaner->batch.cleaned_blocks * 4000ull / rate;
}

static void end_pass(struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	/* A stop has only broken a scan off, and the pass goes on after it. */
	if (READ_ONCE(cleaner->task.stop))
		return;
	if (!cleaner->pass_left_some)
		cleaner->caught_up_at =
			max_t(u64, cleaner->caught_up_at, cleaner->batch.list.pass_began);
	cleaner->pass_left_some = false;
	cleaner->pass_failed = false;
}

static void note_outcome(struct gc_cleaner *cleaner)
{
	const struct gc_writeback *batch = &cleaner->batch;

	lockdep_assert_held(cleaner->lock);
	if (batch->job_count)
		cleaner->stalled = !batch->cleaned_blocks &&
				   (batch->origin_failed || cleaner->origin->flush_failing);
	cleaner->pass_failed |= batch->origin_failed;
	if (batch->origin_failed || (batch->pass_ended && batch->job_count))
		gc_origin_set_writeback_failing(cleaner->origin, cleaner->pass_failed);
	cleaner->pass_left_some |= batch->left_some;
	if (batch->pass_ended)
		end_pass(cleaner);
	if (batch->cleaned_blocks) {
		cleaner->slot_wanted = false;
		gc_reserve_note_cleaned(cleaner->meta);
	}
	/* With nothing new they would only wake us again, and both would spin. */
	if (batch->cleaned_blocks || !gc_cleaner_can_help(cleaner))
		gc_wake_waiters(&cleaner->waiters, 0);
}

static u32 next_batch_blocks(const struct gc_cleaner *cleaner)
{
	u32 rate = gc_setting(cleaner->settings, GC_SET_WRITEBACK_RATE_KB);

	lockdep_assert_held(cleaner->lock);
	if (!rate || urgent(cleaner))
		return cleaner->batch_blocks;
	return clamp_t(u32, rate / 8, MIN_BATCH_BLOCKS, cleaner->batch_blocks);
}

static void run_batch(struct gc_cleaner *cleaner, u64 began)
{
	struct gc_writeback *batch = &cleaner->batch;
	u64 misses, now;
	u32 blocks;

	spin_lock_irq(cleaner->lock);
	misses = cleaner->counters[GC_READS];
	blocks = next_batch_blocks(cleaner);
	spin_unlock_irq(cleaner->lock);
	gc_env_update_stripe(cleaner->disks);
	gc_writeback_choose(cleaner, batch, blocks);
	gc_writeback_run(cleaner, batch);
	now = gc_env_now_ms();

	spin_lock_irq(cleaner->lock);
	cleaner->busy = false;
	note_outcome(cleaner);
	if (batch->job_count)
		set_pace(cleaner, began, now,
			 misses != cleaner->counters[GC_READS] && !cleaner->late);
	spin_unlock_irq(cleaner->lock);
	/* All was overwritten, or put off. At once, the next batch would fare the same. */
	if (batch->job_count && !batch->cleaned_blocks)
		gc_event_wait_ms(&cleaner->task.wake, CONFLICT_MS);
}

static bool drained(const struct gc_cleaner *cleaner)
{
	return cleaner->draining && cleaner->index->totals.dirty == cleaner->index->totals.lost &&
	       !gc_writing_blocks(cleaner->meta) && !gc_ssd_has_failed(cleaner->ssd);
}

static void note_nothing_to_do(struct gc_cleaner *cleaner)
{
	lockdep_assert_held(cleaner->lock);
	if (drained(cleaner) && !gc_block_for_changes(cleaner->meta) && drained(cleaner)) {
		cleaner->draining = false;
		gc_env_state_changed(cleaner->disks);
	}
	if (cleaner->index->totals.dirty == cleaner->index->totals.lost) {
		cleaner->stalled = false;
		gc_origin_set_writeback_failing(cleaner->origin, false);
	}
	gc_wake_waiters(&cleaner->waiters, 0);
}

void gc_cleaner_run(void *arg)
{
	struct gc_cleaner *cleaner = arg;

	cleaner->batch_blocks = FIRST_BATCH_BLOCKS;
	while (!READ_ONCE(cleaner->task.stop)) {
		u64 now;
		u32 pause;

		gc_fingerprint_writes_run(cleaner);
		now = gc_env_now_ms();
		spin_lock_irq(cleaner->lock);
		if (!has_work(cleaner))
			note_nothing_to_do(cleaner);
		pause = pause_ms(cleaner, now);
		cleaner->busy = !pause;
		spin_unlock_irq(cleaner->lock);
		if (pause)
			gc_event_wait_ms(&cleaner->task.wake, pause);
		else
			run_batch(cleaner, now);
		gc_env_yield();
	}
}

bool gc_cleaner_pause(struct gc_cleaner *cleaner, bool paused)
{
	bool before;

	spin_lock_irq(cleaner->lock);
	before = cleaner->paused;
	cleaner->paused = paused;
	gc_wake_cleaner(cleaner);
	spin_unlock_irq(cleaner->lock);
	return before;
}

bool gc_cleaner_await(struct gc_cleaner *cleaner, u64 deadline_ms)
{
	struct gc_event never;

	gc_event_init(&never);
	while (READ_ONCE(cleaner->busy)) {
		if (gc_env_now_ms() >= deadline_ms)
			return false;
		gc_event_wait_ms(&never, AWAIT_POLL_MS);
	}
	return true;
}
