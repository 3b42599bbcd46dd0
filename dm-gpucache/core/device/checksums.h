/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The checksum of each data block, in RAM. They are kept apart from the data, so that a block which
 * the SSD has lost or misplaced cannot bring a fitting one with it.
 *
 * None of this takes a lock. An entry is set by whoever has taken the block, before it is mapped,
 * and stays until the block is free again; so it is stable for a reader.
 */
#ifndef GC_CHECKSUMS_H
#define GC_CHECKSUMS_H

#include "device/ssd.h"
#include "format/checksum.h"

/* NULL in a cache without. An upgrade may bring them at any time, and then they stay. */
static inline u32 *gc_checksums(const struct gc_ssd *ssd)
{
	return smp_load_acquire(&ssd->checksums);
}

static inline u32 gc_stored_checksum(const struct gc_ssd *ssd, u32 block)
{
	const u32 *checksums = gc_checksums(ssd);

	return checksums ? READ_ONCE(checksums[block]) : GC_CHECKSUM_UNKNOWN;
}

static inline u64 gc_checksums_bytes(const struct gc_layout *layout)
{
	return (u64)gc_table_pages(layout) * GC_BLOCK_SIZE;
}

/* For private memory that is about to be written to @run. */
void gc_checksums_set(struct gc_ssd *ssd, struct gc_run run, void *const *blocks);
/* Whether @data has the block's checksum, or the block has never had one. */
bool gc_checksum_fits(const struct gc_ssd *ssd, u32 block, const void *data);
/* How many of these blocks have none, in a cache with checksums. */
u32 gc_count_unchecked(const struct gc_ssd *ssd, struct gc_run run);

#endif
