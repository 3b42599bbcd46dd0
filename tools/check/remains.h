/* SPDX-License-Identifier: GPL-2.0 */
/* Which pages of a damaged log can be used, and where the log ends. */
#ifndef GCACHE_REMAINS_H
#define GCACHE_REMAINS_H

#include "format/log_reader.h"
#include "meta/journal.h"

struct remains {
	struct gc_log_reader *reader;
	u64 first, end; /* @first lies before the tail, where the ring may still have older pages */
	bool *usable; /* for each page from @first on */
	/* Of the last commit, if nothing vouches for it: the hashed data that cannot be read. */
	struct {
		u64 ssd, blocks;
	} unverified[GC_HASHED_RUNS];
	u32 unverified_count;
};

/* Call remains_free() whatever this returns. False without memory. */
bool remains_find(struct remains *remains, struct gc_disks *disks, const struct gc_super *super);
void remains_free(struct remains *remains);

static inline bool remains_have(const struct remains *remains, u64 sequence)
{
	return remains->usable[sequence - remains->first];
}

/* A record takes 8 bytes at least. */
#define REMAINS_PAGE_RECORDS (GC_BLOCK_SIZE / 8)

/* Fills @records with those of a page. Returns how many, or -1 if no writer makes such a page. */
int remains_decode(const struct gc_super *super, const struct gc_log_page *page,
		   struct gc_record *records);

#endif
