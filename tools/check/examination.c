// SPDX-License-Identifier: GPL-2.0
#include "cache/ram.h"
#include "check.h"
#include "util/cli.h"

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

enum gc_error examination_open(struct examination *examination)
{
	const struct device *origin = examination->origin.fd >= 0 ? &examination->origin : NULL;
	struct gc_disks *disks;
	struct gc_cache *cache;

	examination_close(examination);
	disks = backend_init(&examination->backend, &examination->ssd, origin);
	examination->err = ssd_read_super(&examination->ssd, &examination->report.super);
	examination->described = !examination->err;
	if (!examination->err)
		examination->err = gc_open(disks, ram_available(), &examination->report, &cache);
	if (examination->err)
		return examination->err;
	examination->cache = cache;
	gc_get_status(cache, &examination->status);
	examination_set_dirty(examination, list_dirty(cache));
	return GC_OK;
}

bool examination_can_salvage(const struct examination *examination)
{
	enum gc_error err = examination->err;

	return examination->described &&
	       (err == GC_LOG_DAMAGED || err == GC_LOG_INCONSISTENT || err == GC_SSD_UNREADABLE);
}

enum gc_error examination_salvage(struct examination *examination)
{
	struct gc_super *super = &examination->report.super;
	struct mappings dirty;

	/* A second failure to read the superblock may have left none in the report. */
	examination->err = ssd_read_super(&examination->ssd, super);
	if (!examination->err && gc_sectors(super->layout.ssd_blocks) > examination->ssd.sectors)
		examination->err = GC_SSD_TOO_SMALL;
	if (!examination->err)
		examination->err = salvage_log(&examination->backend.core.disks, super,
					       &examination->salvage, &dirty);
	if (examination->err)
		return examination->err;
	examination->salvaged = true;
	examination_set_dirty(examination, dirty);
	return GC_OK;
}

void examination_close(struct examination *examination)
{
	if (examination->cache)
		gc_close(examination->cache);
	free(examination->dirty.list);
	free(examination->salvage.checksums);
	examination->salvage.checksums = NULL;
	examination->cache = NULL;
	examination->dirty = (struct mappings){};
}

u64 examination_damage(const struct examination *examination)
{
	return hweight64(examination->report.copies.damaged) + examination->report.damaged_pages;
}

void examination_set_dirty(struct examination *examination, struct mappings dirty)
{
	u64 *stat = examination->status.stat;

	if (dirty.count)
		qsort(dirty.list, dirty.count, sizeof(*dirty.list), compare_mappings);
	free(examination->dirty.list);
	examination->dirty = dirty;
	stat[GC_DIRTY_BYTES] = stat[GC_LOST_BYTES] = examination->unsure_bytes = 0;
	for (size_t i = 0; i < examination->dirty.count; i++) {
		const struct gc_mapping *mapping = &examination->dirty.list[i];

		if (!(mapping->flags & MAPPING_COPIED))
			stat[GC_DIRTY_BYTES] += mapping->blocks * GC_BLOCK_SIZE;
		if (mapping->flags & GC_LOST)
			stat[GC_LOST_BYTES] += mapping->blocks * GC_BLOCK_SIZE;
		else if (mapping->flags & MAPPING_UNSURE)
			examination->unsure_bytes += mapping->blocks * GC_BLOCK_SIZE;
	}
}

bool examination_matches_fingerprint(const struct examination *examination, u32 sector,
				     const void *content)
{
	const u64 *hash = examination->salvage.fingerprint[sector];
	u64 found;

	if (!examination->salvaged)
		return gc_origin_sector_matches(examination->cache, sector, content);
	found = gc_fingerprint_hash(examination->report.super.uuid, content);
	return !hash[0] || hash[0] == found || hash[1] == found;
}

static enum gc_error check_salvaged_fingerprint(const struct examination *examination)
{
	u32 sectors = min_t(u64, examination->origin.sectors, GC_FINGERPRINT_SECTORS);
	char *area = device_buffer(GC_FINGERPRINT_SECTORS * GC_SECTOR_SIZE);
	enum gc_error err = GC_OK;

	if (!sectors || device_read(&examination->origin, area, sectors * GC_SECTOR_SIZE, 0))
		err = GC_ORIGIN_UNREADABLE;
	for (u32 sector = 0; sector < sectors && !err; sector++)
		if (!examination_matches_fingerprint(examination, sector,
						     area + sector * GC_SECTOR_SIZE))
			err = GC_ORIGIN_CHANGED;
	free(area);
	return err;
}

static bool salvaged_data_fits(const struct examination *examination)
{
	const struct mappings *dirty = &examination->dirty;
	const struct gc_mapping *last = dirty->count ? &dirty->list[dirty->count - 1] : NULL;

	return !last ||
	       min_t(u64, gc_sectors(last->origin_block + last->blocks),
		     examination->report.super.origin_sectors) <= examination->origin.sectors;
}

enum gc_error examination_check_origin(struct examination *examination)
{
	if (examination->salvaged)
		return salvaged_data_fits(examination) ? check_salvaged_fingerprint(examination) :
							 GC_ORIGIN_TOO_SMALL;
	return gc_fits(examination->cache, examination->origin.sectors) ?
		       gc_check_origin(examination->cache) :
		       GC_ORIGIN_TOO_SMALL;
}
