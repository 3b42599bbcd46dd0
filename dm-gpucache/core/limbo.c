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
	if (cache->state != GC_STATE_OK)
		return;
	*gc_limbo_at(limbo, limbo->head++) = run;
	limbo->blocks += run.blocks;
}

u16 gc_reader_enter(struct gc_cache *cache, struct gc_shard *shard)
{
	u32 phase = READ_ONCE(cache->reader_phase);

	atomic_inc(&shard->readers[phase]);
	return (shard - cache->index.shards) * 2 + phase;
}

u16 gc_reader_enter_at(struct gc_cache *cache, u64 block)
{
	struct gc_shard *shard = gc_shard_of(&cache->index, block);
	unsigned long flags;
	u16 reader;

	spin_lock_irqsave(&shard->lock, flags);
	reader = gc_reader_enter(cache, shard);
	spin_unlock_irqrestore(&shard->lock, flags);
	return reader;
}

void gc_reader_leave(struct gc_cache *cache, u16 reader)
{
	u32 phase = reader % 2;

	if (atomic_dec_and_test(&cache->index.shards[reader / 2].readers[phase]) &&
	    phase != READ_ONCE(cache->reader_phase))
		gc_wake_committer(cache);
}

/* Taking each lock shuts out a reader that has seen the old phase but not yet counted itself. */
static bool old_readers_gone(struct gc_cache *cache)
{
	u32 old = !cache->reader_phase;
	int readers = 0;

	for (u32 i = 0; i < GC_SHARDS && !readers; i++) {
		struct gc_shard *shard = &cache->index.shards[i];

		spin_lock_irq(&shard->lock);
		readers = atomic_read(&shard->readers[old]);
		spin_unlock_irq(&shard->lock);
	}
	return !readers;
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
			gc_wake_steps(cache, &cache->room_waiters, 0);
		spin_unlock_irq(&cache->lock);
	}
}

void gc_limbo_advance(struct gc_cache *cache)
{
	struct gc_limbo *limbo = &cache->limbo;

	while (limbo->tail < limbo->committed) {
		if (limbo->awaited == limbo->tail) {
			limbo->awaited = limbo->committed;
			WRITE_ONCE(cache->reader_phase, !cache->reader_phase);
			/* Pairs with gc_reader_leave(): it sees the phase, or we see its count. */
			smp_mb();
		}
		if (!old_readers_gone(cache))
			return;
		free_awaited(cache);
	}
}
