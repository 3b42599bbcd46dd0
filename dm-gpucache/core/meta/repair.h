/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts what a recovery has read into every copy: both mirrors of the log and, if the SSD is itself
 * a mirror, all of its legs. A cut can leave the legs different wherever a write was unflushed, and
 * a second read may come from another leg. So those blocks are written again from memory.
 */
#ifndef GC_REPAIR_H
#define GC_REPAIR_H

#include "meta/journal.h"

/* The last commit of a cache that was not stopped, as replay read it. */
struct gc_last_commit {
	u64 sequence;
	u32 page_count, run_count, block_count;
	void *pages[GC_MAX_COMMIT_PAGES];
	struct gc_run runs[GC_HASHED_RUNS]; /* whose hashes were right */
	void *blocks[GC_HASHED_BLOCKS];
};

/* Takes NULL too. */
void gc_last_commit_free(struct gc_last_commit *commit);

/* Before anything else is written to the SSD. */
enum gc_error gc_repair_log(struct gc_meta *meta);

#endif
