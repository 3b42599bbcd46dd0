/* SPDX-License-Identifier: GPL-2.0 */
/* A private copy of what a write sends to the SSD. */
#ifndef GC_SNAPSHOT_H
#define GC_SNAPSHOT_H

#include "compat.h"

struct gc_snapshot {
	u32 count; /* of vectors; 0 if there is none */
	struct bio_vec *vectors;
	struct bio_vec *buffer; /* the bio's own */
	struct bio_vec single; /* spares the smallest writes an allocation */
};

/*
 * Makes a clone send the snapshot. A clone only points to a vector that is somebody else's, and
 * neither frees it nor its pages.
 */
static inline void gc_snapshot_lend(const struct gc_snapshot *snapshot, struct bio *clone)
{
	clone->bi_io_vec = snapshot->vectors;
	clone->bi_iter = (struct bvec_iter){ .bi_sector = clone->bi_iter.bi_sector,
					     .bi_size = clone->bi_iter.bi_size };
}

#endif
