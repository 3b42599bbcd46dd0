// SPDX-License-Identifier: GPL-2.0
/*
 * Reads what is left of the log from its end back to its start. The first record met for a slot is
 * the slot's last. Each record, even of an extent that has gone since, takes its blocks on both
 * devices from all earlier ones: their data was written back, replaced or overwritten on the SSD.
 * What is met beyond a gap is unsure, because a record in the gap may have done the same.
 */
#include "salvage.h"

#include <xxhash.h>

#include "cache/ram.h"
#include "format/checksum.h"
#include "log_scan.h"
#include "util/cli.h"

struct region {
	u64 key; /* the region's number + 1, or 0 if the place is free */
	u64 taken; /* a bit for each block */
};

struct walk {
	const struct gc_super *super;
	struct log_scan scan;
	struct salvage *salvage;
	struct mappings *dirty;
	u64 *slots_met, *ssd_taken; /* bitmaps */
	struct region *regions;
	u64 region_count, region_capacity;
	bool fingerprint_met[GC_FINGERPRINT_SECTORS];
	bool past_gap, contradicted, out_of_memory;
	struct gc_page_header
		checkpoint; /* of a commit in a checkpoint, with no gap from here to its end */
	u32 checkpointed_slots; /* up to this one, a slot that has not been met was empty */
};

static u64 *new_bitmap(u64 bits)
{
	return calloc(bits / 64 + 1, sizeof(u64));
}

/* Returns what the bit was. */
static bool take_bit(u64 *bitmap, u64 bit)
{
	bool was = bitmap[bit / 64] >> bit % 64 & 1;

	bitmap[bit / 64] |= 1ull << bit % 64;
	return was;
}

static struct region *place_of(struct region *regions, u64 capacity, u64 key)
{
	u64 at = XXH64(&key, sizeof(key), 0) % capacity;

	while (regions[at].key && regions[at].key != key)
		at = (at + 1) % capacity;
	return &regions[at];
}

static bool grow_regions(struct walk *walk)
{
	u64 capacity = walk->region_capacity * 2 ?: 64;
	struct region *regions = NULL;

	if (walk->region_count < walk->region_capacity / 4 * 3)
		return true;
	if (capacity * sizeof(*regions) <= ram_available())
		regions = calloc(capacity, sizeof(*regions));
	if (!regions)
		return false;
	for (u64 i = 0; i < walk->region_capacity; i++)
		if (walk->regions[i].key)
			*place_of(regions, capacity, walk->regions[i].key) = walk->regions[i];
	free(walk->regions);
	walk->regions = regions;
	walk->region_capacity = capacity;
	return true;
}

/* NULL without memory. */
static u64 *taken_in_region(struct walk *walk, u64 block)
{
	u64 key = block / GC_REGION_BLOCKS + 1;
	struct region *region;

	if (!grow_regions(walk))
		return NULL;
	region = place_of(walk->regions, walk->region_capacity, key);
	walk->region_count += !region->key;
	region->key = key;
	return &region->taken;
}

static bool is_unverified(const struct log_scan *scan, u64 ssd)
{
	for (u32 i = 0; i < scan->unverified_count; i++)
		if (ssd - scan->unverified[i].ssd < scan->unverified[i].blocks)
			return true;
	return false;
}

static bool continues(const struct gc_mapping *last, const struct gc_mapping *next)
{
	return last->origin_block + last->blocks == next->origin_block &&
	       last->ssd_block + last->blocks == next->ssd_block && last->flags == next->flags &&
	       next->origin_block % GC_REGION_BLOCKS;
}

static void keep_block(struct walk *walk, u64 origin, u64 ssd, u32 flags)
{
	struct mappings *dirty = walk->dirty;
	struct gc_mapping block = {
		.origin_block = origin,
		.ssd_block = walk->super->layout.area[GC_AREA_DATA].start + ssd,
		.blocks = 1,
		.flags = flags | (walk->past_gap ? MAPPING_UNSURE : 0) |
			 (is_unverified(&walk->scan, ssd) ? GC_LOST | GC_VOID : 0),
	};

	/* The volume has shrunk since, which it cannot over dirty data. */
	if (origin * GC_BLOCK_SECTORS >= walk->super->origin_sectors)
		return;
	if (dirty->count && continues(&dirty->list[dirty->count - 1], &block)) {
		dirty->list[dirty->count - 1].blocks++;
		return;
	}
	/* That is when the list doubles. */
	if (is_power_of_2(dirty->count) && 2 * dirty->count * sizeof(block) > ram_available()) {
		walk->out_of_memory = true;
		return;
	}
	dirty->list = cli_grow(dirty->list, dirty->count, sizeof(block));
	dirty->list[dirty->count++] = block;
}

static void meet_extent(struct walk *walk, const struct gc_record *record)
{
	u32 slot = record->extent.slot;
	bool holds = !take_bit(walk->slots_met, slot) && slot > walk->checkpointed_slots;
	u64 *region;

	if (!record->extent.blocks)
		return;
	region = taken_in_region(walk, record->extent.origin);
	walk->out_of_memory |= !region;
	for (u32 i = 0; i < record->extent.blocks && !walk->out_of_memory; i++) {
		u64 origin = record->extent.origin + i, ssd = record->extent.ssd + i;
		bool ssd_taken = take_bit(walk->ssd_taken, ssd);
		bool origin_taken = take_bit(region, origin % GC_REGION_BLOCKS);

		if (ssd_taken || origin_taken)
			walk->contradicted |= holds && !walk->past_gap;
		else if (holds && record->extent.flags & GC_DIRTY)
			keep_block(walk, origin, ssd, record->extent.flags);
	}
}

