/* SPDX-License-Identifier: GPL-2.0 */
/* Judging data that has come from the SSD into private memory, and giving checksums to old data. */
#ifndef GC_VERIFY_H
#define GC_VERIFY_H

#include "index/index.h"

struct gc_meta;

/* A block of the volume, and the data block that it was found in. */
struct gc_place {
	u64 origin;
	u32 ssd;
};

/* With the cache's lock: the extent that still maps it so, or NULL. */
struct gc_extent *gc_extent_at(const struct gc_meta *meta, struct gc_place place);

/* These are for a reader that holds no lock. */
/* Whether @data may be used. If not, the caller goes on as if the read had failed. */
bool gc_verify(struct gc_meta *meta, struct gc_place place, const void *data);
/* After gc_verify(): if the block has no checksum, it gets that of @data where that is safe. */
void gc_adopt_checksum(struct gc_meta *meta, struct gc_place place, const void *data);

/* Gives a running cache checksums, all of them unknown. Returns 0 or -errno. */
int gc_upgrade(struct gc_meta *meta);

#endif
