/* SPDX-License-Identifier: GPL-2.0 */
/* I/O that the core issues, in groups that a thread waits for or that end by queueing work. */
#ifndef GC_IO_H
#define GC_IO_H

#include "base/workqueue.h"

/* Counts a group of I/Os. The last one queues a work item, or else signals an event. */
struct gc_completion {
	atomic_t pending;
	int error;
	struct gc_disks *disks;
	struct gc_work *work;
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
static inline struct gc_io gc_block_io(enum gc_dev dev, enum gc_op op, u64 block, u32 count,
				       void **blocks)
{
	return (struct gc_io){ .dev = dev,
			       .op = op,
			       .sector = gc_sectors(block),
			       .sectors = gc_sectors(count),
			       .blocks = blocks };
}

/* Starts one I/O, and queues @work with its result. */
void gc_io_then(struct gc_disks *disks, struct gc_completion *completion, struct gc_io io,
		struct gc_work *work);

/* For threads that may block: begin, start any number of I/Os, then wait for all. */
struct gc_io_group {
	struct gc_completion completion;
	struct gc_event done;
};

void gc_io_begin(struct gc_io_group *group, struct gc_disks *disks);
void gc_io_start(struct gc_io_group *group, struct gc_io io);
/* The same, without waiting for the origin to take it. */
void gc_io_add(struct gc_io_group *group, struct gc_io io);
/* Returns the error of an I/O that failed, or 0. */
int gc_io_wait(struct gc_io_group *group);

int gc_io_sync(struct gc_disks *disks, struct gc_io io);
int gc_io_flush(struct gc_disks *disks, enum gc_dev dev);

/* All of @count blocks, or none. */
bool gc_blocks_alloc(void **blocks, u32 count);
/* Leaves NULL behind, and takes NULL. */
void gc_blocks_free(void **blocks, u32 count);

#endif
