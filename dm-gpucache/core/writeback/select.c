// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses a batch of writeback. RAID5 must read before it can write part of a stripe, and waits a
 * turn of the disks for each. So stripes are completed: from the SSD where it has the rest, and
 * where enough is dirty also from the origin, whose reads we can sort and do all at once.
 */
#include "writeback/state.h"

#define PAD_FROM_SSD_SHARE 16u
#define PAD_FROM_ORIGIN_SHARE 4u

struct counts {
	u32 dirty, clean, lost;
};

static struct counts count_blocks(struct gc_cleaner *cleaner, u64 start, u64 end)
{
	struct counts counts = { 0 };
	const struct gc_extent *extent;

	spin_lock_irq(cleaner->lock);
	gc_for_each_extent(extent, cleaner->index, start, end) {
		u32 blocks = gc_overlap(extent, start, end);

		if (extent->flags & GC_LOST)
			counts.lost += blocks;
		else if (extent->flags & GC_DIRTY)
			counts.dirty += blocks;
		else
			counts.clean += blocks;
	}
	spin_unlock_irq(cleaner->lock);
	return counts;
}

/* Keeps the jobs sorted; they arrive nearly so. NULL if the batch is full. */
static struct gc_job *job_for(struct gc_writeback *batch, u64 block)
{
	u64 start = round_down(block, GC_REGION_BLOCKS);
	u32 at = batch->job_count;

	while (at && batch->jobs[at - 1].start > start)
		at--;
	if (at && batch->jobs[at - 1].start == start)
		return &batch->jobs[at - 1];
	if (batch->job_count == batch->job_capacity)
		return NULL;
	memmove(&batch->jobs[at + 1], &batch->jobs[at],
		(batch->job_count++ - at) * sizeof(struct gc_job));
	memset(&batch->jobs[at], 0, sizeof(struct gc_job));
	batch->jobs[at].start = start;
	return &batch->jobs[at];
}

static void pad(struct gc_writeback *batch, u64 start, u64 end)
{
	for (; start < end; start = gc_region_end(start)) {
		struct gc_job *job = job_for(batch, start);
		u32 blocks = min_t(u64, end, gc_region_end(start)) - start;

		if (job)
			job->padding |= gc_mask(start % GC_REGION_BLOCKS, blocks);
	}
}

static void consider_stripe(struct gc_cleaner *cleaner, struct gc_writeback *batch, u64 end,
			    u32 size)
{
	u64 start = end - size, share;
	struct counts counts;

	/*
	 * The legs of a mirrored SSD can hold different clean data, and the origin has one
	 * fingerprint.
	 */
	if (end < size + GC_FINGERPRINT_BLOCKS || end > cleaner->origin->whole_blocks)
		return;
	counts = count_blocks(cleaner, start, end);
	share = counts.dirty + counts.clean == size ? PAD_FROM_SSD_SHARE : PAD_FROM_ORIGIN_SHARE;
	if (counts.lost || counts.dirty * share < size)
		return;
	pad(batch, start, end);
	batch->blocks += size - counts.dirty;
}

static u32 regions_per_stripe(u32 stripe_blocks)
{
	return stripe_blocks / GC_REGION_BLOCKS + 1;
}

struct gc_stripe gc_stripe_to_pad(const struct gc_cleaner *cleaner)
{
	struct gc_stripe stripe = gc_get_stripe(cleaner->disks);

	/* A stripe that does not fit a batch cannot be written whole anyway. */
	if (!stripe.may_pad || !READ_ONCE(cleaner->settings->value[GC_SET_PAD_STRIPES]) ||
	    2 * regions_per_stripe(stripe.blocks) >= cleaner->batch.job_capacity)
		stripe.blocks = 0;
	return stripe;
}

static void add_region(struct gc_cleaner *cleaner, struct gc_writeback *batch, u64 start,
		       struct gc_stripe stripe)
{
	u64 end = start + GC_REGION_BLOCKS;
	u32 dirty = count_blocks(cleaner, start, end).dirty;

	if (!dirty)
		return;
	job_for(batch, start);
	batch->blocks += dirty;
	if (!stripe.blocks)
		return;
	batch->next_stripe =
		max_t(u64, batch->next_stripe, (start + stripe.offset) / stripe.blocks);
	while (batch->next_stripe * stripe.blocks < end + stripe.offset)
		consider_stripe(cleaner, batch,
				++batch->next_stripe * stripe.blocks - stripe.offset,
				stripe.blocks);
}

void gc_writeback_choose(struct gc_cleaner *cleaner, struct gc_writeback *batch, u32 most)
{
	struct gc_stripe stripe = gc_stripe_to_pad(cleaner);
	u32 jobs_per_region = stripe.blocks ? 2 * regions_per_stripe(stripe.blocks) + 1 : 1;
	u64 region;

	batch->job_count = 0;
	batch->blocks = 0;
	batch->next_stripe = 0;
	while (!(batch->pass_ended = !gc_dirty_list_next(cleaner, &batch->list, &region))) {
		/* A seek costs about as much as a region, so sparse batches are short too. */
		if (max_t(u32, batch->blocks, batch->job_count * GC_REGION_BLOCKS) >= most ||
		    batch->job_count + jobs_per_region > batch->job_capacity) {
			gc_dirty_list_put_back(&batch->list);
			return;
		}
		add_region(cleaner, batch, region * GC_REGION_BLOCKS, stripe);
	}
}
