/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mirrored circular log, which is all the metadata beside the superblocks. It has no separate
 * table: a sweep logs every extent again, and then the tail moves up to where the sweep began.
 * This is the committer's, and before that gc_open()'s.
 */
#ifndef GC_LOG_H
#define GC_LOG_H

#include "format/report.h"
#include "meta/repair.h"

struct gc_log {
	u64 head; /* the next page's sequence number */
	u64 proven; /* below this, a recovery need not check data hashes */
	u64 sweep_start; /* 0 if none is running */
	u32 sweep_cursor; /* through the head's sectors, then through the slots */
	u64 heal_start, heal_end; /* some of these pages are whole in only one mirror */
	struct gc_last_commit *last_commit; /* until it is on every leg, or NULL */
};

/* With the cache's lock, which it may drop: adds the sweep's share to the open batch. */
void gc_sweep(struct gc_meta *meta);
bool gc_sweep_is_complete(const struct gc_meta *meta);
/* Starts to write sealed pages to their places in both mirrors. */
void gc_log_start_writes(struct gc_meta *meta, struct gc_io_group *group, u64 sequence,
			 void **pages, u32 count, bool fua);
/* Appends the batch to both mirrors. Returns 0 or -errno. */
int gc_log_write(struct gc_meta *meta, struct gc_batch *batch, bool fua);

/* Fills the index, the free space and the fingerprint from the SSD. */
enum gc_refusal gc_replay(struct gc_meta *meta, struct gc_report *report);

#endif
