/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The checksums on the SSD. New ones are logged with their extents, and each checkpoint writes all
 * to the one of two tables that no recovery needs. This is the committer's, and before that
 * gc_open()'s.
 */
#ifndef GC_CHECKSUM_TABLE_H
#define GC_CHECKSUM_TABLE_H

#include "base/env.h"

struct gc_meta;

/* Before the log is replayed over it. What is damaged becomes GC_CHECKSUM_MISSING. */
void gc_checksum_table_load(struct gc_meta *meta);
/* Once the extents have their blocks: counts those without a checksum. Returns the missing. */
u32 gc_checksum_table_account(struct gc_meta *meta);
/* Keeps up with the running checkpoint. Returns 0 or -errno. */
int gc_checksum_table_advance(struct gc_meta *meta);
/* Makes the table durable, and the one that meta->super names. Returns 0 or -errno. */
int gc_checksum_table_finish(struct gc_meta *meta);

#endif
