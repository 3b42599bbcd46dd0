// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

#define TICK_MS 1000u
/* This many samples of nothing but hot data show that there is little else. */
#define HOT_SAMPLES 8u
/* Where victims are rare, freeing gets its turn after this many searches that found none. */
#define EMPTY_SAMPLES 32u

void gc_evict(struct gc_cache *cache, struct gc_extent *victim)
{
	gc_trace(cache->disks, GC_TRACE_EVICT, gc_sectors(victim->origin),
		 gc_sectors(victim->blocks));
	cache->counters[GC_REPLACEMENTS]++;
	gc_policy_evicting(&cache->policy, victim);
	gc_map_remove(cache, victim);
}

/* Returns whether that is news to those who wait for room. May drop the cache's lock. */
static bool evict_ahead(struct gc_cache *cache)
{
	u32 hot_samples = 0, empty_samples = 0;
	u64 committed = cache->limbo.committed;
	bool news = false;

	while (gc_must_evict(cache)) {
		struct gc_extent *victim;

		if (empty_samples == EMPTY_SAMPLES || committed != cache->limbo.committed) {
			gc_wake_reclaimer(cache);
			break;
		}
		victim = gc_policy_victim_for_write(cache);
		if (!victim) {
			empty_samples++;
		} else if (gc_policy_is_hot(&cache->policy, victim) && gc_spares_hot_data(cache)) {
			cache->only_hot_left = ++hot_samples >= HOT_SAMPLES;
			news |= cache->only_hot_left;
		} else {
			news |= gc_index_available(&cache->index) < GC_MIN_HEADROOM_SLOTS;
			gc_evict(cache, victim);
			hot_samples = 0;
		}
		spin_unlock_irq(&cache->lock);
		gc_env_yield();
		spin_lock_irq(&cache->lock);
	}
	cache->victims_scarce = empty_samples == EMPTY_SAMPLES;
	return news;
}

/* At a @tick, conditions that nobody signals are seen, such as a fill that has made data evictable. */
static void reclaim(struct gc_cache *cache, bool tick)
{
	spin_lock_irq(&cache->lock);
	gc_limits_update(cache);
	if (tick)
		cache->only_hot_left = false;
	if (evict_ahead(cache) || cache->room_changed || tick)
		gc_wake_steps(&cache->room_waiters, 0);
	cache->room_changed = false;
	cache->copy_waits &= gc_must_evict(cache);
	if (gc_limbo_presses(cache) || !list_empty(&cache->room_waiters))
		gc_wake_committer(cache);
	spin_unlock_irq(&cache->lock);
}

void gc_reclaimer_run(void *arg)
{
	struct gc_cache *cache = arg;
	u64 last_tick = gc_env_now_ms();

	while (!READ_ONCE(cache->reclaimer.stop)) {
		u64 now = gc_env_now_ms();
		bool tick = now - last_tick >= TICK_MS;

		if (tick)
			last_tick = now;
		gc_limbo_advance(cache);
		reclaim(cache, tick);
		gc_env_yield();
		gc_event_wait_ms(&cache->reclaimer.wake, TICK_MS);
	}
}
