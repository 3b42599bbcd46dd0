/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of the SSD as a device. */
#ifndef GC_SSD_H
#define GC_SSD_H

#include "base/io.h"

enum gc_state {
	GC_STATE_OK,
	GC_STATE_SSD_FAILED,
	GC_STATE_RETIRED,
};

struct gc_ssd {
	struct gc_disks *disks;
	u64 data_start; /* its first data block */
	enum gc_state state; /* changes under the cache's lock, and hits read it without */
	u32 *checksums; /* see checksums.h */
	bool trusted; /* verify_reads is 0; likewise */
};

static inline bool gc_ssd_works(const struct gc_ssd *ssd)
{
	return likely(READ_ONCE(ssd->state) == GC_STATE_OK);
}

/* Nothing is recorded any more, and it has not been retired. */
static inline bool gc_ssd_has_failed(const struct gc_ssd *ssd)
{
	return unlikely(READ_ONCE(ssd->state) == GC_STATE_SSD_FAILED);
}

static inline u64 gc_data_sector(const struct gc_ssd *ssd, u32 block)
{
	return gc_sectors(ssd->data_start + block);
}

static inline struct gc_io gc_data_io(const struct gc_ssd *ssd, enum gc_op op, struct gc_run run,
				      void **blocks)
{
	return gc_block_io(GC_SSD, op, ssd->data_start + run.start, run.blocks, blocks);
}

#endif
