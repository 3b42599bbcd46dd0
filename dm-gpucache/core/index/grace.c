// SPDX-License-Identifier: GPL-2.0
#include "index/grace.h"

#define for_each_shard(shard, readers)                                                             \
	for (struct gc_shard *shard = (readers)->shards; shard < (readers)->shards + GC_SHARDS;    \
	     shard++)

void gc_readers_init(struct gc_readers *readers, struct gc_event *gone)
{
	readers->gone = gone;
	for_each_shard(shard, readers)
		spin_lock_init(&shard->lock);
}

u16 gc_reader_enter_shard(struct gc_readers *readers, struct gc_shard *shard)
{
	/* Whoever sees the new period must also see all that was unmapped before it. */
	u32 period = smp_load_acquire(&readers->period);

	lockdep_assert_held(&shard->lock);
	atomic_inc(&shard->readers[period]);
	return (shard - readers->shards) * 2 + period;
}

u16 gc_reader_enter(struct gc_readers *readers)
{
	struct gc_shard *shard = gc_own_shard(readers);
	unsigned long flags;
	u16 reader;

	spin_lock_irqsave(&shard->lock, flags);
	reader = gc_reader_enter_shard(readers, shard);
	spin_unlock_irqrestore(&shard->lock, flags);
	return reader;
}

void gc_reader_leave(struct gc_readers *readers, u16 reader)
{
	u32 period = reader % 2;

	if (atomic_dec_and_test(&readers->shards[reader / 2].readers[period]) &&
	    period != READ_ONCE(readers->period))
		gc_event_signal(readers->gone);
}

void gc_begin_grace_period(struct gc_readers *readers)
{
	/* Pairs with gc_reader_enter_shard(). */
	smp_store_release(&readers->period, !readers->period);
	/* Pairs with gc_reader_leave(): it sees the period, or we see its count. */
	smp_mb();
}

/* Taking each lock shuts out a reader that has seen the old period but not yet counted itself. */
bool gc_grace_period_is_over(struct gc_readers *readers)
{
	for_each_shard(shard, readers) {
		int left;

		spin_lock_irq(&shard->lock);
		/* What they have read comes before whatever reuses it. */
		left = atomic_read_acquire(&shard->readers[!readers->period]);
		spin_unlock_irq(&shard->lock);
		if (left)
			return false;
	}
	return true;
}

void gc_count_hit(struct gc_readers *readers, u32 sectors)
{
	struct gc_shard *shard = gc_own_shard(readers);
	unsigned long flags;

	spin_lock_irqsave(&shard->lock, flags);
	shard->hits.reads++;
	shard->hits.sectors += sectors;
	spin_unlock_irqrestore(&shard->lock, flags);
}

struct gc_hits gc_all_hits(struct gc_readers *readers)
{
	struct gc_hits sum = { 0 };

	for_each_shard(shard, readers) {
		spin_lock_irq(&shard->lock);
		sum.reads += shard->hits.reads;
		sum.sectors += shard->hits.sectors;
		sum.remaps += shard->hits.remaps;
		sum.remap_sectors += shard->hits.remap_sectors;
		spin_unlock_irq(&shard->lock);
	}
	return sum;
}
