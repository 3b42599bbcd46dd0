// SPDX-License-Identifier: GPL-2.0
#include "index/pending_free.h"

#define FREED_PER_LOCK 64u

static u32 ring_capacity(const struct gc_layout *layout)
{
	return 4u << ilog2(layout->change_pages * GC_PAGE_RECORDS);
}

u64 gc_pending_free_bytes(const struct gc_layout *layout)
{
	return ring_capacity(layout) * sizeof(struct gc_run);
}

bool gc_pending_free_init(struct gc_pending_free *pending, const struct gc_layout *layout)
{
	pending->capacity = ring_capacity(layout);
	pending->runs = gc_env_alloc(gc_pending_free_bytes(layout));
	return pending->runs;
}

void gc_pending_free_add(struct gc_pending_free *pending, struct gc_run run)
{
	lockdep_assert_held(pending->lock);
	*gc_pending_free_at(pending, pending->head++) = run;
	pending->blocks += run.blocks;
}

static void free_awaited(struct gc_pending_free *pending)
{
	while (pending->tail < pending->awaited) {
		spin_lock_irq(pending->lock);
		for (u32 i = 0; i < FREED_PER_LOCK && pending->tail < pending->awaited; i++) {
			struct gc_run run = *gc_pending_free_at(pending, pending->tail++);

			pending->blocks -= run.blocks;
			gc_space_free(pending->space, run);
		}
		spin_unlock_irq(pending->lock);
	}
}

bool gc_pending_free_advance(struct gc_pending_free *pending)
{
	u64 committed, tail = pending->tail;

	/* The lock also orders the unmapping before the new grace period. */
	spin_lock_irq(pending->lock);
	committed = pending->committed;
	spin_unlock_irq(pending->lock);
	while (pending->tail < committed) {
		if (pending->awaited == pending->tail) {
			pending->awaited = committed;
			gc_begin_grace_period(pending->readers);
		}
		if (!gc_grace_period_is_over(pending->readers))
			break;
		free_awaited(pending);
	}
	return pending->tail != tail;
}
