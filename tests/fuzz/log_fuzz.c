// SPDX-License-Identifier: GPL-2.0
#include "metadata.h"

#define SUPERBLOCK 0xff

static void edit_log(const struct edit *edit, unsigned int copy)
{
	const u8 *uuid = fixture.super.uuid;
	/* Most of a page is padding, so most edits stay near its start. */
	u32 bytes = edit->how & 0x80 ? GC_BLOCK_SIZE : GC_PAGE_HEADER_SIZE + 8 * GC_RECORD_SIZE;

	if (edit->where == SUPERBLOCK)
		edit_superblock(edit, copy);
	else
		edit_block(edit, fixture_log_page(copy, edit->where), bytes,
			   get_unaligned_le64(uuid) ^ get_unaligned_le64(uuid + 8));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_metadata(data, size, edit_log);
}