static void meet_fingerprint_sector(struct walk *walk, const struct gc_record *record)
{
	if (!walk->fingerprint_met[record->fingerprint.sector])
		memcpy(walk->salvage->fingerprint[record->fingerprint.sector],
		       record->fingerprint.hash, sizeof(record->fingerprint.hash));
	walk->fingerprint_met[record->fingerprint.sector] = true;
}

/* An older one may be of other data, and would condemn what is good. */
static void meet_checksums(struct walk *walk, const struct gc_record *record)
{
	u32 *checksums = walk->salvage->checksums + record->checksums.ssd;

	for (u32 i = 0; i < record->checksums.blocks && !walk->past_gap; i++)
		checksums[i] = checksums[i] ?: record->checksums.value[i] ?: GC_CHECKSUM_MISSING;
}

/* A checkpoint logs each slot that is in use, so one that it has skipped was empty. */
static void follow_checkpoint(struct walk *walk, const struct gc_page_header *header)
{
	struct gc_page_header *checkpoint = &walk->checkpoint;

	if (!checkpoint->checkpoint_start &&
	    header->sequence + 1 == header->commit_start + header->commit_pages)
		*checkpoint = *header;
	if (header->sequence != checkpoint->checkpoint_start)
		return;
	if (checkpoint->checkpoint_cursor > GC_FINGERPRINT_SECTORS + walk->checkpointed_slots)
		walk->checkpointed_slots = checkpoint->checkpoint_cursor - GC_FINGERPRINT_SECTORS;
	checkpoint->checkpoint_start = 0;
}

static void meet_gap(struct walk *walk, u64 sequence)
{
	walk->past_gap = true;
	walk->salvage->missing_pages += sequence >= walk->super->log_tail;
	walk->checkpoint.checkpoint_start = 0;
}

static void meet_page(struct walk *walk, u64 sequence)
{
	struct gc_record records[LOG_SCAN_PAGE_RECORDS];
	struct gc_log_page page;
	int count = -1;

	if (log_scan_has_page(&walk->scan, sequence)) {
		gc_log_read(walk->scan.reader, sequence, &page);
		count = log_scan_decode(walk->super, &page, records);
	}
	if (count < 0) {
		meet_gap(walk, sequence);
		return;
	}
	for (int i = count - 1; i >= 0; i--) {
		if (records[i].type == GC_RECORD_EXTENT)
			meet_extent(walk, &records[i]);
		else if (records[i].type == GC_RECORD_FINGERPRINT)
			meet_fingerprint_sector(walk, &records[i]);
		else if (records[i].type == GC_RECORD_CHECKSUMS)
			meet_checksums(walk, &records[i]);
	}
	follow_checkpoint(walk, &page.header);
}

/* The reader reads ahead, so it is sent to the start of each stretch that it can hold. */
static u64 read_behind(struct walk *walk, u64 sequence)
{
	struct gc_log_reader *reader = walk->scan.reader;
	u64 back = min_t(u64, reader->capacity - 1, sequence % gc_log_pages(walk->super));
	u64 start = sequence - min_t(u64, back, sequence - walk->scan.first);
	struct gc_log_page page;

	gc_log_read(reader, start, &page);
	return start;
}

static void walk_back(struct walk *walk)
{
	u64 held_from = U64_MAX;

	for (u64 at = walk->scan.end; at-- > walk->scan.first && !walk->out_of_memory;) {
		/* Pages before the tail only stand in for those that are missing after it. */
		if (at < walk->super->log_tail && !walk->salvage->missing_pages)
			break;
		if (at < held_from)
			held_from = read_behind(walk, at);
		meet_page(walk, at);
	}
	/* Of two records that cannot both be true, nothing says that the later is. */
	for (size_t i = 0; walk->contradicted && i < walk->dirty->count; i++)
		walk->dirty->list[i].flags |= MAPPING_UNSURE;
}

enum gc_error salvage_log(struct gc_disks *disks, const struct gc_super *super,
			  struct salvage *salvage, struct mappings *dirty)
{
	struct walk walk = {
		.super = super,
		.salvage = salvage,
		.dirty = dirty,
		.slots_met = new_bitmap(super->layout.extents),
		.ssd_taken = new_bitmap(super->layout.area[GC_AREA_DATA].blocks),
	};

	*salvage = (struct salvage){};
	*dirty = (struct mappings){};
	if (super->layout.checksums)
		salvage->checksums = calloc(super->layout.area[GC_AREA_DATA].blocks, sizeof(u32));
	walk.out_of_memory = !log_scan_run(&walk.scan, disks, super) || !walk.slots_met ||
			     !walk.ssd_taken || (super->layout.checksums && !salvage->checksums);
	if (!walk.out_of_memory)
		walk_back(&walk);
	log_scan_free(&walk.scan);
	free(walk.slots_met);
	free(walk.ssd_taken);
	free(walk.regions);
	if (!walk.out_of_memory)
		return GC_OK;
	free(dirty->list);
	*dirty = (struct mappings){};
	return GC_NO_MEMORY;
}
