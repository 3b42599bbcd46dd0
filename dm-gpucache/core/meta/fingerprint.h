/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash of each sector of the origin's fingerprint area, where filesystems keep their superblocks,
 * to notice an origin that was used without its cache. Before a sector is written, its new hash is
 * committed beside the old one, so that no crash makes our own write look like somebody else's.
 *
 * Only the cleaner, or gc_start() while the cleaner does not run, calls these. They may block.
 */
#ifndef GC_FINGERPRINT_H
#define GC_FINGERPRINT_H

#include "format/ondisk.h"

struct gc_meta;

#define GC_ANY_CONTENT 0

struct gc_fingerprint {
	u64 hash[GC_FINGERPRINT_SECTORS][2]; /* under the cache's lock; the second is the latest */
	bool expected[GC_FINGERPRINT_SECTORS];
};

static inline u8 *gc_sector_in(void **blocks, u32 sector)
{
	return (u8 *)blocks[sector / GC_BLOCK_SECTORS] +
	       (size_t)(sector % GC_BLOCK_SECTORS) * GC_SECTOR_SIZE;
}

/* With the cache's lock. */
void gc_fingerprint_journal(struct gc_meta *meta, u32 sector);

bool gc_fingerprint_knows(const struct gc_meta *meta, u32 sector, const void *content);
/* @area is the origin's fingerprint area, block by block. */
bool gc_fingerprint_matches(struct gc_meta *meta, void **area, u32 sectors);
enum gc_error gc_fingerprint_adopt(struct gc_meta *meta, void **area, u32 sectors);

/* These sectors of @area are about to be written. A commit must come between. */
int gc_fingerprint_expect(struct gc_meta *meta, void **area, u32 first, u32 count);
/* Ends what was expected: it is durable on the origin, or may or may not be. */
void gc_fingerprint_settle(struct gc_meta *meta, bool durable);

#endif
