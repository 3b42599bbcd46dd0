/* SPDX-License-Identifier: GPL-2.0 */
/* One run of a trace through an empty cache. */
#ifndef GCACHE_SIM_REPLAY_H
#define GCACHE_SIM_REPLAY_H

#include "format/ondisk.h"
#include "trace.h"

#define REPLAY_MIN_BYTES ((u64)GC_MIN_DATA_BLOCKS * GC_BLOCK_SIZE)
#define REPLAY_MAX_BYTES (15ull << 40)

struct replay_options {
	u32 extent_blocks;
	enum gc_mode mode;
	bool read_around;
};

/* All in bytes. */
struct replay_result {
	u64 size; /* the room for data */
	u64 ssd, ram;
	u64 read, read_hit, written;
	u64 origin_read, ssd_data_written;
};

int replay(const struct trace *trace, const struct replay_options *options, u64 size,
	   struct replay_result *result);

#endif
