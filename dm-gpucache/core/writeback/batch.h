/* SPDX-License-Identifier: GPL-2.0 */
/* One batch of writeback: some regions in origin order, under one flush of the origin. */
#ifndef GC_BATCH_H
#define GC_BATCH_H

#include "base/io.h"
#include "index/range_lock.h"
#include "writeback/dirty_list.h"

/* One region. The masks have a bit for each of its blocks. */
struct gc_job {
	u64 start;
	u64 padding; /* wanted, to complete stripes */
	u64 buffered; /* it has memory for these */
	u64 dirty;
	u64 from_ssd, from_origin; /* together, what is written */
	bool failed, unreadable;
	bool put_off; /* for a write that does not end, or for want of memory */
	u16 reader;
	struct gc_range_lock range;
	struct gc_io_group ssd_io, origin_io;
	u32 ssd[GC_REGION_BLOCKS];
	void **blocks; /* its part of the batch's memory */
};

struct gc_writeback {
	struct gc_dirty_list list;
	struct gc_job *jobs;
	void **memory; /* the jobs' blocks in a row, so that one write can span several */
	u32 job_capacity, job_count;
	u64 next_stripe; /* those before it have been considered for padding */
	/* The first job's memory, so that writeback goes on when there is no other. */
	void *reserve[GC_REGION_BLOCKS];
	/* The outcome */
	u32 blocks; /* planned */
	u32 cleaned_blocks;
	bool pass_ended;
	bool origin_failed;
	bool left_some; /* of the dirty data that it found */
};

u64 gc_writeback_bytes(const struct gc_layout *layout);
bool gc_writeback_init(struct gc_writeback *batch, const struct gc_layout *layout);
void gc_writeback_destroy(struct gc_writeback *batch);

/* The stripe that writeback completes now; one of 0 blocks if it completes none. */
struct gc_stripe gc_stripe_to_pad(const struct gc_cleaner *cleaner);
/* Chooses the jobs, for about @most blocks, and the stripes to complete. */
void gc_writeback_choose(struct gc_cleaner *cleaner, struct gc_writeback *batch, u32 most);
void gc_writeback_run(struct gc_cleaner *cleaner, struct gc_writeback *batch);

#endif
