// SPDX-License-Identifier: GPL-2.0
/* Reads cached data, and compares it with its checksums. */
#include "check.h"
#include "format/checksum.h"
#include "util/cli.h"
#include "util/progress.h"

static bool is_intact(const struct examination *examination, u64 ssd_block, const void *data)
{
	const u32 *checksums = examination->salvage.checksums;
	u32 stored;

	if (!examination->salvaged)
		return gc_block_is_intact(examination->cache, ssd_block, data);
	stored = checksums ? checksums[ssd_block -
				       examination->report.super.layout.area[GC_AREA_DATA].start] :
			     GC_CHECKSUM_UNKNOWN;
	return stored < GC_FIRST_CHECKSUM || stored == gc_checksum(data);
}

bool verify_read(const struct examination *examination, struct gc_mapping part, char *buffer)
{
	if ((part.flags & GC_VOID) ||
	    device_read(&examination->ssd, buffer, (size_t)part.blocks * GC_BLOCK_SIZE,
			part.ssd_block * GC_BLOCK_SIZE))
		return false;
	for (size_t i = 0; i < part.blocks; i++)
		if (!is_intact(examination, part.ssd_block + i, buffer + i * GC_BLOCK_SIZE))
			return false;
	return true;
}

/* Adds the dirty parts to @dirty, and marks the bad ones as lost. */
static void verify_part(struct examination *examination, struct gc_mapping part, char *buffer,
			struct mappings *dirty)
{
	bool good = verify_read(examination, part, buffer);

	if (!good && part.blocks > 1 && !(part.flags & GC_VOID)) {
		for (u32 i = 0; i < part.blocks; i++)
			verify_part(examination, mapping_part(part, i, 1), buffer, dirty);
	} else if (part.flags & GC_DIRTY) {
		part.flags |= good ? 0 : GC_LOST;
		dirty->list = cli_grow(dirty->list, dirty->count, sizeof(part));
		dirty->list[dirty->count++] = part;
	} else if (!good) {
		examination->bad_clean_bytes += GC_BLOCK_SIZE;
	}
}

void verify_all(struct examination *examination)
{
	char *buffer = device_buffer(GC_REGION_BLOCKS * GC_BLOCK_SIZE);
	struct mappings dirty = {};
	struct gc_mapping mapping;
	struct progress progress;

	progress_start(&progress, "Verifying", examination->status.stat[GC_USED_BYTES]);
	for (u32 cursor = 0; gc_next_mapping(examination->cache, &cursor, &mapping);) {
		verify_part(examination, mapping, buffer, &dirty);
		progress_update(&progress, progress.done + (u64)mapping.blocks * GC_BLOCK_SIZE);
	}
	progress_end(&progress);
	free(buffer);
	examination->verified = true;
	examination_set_dirty(examination, dirty);
}
