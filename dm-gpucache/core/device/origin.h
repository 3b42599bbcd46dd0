/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of the origin: its size, what it may not have flushed, and whether it fails. */
#ifndef GC_ORIGIN_H
#define GC_ORIGIN_H

#include "base/env.h"

struct gc_origin {
	spinlock_t *lock;
	struct gc_disks *disks;
	u64 whole_blocks; /* a partial last block is never cached */
	bool read_only;

	/* Under the cache's lock. Only origin.c changes these: ordering rule 6 rests on them. */
	bool unflushed; /* a request from above has tried to change it */
	bool owes_flush; /* and has been told that it succeeded */
	bool writeback_unflushed; /* the last batch failed, and may have reached it in part */
	bool flush_failing, writeback_failing;
};

/* A write or discard from above may have changed it, and will be @acknowledged or not. */
void gc_origin_changed(struct gc_origin *origin, bool acknowledged);
/* Dirty data goes without being written back, and with it what hid the origin's content. */
void gc_origin_uncovered(struct gc_origin *origin);
/* A batch of writeback has ended with a flush, or has failed. */
void gc_origin_written_back(struct gc_origin *origin, bool flushed);

/* A flush is about to cover all changes so far. Returns whether it is owed to a write. */
bool gc_origin_begin_flush(struct gc_origin *origin);
void gc_origin_end_flush(struct gc_origin *origin, bool owed, int error);
void gc_origin_set_writeback_failing(struct gc_origin *origin, bool failing);

/* How long a write from @block on may be. Needs no lock. */
u32 gc_blocks_to_stripe_end(const struct gc_origin *origin, u64 block);

#endif
