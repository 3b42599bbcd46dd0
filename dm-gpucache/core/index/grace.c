// SPDX-License-Identifier: GPL-2.0
#include "index/grace.h"

#define for_each_lane(lane, readers)                                                               \
	for (struct gc_lane *lane = (readers)->lanes; lane < (readers)->lanes + GC_LANES; lane++)

void gc_readers_init(struct gc_readers *readers, struct gc_event *gone)
{
	readers->gone = gone;
	for_each_lane(lane, readers)
		spin_lock_init(&lane->lock);
}

u16 gc_reader_enter_lane(struct gc_readers *readers, struct gc_lane *lane)
{
	/* Whoever sees the new phase must also see all that was unmapped before it. */
	u32 phase = smp_load_acquire(&readers->phase);

	atomic_inc(&lane->readers[phase]);
	return (lane - readers->lanes) * 2 + phase;
}

u16 gc_reader_enter(struct gc_readers *readers)
{
	struct gc_lane *lane = gc_own_lane(readers);
	unsigned long flags;
	u16 reader;

	spin_lock_irqsave(&lane->lock, flags);
	reader = gc_reader_enter_lane(readers, lane);
	spin_unlock_irqrestore(&lane->lock, flags);
	return reader;
}

void gc_reader_leave(struct gc_readers *readers, u16 reader)
{
	u32 phase = reader % 2;

	if (atomic_dec_and_test(&readers->lanes[reader / 2].readers[phase]) &&
	    phase != READ_ONCE(readers->phase))
		gc_event_signal(readers->gone);
}

void gc_readers_change_phase(struct gc_readers *readers)
{
	/* Pairs with gc_reader_enter_lane(). */
	smp_store_release(&readers->phase, !readers->phase);
	/* Pairs with gc_reader_leave(): it sees the phase, or we see its count. */
	smp_mb();
}

/* Taking each lock shuts out a reader that has seen the old phase but not yet counted itself. */
bool gc_old_readers_gone(struct gc_readers *readers)
{
	for_each_lane(lane, readers) {
		int left;

		spin_lock_irq(&lane->lock);
		/* What they have read comes before whatever reuses it. */
		left = atomic_read_acquire(&lane->readers[!readers->phase]);
		spin_unlock_irq(&lane->lock);
		if (left)
			return false;
	}
	return true;
}

void gc_count_hit(struct gc_readers *readers, u32 sectors)
{
	struct gc_lane *lane = gc_own_lane(readers);
	unsigned long flags;

	spin_lock_irqsave(&lane->lock, flags);
	lane->hits.reads++;
	lane->hits.sectors += sectors;
	spin_unlock_irqrestore(&lane->lock, flags);
}

struct gc_hits gc_all_hits(struct gc_readers *readers)
{
	struct gc_hits sum = { 0 };

	for_each_lane(lane, readers) {
		spin_lock_irq(&lane->lock);
		sum.reads += lane->hits.reads;
		sum.sectors += lane->hits.sectors;
		sum.remaps += lane->hits.remaps;
		sum.remap_sectors += lane->hits.remap_sectors;
		spin_unlock_irq(&lane->lock);
	}
	return sum;
}
