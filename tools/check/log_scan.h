/* SPDX-License-Identifier: GPL-2.0 */
/* Which pages of a damaged log can be used, and where the log ends. */
#ifndef GCACHE_LOG_SCAN_H
#define GCACHE_LOG_SCAN_H

#include "format/log_reader.h"
#include "meta/journal.h"

struct log_scan {
	struct gc_log_reader *reader;
	u64 first, end; /* @first lies before the tail, where the ring may still have older pages */
	bool *usable; /* for each page from @first on */
	/* Of the last commit, if nothing vouches for it: the hashed data that cannot be read. */
	struct {
		u64 ssd, blocks;
	} unverified[GC_HASHED_RUNS];
	u32 unverified_count;
};

/* Call log_scan_free() whatever this returns. False without memory. */
bool log_scan_run(struct log_scan *scan, struct gc_disks *disks, const struct gc_super *super);
void log_scan_free(struct log_scan *scan);

static inline bool log_scan_has_page(const struct log_scan *scan, u64 sequence)
{
	return scan->usable[sequence - scan->first];
}

/* A record takes 8 bytes at least. */
#define LOG_SCAN_PAGE_RECORDS (GC_BLOCK_SIZE / 8)

/* Fills @records with those of a page. Returns how many, or -1 if no writer makes such a page. */
int log_scan_decode(const struct gc_super *super, const struct gc_log_page *page,
		    struct gc_record *records);

#endif
