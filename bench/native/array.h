/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives a model's devices the timing of those in bench/model, and runs readers and writers on them.
 * It counts no CPU time, and takes each write to the array for whole stripes.
 */
#ifndef BENCH_ARRAY_H
#define BENCH_ARRAY_H

#include "bench.h"

struct array_shape {
	u32 disks; /* of a RAID5 */
	u32 chunk_blocks;
	u64 blocks;
};

/* Pieces of one size, such as samples or shards, each of which one worker goes through in order. */
struct job {
	enum gc_op op;
	u64 start, piece_blocks;
	u32 pieces;
	u32 request_blocks;
	u32 workers;
	u64 seed; /* of the order of the pieces; 0 for that of the disk */
};

void array_attach(struct model *model, struct array_shape shape);
/* Returns the seconds that it took. */
double array_run(struct job job);
void array_sleep(u32 seconds);

#endif
