// SPDX-License-Identifier: GPL-2.0
#include "index/pending_free.h"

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

void gc_limbo_add(struct gc_limbo *limbo, struct gc_run run)
{
	*gc_limbo_at(limbo, limbo->head++) = run;
	limbo->blocks += run.blocks;
}

static void free_awaited(struct gc_limbo *limbo)
{
	while (limbo->tail < limbo->awaited) {
		spin_lock_irq(limbo->lock);
		for (u32 i = 0; i < FREED_PER_LOCK && limbo->tail < limbo->awaited; i++) {
			struct gc_run run = *gc_limbo_at(limbo, limbo->tail++);

			limbo->blocks -= run.blocks;
			gc_space_free(limbo->space, run);
		}
		spin_unlock_irq(limbo->lock);
	}
}

bool gc_limbo_advance(struct gc_limbo *limbo)
{
	u64 committed, tail = limbo->tail;

	/* The lock also orders the unmapping before the change of phase. */
	spin_lock_irq(limbo->lock);
	committed = limbo->committed;
	spin_unlock_irq(limbo->lock);
	while (limbo->tail < committed) {
		if (limbo->awaited == limbo->tail) {
			limbo->awaited = committed;
			gc_readers_change_phase(limbo->readers);
		}
		if (!gc_old_readers_gone(limbo->readers))
			break;
		free_awaited(limbo);
	}
	return limbo->tail != tail;
}
