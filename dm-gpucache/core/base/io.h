/* SPDX-License-Identifier: GPL-2.0 */
/* The core's own transfers, in groups that a thread waits for or that end by queueing a step. */
#ifndef GC_IO_H
#define GC_IO_H

#include "base/workqueue.h"

/* Counts a group of transfers. The last one queues a step, or else signals an event. */
struct gc_completion {
	atomic_t pending;
	int error;
	struct gc_disks *disks;
	struct gc_step *step;
	struct gc_event *event;
};

/* Blocks in a row. */
struct gc_run {
	u32 start, blocks;
};

static inline u64 gc_sectors(u64 blocks)
{
	return blocks * GC_BLOCK_SECTORS;
}

/* Whole blocks, between a device and private memory. */
static inline struct gc_transfer gc_block_transfer(enum gc_dev dev, enum gc_op op, u64 block,
						   u32 count, void **blocks)
{
	return (struct gc_transfer){ .dev = dev,
				     .op = op,
				     .sector = gc_sectors(block),
				     .sectors = gc_sectors(count),
				     .blocks = blocks };
}

/* Starts one transfer, and queues @step with its result. */
void gc_io_then(struct gc_disks *disks, struct gc_completion *io, struct gc_transfer transfer,
		struct gc_step *step);

/* For threads that may block: begin, start any number of transfers, then wait for all. */
struct gc_io_group {
	struct gc_completion io;
	struct gc_event done;
};

void gc_io_begin(struct gc_io_group *group, struct gc_disks *disks);
void gc_io_start(struct gc_io_group *group, struct gc_transfer transfer);
/* Returns the error of a transfer that failed, or 0. */
int gc_io_wait(struct gc_io_group *group);

int gc_io_sync(struct gc_disks *disks, struct gc_transfer transfer);
int gc_io_flush(struct gc_disks *disks, enum gc_dev dev);

/* All of @count blocks, or none. */
bool gc_blocks_alloc(void **blocks, u32 count);
/* Leaves NULL behind, and takes NULL. */
void gc_blocks_free(void **blocks, u32 count);

#endif
