// SPDX-License-Identifier: GPL-2.0
#include "meta/scan.h"
#include "meta/map.h"
#include "meta/state.h"

#define SLOTS_PER_LOCK 128u

int gc_scan(struct gc_meta *meta, u32 *cursor, bool changes, gc_visit_fn *visit, void *arg)
{
	bool more = true;
	int error = 0;

	spin_lock_irq(meta->lock);
	while (more && *cursor < meta->index->high_water) {
		struct gc_extent *extent = gc_slot(meta->index, *cursor + 1);

		error = changes ? gc_block_for_space(meta, 1) : 0;
		if (error)
			break;
		more = !extent->blocks || visit(meta, extent, arg);
		if (++*cursor % SLOTS_PER_LOCK == 0) {
			spin_unlock_irq(meta->lock);
			gc_env_yield();
			spin_lock_irq(meta->lock);
		}
	}
	spin_unlock_irq(meta->lock);
	return error;
}

static bool drop_unless(struct gc_meta *meta, struct gc_extent *extent, void *kept_flags)
{
	lockdep_assert_held(meta->lock);
	if (!(extent->flags & *(u8 *)kept_flags))
		gc_map_remove(meta, extent);
	return true;
}

int gc_drop_clean(struct gc_meta *meta, bool pinned_too)
{
	u8 kept = GC_DIRTY | (pinned_too ? 0 : GC_PINNED);
	u32 cursor = 0;

	return gc_scan(meta, &cursor, true, drop_unless, &kept);
}

static bool drop_beyond(struct gc_meta *meta, struct gc_extent *extent, void *blocks)
{
	lockdep_assert_held(meta->lock);
	if (gc_extent_end(extent) > *(u64 *)blocks && !(extent->flags & GC_DIRTY))
		gc_map_remove(meta, extent);
	return true;
}

int gc_drop_clean_beyond(struct gc_meta *meta, u64 blocks)
{
	u32 cursor = 0;

	return gc_scan(meta, &cursor, true, drop_beyond, &blocks);
}

struct flag_change {
	u8 flag, unless;
};

static bool clear_flag(struct gc_meta *meta, struct gc_extent *extent, void *arg)
{
	const struct flag_change *change = arg;

	lockdep_assert_held(meta->lock);
	if ((extent->flags & change->flag) && !(extent->flags & change->unless))
		gc_map_set_flags(meta, extent, extent->flags & ~change->flag);
	return true;
}

int gc_clear_flag(struct gc_meta *meta, u8 flag, u8 unless)
{
	struct flag_change change = { flag, unless };
	u32 cursor = 0;

	return gc_scan(meta, &cursor, true, clear_flag, &change);
}
