// SPDX-License-Identifier: GPL-2.0
#include "check.h"
#include "cli.h"
#include "ram.h"

static int compare_mappings(const void *a, const void *b)
{
	u64 first = ((const struct gc_mapping *)a)->origin_block;
	u64 second = ((const struct gc_mapping *)b)->origin_block;

	return (first > second) - (first < second);
}

static struct mappings list_dirty(struct gc_cache *cache)
{
	struct mappings dirty = {};
	struct gc_mapping mapping;
	u32 cursor = 0;

	while (gc_next_mapping(cache, &cursor, &mapping)) {
		if (!(mapping.flags & GC_DIRTY))
			continue;
		dirty.list = cli_grow(dirty.list, dirty.count, sizeof(mapping));
		dirty.list[dirty.count++] = mapping;
	}
	return dirty;
}

enum gc_refusal examination_open(struct examination *examination)
{
	const struct device *origin = examination->origin.fd >= 0 ? &examination->origin : NULL;
	struct gc_disks *disks;
	struct gc_cache *cache;

	examination_close(examination);
	disks = backend_init(&examination->backend, &examination->ssd, origin);
	examination->refusal = ssd_read_super(&examination->ssd, &examination->report.super);
	examination->described = !examination->refusal;
	if (!examination->refusal)
		examination->refusal =
			gc_open(disks, ram_available(), &examination->report, &cache);
	if (examination->refusal)
		return examination->refusal;
	examination->cache = cache;
	gc_get_status(cache, &examination->status);
	examination_set_dirty(examination, list_dirty(cache));
	return GC_OK;
}

void examination_close(struct examination *examination)
{
	if (examination->cache)
		gc_close(examination->cache);
	free(examination->dirty.list);
	examination->cache = NULL;
	examination->dirty = (struct mappings){};
}

u64 examination_damage(const struct examination *examination)
{
	return hweight64(examination->report.copies.damaged) + examination->report.damaged_pages;
}

void examination_set_dirty(struct examination *examination, struct mappings dirty)
{
	u64 *figure = examination->status.figure;

	if (dirty.count)
		qsort(dirty.list, dirty.count, sizeof(*dirty.list), compare_mappings);
	free(examination->dirty.list);
	examination->dirty = dirty;
	figure[GC_DIRTY_BYTES] = figure[GC_LOST_BYTES] = 0;
	for (size_t i = 0; i < examination->dirty.count; i++) {
		const struct gc_mapping *mapping = &examination->dirty.list[i];

		figure[GC_DIRTY_BYTES] += mapping->blocks * GC_BLOCK_SIZE;
		if (mapping->flags & GC_LOST)
			figure[GC_LOST_BYTES] += mapping->blocks * GC_BLOCK_SIZE;
	}
}
