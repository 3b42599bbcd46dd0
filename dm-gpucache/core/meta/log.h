/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mirrored circular log, which is all the metadata beside the superblocks. It has no separate
 * table: a checkpoint logs every extent again, and then the tail moves up to where the checkpoint
 * began. This is the committer's, and before that gc_open()'s.
 */
#ifndef GC_LOG_H
#define GC_LOG_H

#include "format/report.h"
#include "meta/repair.h"

struct gc_log {
	u64 head; /* the next page's sequence number */
	u64 verified; /* below this, a recovery need not check data hashes */
	u64 checkpoint_start; /* 0 if none is running */
	u32 checkpoint_cursor; /* through the fingerprint, then through the slots */
	u32 table_cursor; /* pages of its checksum table that have been written since the load */
	u64 repair_start, repair_end; /* some of these pages are whole in only one mirror */
	struct gc_last_commit *last_commit; /* until it is on every leg, or NULL */
};

/* With the cache's lock, which it may drop: adds the checkpoint's share to the open batch. */
void gc_checkpoint(struct gc_meta *meta);
bool gc_checkpoint_is_complete(const struct gc_meta *meta);
/* Of one that is complete: moves the tail in meta->super, to be saved. Returns 0 or -errno. */
int gc_checkpoint_end(struct gc_meta *meta);
/* Starts to write encoded pages to their places in both mirrors. */
void gc_log_start_writes(struct gc_meta *meta, struct gc_io_group *group, u64 sequence,
			 void **pages, u32 count, bool fua);
/* Appends the batch to both mirrors. Returns 0 or -errno. */
int gc_log_write(struct gc_meta *meta, struct gc_batch *batch, bool fua);

/* Fills the index, the free space and the fingerprint from the SSD. */
enum gc_error gc_replay(struct gc_meta *meta, struct gc_report *report);

#endif
