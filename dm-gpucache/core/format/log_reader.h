/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the log's pages in order, each from the better mirror. */
#ifndef GC_LOG_READER_H
#define GC_LOG_READER_H

#include "format/ondisk.h"

#define GC_READER_PAGES 128u

static inline u64 gc_log_pages(const struct gc_super *super)
{
	return super->layout.area[GC_AREA_LOG_A].blocks;
}

static inline u64 gc_log_block(const struct gc_super *super, unsigned int mirror, u64 sequence)
{
	return super->layout.area[GC_AREA_LOG_A + mirror].start + sequence % gc_log_pages(super);
}

struct gc_log_page {
	struct gc_page_header header;
	void *data; /* NULL if neither mirror has it; valid until the next page is asked for */
	unsigned int bad_mirrors; /* a bit for each that does not hold the same */
	bool unreadable; /* in both */
};

struct gc_log_reader {
	struct gc_disks *disks;
	const struct gc_super *super;
	u64 first;
	u32 count, capacity;
	void *pages[GC_COPIES][GC_READER_PAGES];
	bool unreadable[GC_COPIES][GC_READER_PAGES];
};

struct gc_log_reader *gc_log_reader_new(struct gc_disks *disks, const struct gc_super *super);
void gc_log_reader_free(struct gc_log_reader *reader);
void gc_log_read(struct gc_log_reader *reader, u64 sequence, struct gc_log_page *page);

#endif
