// SPDX-License-Identifier: GPL-2.0
#include "cache.h"

#define FREED_PER_LOCK 64u

static u32 limbo_capacity(const struct gc_layout *layout)
{
	return 4u << ilog2(layout->change_pages * GC_PAGE_RECORDS);
}

u64 gc_limbo_bytes(const struct gc_layout *layout)
{
	return limbo_capacity(layout) * sizeof(struct gc_run);
}

bool gc_limbo_init(struct gc_limbo *limbo, const struct gc_layout *layout)
{
	limbo->capacity = limbo_capacity(layout);
	limbo->runs = gc_env_alloc(gc_limbo_bytes(layout));
	return limbo->runs;
}

void gc_limbo_add(struct gc_cache *cache, struct gc_run run)
{
	struct gc_limbo *limbo = &cache->limbo;

	/* Without commits, the blocks are never free again. */
	if (cache->state != GC_STATE_OK || !gc_invariant(cache, gc_limbo_room(limbo)))
		return;
	*gc_limbo_at(limbo, limbo->head++) = run;
	limbo->blocks += run.blocks;
}

static void free_awaited(struct gc_cache *cache)
{
	struct gc_limbo *limbo = &cache->limbo;

	while (limbo->tail < limbo->awaited) {
		spin_lock_irq(&cache->lock);
		for (u32 i = 0; i < FREED_PER_LOCK && limbo->tail < limbo->awaited; i++) {
			struct gc_run run = *gc_limbo_at(limbo, limbo->tail++);

			limbo->blocks -= run.blocks;
			gc_space_free(&cache->space, run);
		}
		if (limbo->tail == limbo->awaited)
			gc_wake_steps(&cache->room_waiters, 0);
		spin_unlock_irq(&cache->lock);
	}
}

void gc_limbo_advance(struct gc_cache *cache)
{
	struct gc_limbo *limbo = &cache->limbo;
	u64 committed;

	/* The lock also orders the unmapping before the change of phase. */
	spin_lock_irq(&cache->lock);
	committed = limbo->committed;
	spin_unlock_irq(&cache->lock);
	while (limbo->tail < committed) {
		if (limbo->awaited == limbo->tail) {
			limbo->awaited = committed;
			gc_readers_change_phase(&cache->readers);
		}
		if (!gc_old_readers_gone(&cache->readers))
			return;
		free_awaited(cache);
	}
}
