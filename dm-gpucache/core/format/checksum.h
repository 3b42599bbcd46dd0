/* SPDX-License-Identifier: GPL-2.0 */
/* The checksum of a data block, and the table of all of them as bytes. No I/O here. */
#ifndef GC_CHECKSUM_H
#define GC_CHECKSUM_H

#include "format/ondisk.h"

/* The block was cached before the cache had checksums. */
#define GC_CHECKSUM_UNKNOWN 0u
/* Its page of the table was damaged. */
#define GC_CHECKSUM_MISSING 2u
#define GC_FIRST_CHECKSUM 4u
#define GC_CRC_SEED 0xffffffffu

#define GC_TABLE_PAGE_BLOCKS (GC_BLOCK_SIZE / 4u)

/* The table needs bit 0, and the two lowest values have a meaning. */
static inline u32 gc_checksum_from_crc(u32 crc)
{
	return max_t(u32, crc & ~1u, GC_FIRST_CHECKSUM);
}

static inline u32 gc_checksum(const void *block)
{
	return gc_checksum_from_crc(gc_crc32c(GC_CRC_SEED, block, GC_BLOCK_SIZE));
}

static inline u32 gc_table_pages(const struct gc_layout *layout)
{
	return DIV_ROUND_UP(layout->area[GC_AREA_DATA].blocks, GC_TABLE_PAGE_BLOCKS);
}

/* Whether the areas hold two tables. They do in all layouts that a release has made. */
bool gc_tables_fit(const struct gc_layout *layout);
/* Where a page of table 1 or 2 is. All pages but the last lie in a row. */
u64 gc_table_block(const struct gc_layout *layout, u32 table, u32 page);

/* What tells a page from all others: of other places, of other times, and of other caches. */
u64 gc_table_seed(const u8 *uuid, u64 log_tail, u32 page);
/* @checksums may change meanwhile. */
void gc_table_page_encode(const u32 *checksums, u64 seed, void *page);
/* False, with @checksums undefined, unless @page is whole and has this @seed. Changes @page. */
bool gc_table_page_decode(void *page, u64 seed, u32 *checksums);

#endif
