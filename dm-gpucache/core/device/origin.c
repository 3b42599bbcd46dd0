// SPDX-License-Identifier: GPL-2.0
#include "device/origin.h"

void gc_origin_changed(struct gc_origin *origin, bool acknowledged)
{
	lockdep_assert_held(origin->lock);
	origin->unflushed = true;
	origin->owes_flush |= acknowledged;
}

void gc_origin_uncovered(struct gc_origin *origin)
{
	lockdep_assert_held(origin->lock);
	origin->unflushed |= origin->writeback_unflushed;
}

void gc_origin_written_back(struct gc_origin *origin, bool flushed)
{
	lockdep_assert_held(origin->lock);
	origin->writeback_unflushed = !flushed;
}

bool gc_origin_begin_flush(struct gc_origin *origin)
{
	bool owed = origin->owes_flush;

	lockdep_assert_held(origin->lock);
	origin->unflushed = false;
	origin->owes_flush = false;
	return owed;
}

void gc_origin_end_flush(struct gc_origin *origin, bool owed, int error)
{
	lockdep_assert_held(origin->lock);
	if (error) {
		gc_env_warn(origin->disks, "the origin failed a flush (error %d)", error);
		gc_origin_changed(origin, owed);
	}
	if (origin->flush_failing != !!error)
		gc_env_state_changed(origin->disks);
	origin->flush_failing = error;
}

void gc_origin_set_writeback_failing(struct gc_origin *origin, bool failing)
{
	lockdep_assert_held(origin->lock);
	if (origin->writeback_failing == failing)
		return;
	origin->writeback_failing = failing;
	if (failing)
		gc_env_warn(origin->disks, "the origin fails writeback; dirty data is kept");
	gc_env_state_changed(origin->disks);
}

/*
 * RAID5 takes the least CPU over one stripe at a time. Given less at once, it reads for the rest
 * whenever its stripe cache runs out in between.
 */
u32 gc_blocks_to_stripe_end(const struct gc_origin *origin, u64 block)
{
	struct gc_stripe stripe = gc_get_stripe(origin->disks);
	u32 size = stripe.blocks ? stripe.blocks : GC_BOUNDARY_BLOCKS;

	if (size < GC_LARGE_WRITE_BLOCKS)
		size *= GC_LARGE_WRITE_BLOCKS / size;
	return min_t(u32, size - (block + stripe.offset) % size, GC_BOUNDARY_BLOCKS);
}
