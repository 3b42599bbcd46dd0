// SPDX-License-Identifier: GPL-2.0
#include "device/checksums.h"

void gc_checksums_set(struct gc_ssd *ssd, struct gc_run run, void *const *blocks)
{
	u32 *checksums = gc_checksums(ssd);

	for (u32 i = 0; checksums && i < run.blocks; i++)
		WRITE_ONCE(checksums[run.start + i], gc_checksum(blocks[i]));
}

bool gc_checksum_fits(const struct gc_ssd *ssd, u32 block, const void *data)
{
	u32 stored = gc_stored_checksum(ssd, block);

	return stored == GC_CHECKSUM_UNKNOWN || stored == gc_checksum(data);
}

u32 gc_count_unchecked(const struct gc_ssd *ssd, struct gc_run run)
{
	const u32 *checksums = gc_checksums(ssd);
	u32 count = 0;

	for (u32 i = 0; checksums && i < run.blocks; i++)
		count += READ_ONCE(checksums[run.start + i]) < GC_FIRST_CHECKSUM;
	return count;
}
