// SPDX-License-Identifier: GPL-2.0
/*
 * The drain for an SSD that cannot or must not be written. Nothing on the SSD notes the progress,
 * so a second run starts over. Nor can the fingerprint be updated, so its area is written last: a
 * second run finds the origin unchanged, or complete, or complete but for a torn write there.
 */
#include "check.h"
#include "util/cli.h"
#include "util/progress.h"

#define RUN_BLOCKS 1024u

/* Neighbouring blocks, gathered so that an array gets whole stripes. */
struct copier {
	struct examination *examination;
	int (*deliver)(struct copier *copier, size_t bytes, u64 offset);
	char *buffer;
	u64 start;
	u32 blocks;
	struct mappings left; /* what is lost or unsure */
	struct progress progress;
};

static int write_run(struct copier *copier, size_t bytes, u64 offset)
{
	const struct device *origin = &copier->examination->origin;
	int error = device_write(origin, copier->buffer, bytes, offset);

	if (error)
		return cli_fail("cannot write to the origin %s at sector %llu: %s", origin->path,
				offset / GC_SECTOR_SIZE, strerror(-error));
	copier->examination->drained_bytes += bytes;
	return 0;
}

static int compare_run(struct copier *copier, size_t bytes, u64 offset)
{
	char *there = device_buffer(bytes);
	bool same = !device_read(&copier->examination->origin, there, bytes, offset) &&
		    !memcmp(there, copier->buffer, bytes);

	free(there);
	return same ? 0 : -1;
}

static int end_run(struct copier *copier)
{
	u64 offset = copier->start * GC_BLOCK_SIZE;
	u64 room = copier->examination->origin.sectors * GC_SECTOR_SIZE - offset;
	/* The origin's last block may be partial. */
	size_t bytes = min_t(u64, (u64)copier->blocks * GC_BLOCK_SIZE, room);

	copier->blocks = 0;
	return bytes ? copier->deliver(copier, bytes, offset) : 0;
}

static void note_left(struct copier *copier, struct gc_mapping part, u32 flag)
{
	struct mappings *left = &copier->left;

	part.flags = (part.flags & ~GC_LOST) | flag;
	left->list = cli_grow(left->list, left->count, sizeof(part));
	left->list[left->count++] = part;
}

static int copy_part(struct copier *copier, struct gc_mapping part)
{
	bool follows = part.origin_block == copier->start + copier->blocks;
	int result = 0;

	if ((!follows || copier->blocks + part.blocks > RUN_BLOCKS) && end_run(copier))
		return -1;
	if (!copier->blocks)
		copier->start = part.origin_block;
	if (verify_read(copier->examination, part,
			copier->buffer + (size_t)copier->blocks * GC_BLOCK_SIZE)) {
		copier->blocks += part.blocks;
		if (part.flags & MAPPING_UNSURE)
			note_left(copier, part, MAPPING_COPIED);
	} else if (part.blocks == 1 || part.flags & GC_VOID) {
		note_left(copier, part, GC_LOST);
	} else {
		/* One bad block should not take its neighbours with it. */
		for (u32 i = 0; i < part.blocks && !result; i++)
			result = copy_part(copier, mapping_part(part, i, 1));
	}
	return result;
}

/* Copies the dirty blocks from @first up to @end. */
static int copy_range(struct copier *copier, u64 first, u64 end)
{
	const struct mappings *dirty = &copier->examination->dirty;

	for (size_t i = 0; i < dirty->count; i++) {
		struct gc_mapping mapping = dirty->list[i];
		u64 from = max_t(u64, first, mapping.origin_block);
		u64 to = min_t(u64, end, mapping.origin_block + mapping.blocks);

		if (from >= to)
			continue;
		if (first && cli_interrupted())
			return cli_fail("interrupted; run this again to finish");
		if (copy_part(copier,
			      mapping_part(mapping, from - mapping.origin_block, to - from)))
			return -1;
		progress_update(&copier->progress,
				copier->progress.done + (to - from) * GC_BLOCK_SIZE);
	}
	return end_run(copier);
}

static int flush_origin(const struct device *origin)
{
	int error = device_flush(origin);

	return error ? cli_fail("cannot flush the origin %s: %s", origin->path, strerror(-error)) :
		       0;
}

static bool finish(struct copier *copier, bool complete)
{
	free(copier->buffer);
	if (complete)
		examination_set_dirty(copier->examination, copier->left);
	else
		free(copier->left.list);
	return complete;
}

bool copy_is_needless(struct examination *examination)
{
	struct copier copier = { .examination = examination, .deliver = compare_run };

	copier.buffer = device_buffer(RUN_BLOCKS * GC_BLOCK_SIZE);
	return finish(&copier,
		      !copy_range(&copier, 0, U64_MAX) && !device_flush(&examination->origin));
}

static bool is_dirty_data(const struct examination *examination, u32 sector, const char *content)
{
	const struct mappings *dirty = &examination->dirty;
	u64 block = sector / GC_BLOCK_SECTORS;
	char *ours = device_buffer(GC_BLOCK_SIZE);
	bool same = false;

	for (size_t i = 0; i < dirty->count && dirty->list[i].origin_block <= block; i++) {
		struct gc_mapping mapping = dirty->list[i];
		u64 skip = block - mapping.origin_block;

		if (skip < mapping.blocks &&
		    verify_read(examination, mapping_part(mapping, skip, 1), ours))
			same = !memcmp(ours + sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE, content,
				       GC_SECTOR_SIZE);
	}
	free(ours);
	return same;
}

static bool head_is_old_or_ours(const struct examination *examination)
{
	u32 sectors = min_t(u64, examination->origin.sectors, GC_FINGERPRINT_SECTORS);
	char *area = device_buffer(GC_FINGERPRINT_SECTORS * GC_SECTOR_SIZE);
	bool known = !device_read(&examination->origin, area, sectors * GC_SECTOR_SIZE, 0);

	for (u32 sector = 0; sector < sectors && known; sector++) {
		const char *content = area + sector * GC_SECTOR_SIZE;

		known = examination_matches_fingerprint(examination, sector, content) ||
			is_dirty_data(examination, sector, content);
	}
	free(area);
	return known;
}

/* If the rest differs, the origin has been used since a copy, and holds the newer data. */
bool copy_was_cut_short(struct examination *examination)
{
	struct copier copier = { .examination = examination, .deliver = compare_run };
	bool torn;

	copier.buffer = device_buffer(RUN_BLOCKS * GC_BLOCK_SIZE);
	torn = head_is_old_or_ours(examination) &&
	       !copy_range(&copier, GC_FINGERPRINT_BLOCKS, U64_MAX);
	finish(&copier, false);
	return torn;
}

int copy_dirty_data(struct examination *examination)
{
	struct copier copier = { .examination = examination, .deliver = write_run };
	const struct device *origin = &examination->origin;
	bool failed;

	copier.buffer = device_buffer(RUN_BLOCKS * GC_BLOCK_SIZE);
	progress_start(&copier.progress, "Copying", examination->status.stat[GC_DIRTY_BYTES]);
	failed = copy_range(&copier, GC_FINGERPRINT_BLOCKS, U64_MAX) || flush_origin(origin) ||
		 copy_range(&copier, 0, GC_FINGERPRINT_BLOCKS) || flush_origin(origin);
	progress_end(&copier.progress);
	return finish(&copier, !failed) ? 0 : -1;
}
