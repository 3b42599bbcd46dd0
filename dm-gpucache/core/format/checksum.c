// SPDX-License-Identifier: GPL-2.0
/*
 * Format 1 has set aside 8 bytes for each block. Two tables fill that, and leave no room for
 * headers. So a page's hash is spread over bit 0 of its first 64 entries.
 */
#include "format/checksum.h"

#define PAGE_HASH_BITS 64u

bool gc_tables_fit(const struct gc_layout *layout)
{
	return layout->area[GC_AREA_DATA_CHECKSUMS].blocks >= 2 * gc_table_pages(layout) - 1 &&
	       layout->area[GC_AREA_SPARE].blocks;
}

u64 gc_table_block(const struct gc_layout *layout, u32 table, u32 page)
{
	u32 pages = gc_table_pages(layout), at = (table - 1) * pages + page;

	if (at == 2 * pages - 1)
		return layout->area[GC_AREA_SPARE].start;
	return layout->area[GC_AREA_DATA_CHECKSUMS].start + at;
}

u64 gc_table_seed(const u8 *uuid, u64 log_tail, u32 page)
{
	u8 bytes[GC_UUID_SIZE + sizeof(log_tail)];

	memcpy(bytes, uuid, GC_UUID_SIZE);
	put_unaligned_le64(log_tail, bytes + GC_UUID_SIZE);
	return xxh64(bytes, sizeof(bytes), page);
}

void gc_table_page_encode(const u32 *checksums, u64 seed, void *page)
{
	u8 *bytes = page;
	u64 hash;

	for (size_t i = 0; i < GC_TABLE_PAGE_BLOCKS; i++)
		put_unaligned_le32(READ_ONCE(checksums[i]), bytes + 4 * i);
	hash = xxh64(page, GC_BLOCK_SIZE, seed);
	for (size_t i = 0; i < PAGE_HASH_BITS; i++)
		bytes[4 * i] |= hash >> i & 1;
}

bool gc_table_page_decode(void *page, u64 seed, u32 *checksums)
{
	u8 *bytes = page;
	u64 hash = 0;

	for (size_t i = 0; i < PAGE_HASH_BITS; i++) {
		hash |= (u64)(bytes[4 * i] & 1) << i;
		bytes[4 * i] &= ~1;
	}
	for (size_t i = 0; i < GC_TABLE_PAGE_BLOCKS; i++)
		checksums[i] = get_unaligned_le32(bytes + 4 * i) & ~1u;
	return hash == xxh64(page, GC_BLOCK_SIZE, seed);
}
