// SPDX-License-Identifier: GPL-2.0
/*
 * Looks at the cache's mappings and the devices directly. Unlike a read this changes nothing, so
 * every sector can be checked after every recovery. Only the checks of reservations use the core's
 * private state.
 */
#include "control/cache.h"
#include "device/checksums.h"
#include "oracle.h"
#include "sim.h"

struct block_view {
	u32 ssd_block; /* 0 if it is not cached */
	u32 flags;
};

static struct block_view view[MAX_ORIGIN_BLOCKS];
/* The view after gc_open(), and at audit_settling(). */
static struct block_view opened[MAX_ORIGIN_BLOCKS], settling[MAX_ORIGIN_BLOCKS];
/* Dirty at the last recovery or commit of everything, or written since. */
static bool may_be_dirty[MAX_ORIGIN_BLOCKS];
static bool must_be_cached[MAX_ORIGIN_BLOCKS];
static bool settled;
static u32 cached_at_open, unverifiable_at_open, evictions_at_open;

static u32 volume_blocks(void)
{
	return DIV_ROUND_UP(volume_sectors(), GC_BLOCK_SECTORS);
}

/* With those that the volume may yet grow by. */
static u32 origin_blocks(void)
{
	return DIV_ROUND_UP(mirror_sectors(&world.disk[GC_ORIGIN]), GC_BLOCK_SECTORS);
}

static void add_to_view(const struct gc_mapping *mapping)
{
	const struct gc_area *data = &world.super.layout.area[GC_AREA_DATA];

	check(mapping->origin_block + mapping->blocks <= volume_blocks(),
	      "an extent beyond the volume");
	check(mapping->ssd_block >= data->start &&
		      mapping->ssd_block + mapping->blocks <= data->start + data->blocks,
	      "an extent outside the data area");
	for (u32 i = 0; i < mapping->blocks; i++) {
		struct block_view *block = &view[mapping->origin_block + i];

		check(!block->ssd_block, "two extents overlap");
		*block = (struct block_view){ mapping->ssd_block + i, mapping->flags };
	}
}

static void look(void)
{
	struct gc_mapping mapping;
	u32 cursor = 0;

	memset(view, 0, origin_blocks() * sizeof(*view));
	world.inspecting = true;
	while (gc_next_mapping(world.cache, &cursor, &mapping))
		add_to_view(&mapping);
	world.inspecting = false;
}

u32 audit_count(u32 flags)
{
	u32 count = 0;

	for (u32 block = 0; block < volume_blocks(); block++)
		count += view[block].ssd_block && (view[block].flags & flags) == flags;
	return count;
}

/* What the legs of one or both devices hold of one sector of the volume. */
struct places {
	cell_t value[MAX_PLACES];
	u32 count;
};

static void add_legs(struct places *places, enum gc_dev dev, u32 sector)
{
	for_each_leg(disk, &world.disk[dev])
		places->value[places->count++] = disk->sector[sector].current;
}

static struct places on_origin(u32 sector)
{
	struct places places = { .count = 0 };

	add_legs(&places, GC_ORIGIN, sector);
	return places;
}

void audit_new_world(void)
{
	memset(may_be_dirty, 0, sizeof(may_be_dirty));
	settled = false;
}

void audit_written(u32 sector, u32 sectors)
{
	for (u32 block = sector / GC_BLOCK_SECTORS; block * GC_BLOCK_SECTORS < sector + sectors;
	     block++)
		may_be_dirty[block] = true;
}

bool audit_may_be_dirty(u32 sector, u32 sectors)
{
	for (u32 block = sector / GC_BLOCK_SECTORS; block * GC_BLOCK_SECTORS < sector + sectors;
	     block++)
		if (may_be_dirty[block])
			return world.was_write_back;
	return false;
}

/* Promise 3. */
static void audit_warmth(void)
{
	/* Recovery drops clean data of the last commit that it cannot read. */
	settled &= !faults_on(GC_SSD);
	for (u32 block = 0; block < volume_blocks(); block++) {
		check(!(view[block].flags & GC_DIRTY) || may_be_dirty[block],
		      "block %u was clean, and is dirty after recovery", block);
		check(!settled || !must_be_cached[block] || view[block].ssd_block,
		      "block %u was durably cached, and is not after recovery", block);
	}
	tally[TALLY_WARMTH_CHECKS] += settled;
}

void audit_opened(const struct gc_report *report, bool new_cache)
{
	u32 dirty;

	look();
	check(!new_cache || !audit_count(0), "a new cache is not empty");
	audit_warmth();
	dirty = audit_count(GC_DIRTY);
	check(!dirty || gc_super_may_be_dirty(&report->super),
	      "the superblock denies %u dirty blocks", dirty);
	check(!(report->super.flags & GC_SUPER_STOPPED) || report->super.dirty_blocks == dirty,
	      "the superblock miscounts %u dirty blocks", dirty);
	memcpy(opened, view, origin_blocks() * sizeof(*view));
	world.started_with_loss |= audit_count(GC_LOST) > 0;
	cached_at_open = audit_count(0);
	evictions_at_open = world.evictions;
	unverifiable_at_open = 0;
	for (u32 block = 0; block < volume_blocks(); block++)
		if (view[block].ssd_block && !(view[block].flags & GC_DIRTY))
			unverifiable_at_open += corruption_took_checksum(view[block].ssd_block);
}

/* An origin may answer as it likes for what it was told to discard, which the head never is. */
static bool may_drift(u32 sector)
{
	return oracle_unspecified(sector) && sector >= GC_FINGERPRINT_SECTORS;
}

/* Only the user can have made the SSD's legs differ, or clean data differ from the origin. */
static void audit_agreement(u32 sector, const struct places *places)
{
	u32 ssd_legs = world.disk[GC_SSD].legs;
	cell_t cached = places->value[0];
	bool on_some_leg = places->count == ssd_legs;

	for (u32 i = 1; i < ssd_legs; i++)
		if (places->value[i] != cached &&
		    !(oracle_wavers(sector, cached) && oracle_wavers(sector, places->value[i])))
			oracle_fail(sector, places->value[i], "one leg of the SSD");
	for (u32 i = ssd_legs; i < places->count; i++)
		on_some_leg |=
			places->value[i] == cached ||
			places->value[i] == places->value[ssd_legs - 1] ||
			(oracle_wavers(sector, cached) && oracle_wavers(sector, places->value[i]));
	if (!on_some_leg)
		oracle_fail(sector, places->value[ssd_legs],
			    "the origin under different clean data");
}

/* An eviction since the open may yet be undone, and its copy may be of an origin's other leg. */
static void add_evicted_copy(struct places *places, u32 sector)
{
	u32 ssd_block = opened[sector / GC_BLOCK_SECTORS].ssd_block;
	u32 at = ssd_block * GC_BLOCK_SECTORS + sector % GC_BLOCK_SECTORS;

	for_each_leg(disk, &world.disk[GC_SSD])
		if (ssd_block && oracle_wavers(sector, disk->sector[at].current))
			places->value[places->count++] = disk->sector[at].current;
}

static void audit_sector(u32 sector, bool after_crash)
{
	const struct block_view *block = &view[sector / GC_BLOCK_SECTORS];
	const char *source =
		block->ssd_block ? "cached data after a start" : "the origin after a start";
	struct places places = { .count = 0 };

	if (block->flags & GC_VOID)
		return;
	if (block->ssd_block)
		add_legs(&places, GC_SSD,
			 block->ssd_block * GC_BLOCK_SECTORS + sector % GC_BLOCK_SECTORS);
	if (!block->ssd_block || (!(block->flags & GC_DIRTY) && !may_drift(sector)))
		add_legs(&places, GC_ORIGIN, sector);
	if (block->ssd_block)
		audit_agreement(sector, &places);
	else if (after_crash)
		add_evicted_copy(&places, sector);
	if (after_crash)
		oracle_recovered(sector, places.value, places.count, source);
	for (u32 i = 0; !after_crash && i < places.count; i++)
		oracle_read(sector, places.value[i], world.clock, source);
}

void audit_started(bool first_since_boot, bool adopt)
{
	look();
	tick();
	for (u32 sector = 0; adopt && sector < volume_sectors(); sector++) {
		struct places places = on_origin(sector);

		oracle_adopt(sector, places.value, places.count);
	}
	for (u32 sector = 0; sector < volume_sectors(); sector++)
		audit_sector(sector, first_since_boot);
	for (u32 block = 0; block < volume_blocks(); block++)
		if (view[block].ssd_block && !(view[block].flags & GC_VOID))
			corruption_audit_block(view[block].ssd_block);
	check(world.faulty || !audit_count(GC_LOST), "data is lost, with no fault");
	if (!first_since_boot)
		return;
	/* Writeback begins at once, and drops the padding that it cannot verify. */
	check(cached_at_open - audit_count(0) <= unverifiable_at_open ||
		      world.evictions != evictions_at_open || world.origin_changed ||
		      faults_on(GC_SSD) || faults_on(GC_ORIGIN),
	      "the start drops cached data, as if the origin had changed");
	tally[TALLY_RECOVERIES]++;
	tally[TALLY_RECOVERIES_WITH_LOSS] += audit_count(GC_LOST) > 0;
	for (u32 block = 0; block < volume_blocks(); block++)
		may_be_dirty[block] = opened[block].flags & GC_DIRTY;
}

/* Promise 5. */
void audit_bare_origin(const char *why)
{
	for (u32 sector = 0; sector < volume_sectors(); sector++) {
		struct places places = on_origin(sector);

		for (u32 i = 0; i < places.count; i++)
			if (!oracle_allows(sector, places.value[i], world.clock))
				oracle_fail(sector, places.value[i], why);
	}
	tally[TALLY_BARE_ORIGIN_CHECKS]++;
}

static void audit_stat(const struct gc_status *status, enum gc_stat stat, u32 flags)
{
	check(status->stat[stat] == (u64)audit_count(flags) * GC_BLOCK_SIZE,
	      "%s is %llu, and the extents have %u blocks", gc_stat_name[stat], status->stat[stat],
	      audit_count(flags));
}

static u32 count_unchecked(void)
{
	const struct gc_ssd *ssd = &world.cache->ssd;
	u32 count = 0;

	for (u32 block = 0; block < volume_blocks(); block++)
		if (view[block].ssd_block)
			count += gc_count_unchecked(
				ssd, (struct gc_run){ view[block].ssd_block - ssd->data_start, 1 });
	return count;
}

void audit_running(void)
{
	struct gc_status status;

	get_status(&status);
	look();
	audit_stat(&status, GC_USED_BYTES, 0);
	audit_stat(&status, GC_DIRTY_BYTES, GC_DIRTY);
	audit_stat(&status, GC_LOST_BYTES, GC_LOST);
	audit_stat(&status, GC_PINNED_BYTES, GC_PINNED);
	check(status.stat[GC_UNCHECKED_BYTES] == gc_sectors(count_unchecked()) * GC_SECTOR_SIZE,
	      "unchecked_bytes is %llu, and the extents have %u blocks",
	      status.stat[GC_UNCHECKED_BYTES], count_unchecked());
	corruption_audit_count(&status);
	check(status.mode == GC_MODE_BACK || !status.stat[GC_DIRTY_BYTES], "dirty data in mode %s",
	      gc_mode_name(status.mode));
	if (!status.stat[GC_DIRTY_BYTES])
		audit_bare_origin("the bare origin with nothing dirty");
}

/* A write that takes an extent that it has not reserved does harm only in the rare case of none. */
bool audit_remap_done(struct gc_request *request, int error)
{
	u32 allowed = world.cache->index.used + request->reserved_slots;
	bool over;

	if (request->op != GC_WRITE || one_in(4))
		return gc_remap_done(world.cache, request, error);
	world.inspecting = true;
	over = gc_remap_done(world.cache, request, error);
	world.inspecting = false;
	check(world.cache->index.used <= allowed, "a write takes more extents than it reserved");
	return over;
}

static u32 extents_in_cells(const struct gc_occupancy *occupancy)
{
	u64 sum = 0;

	for (u32 cell = 0; cell <= occupancy->mask; cell++)
		sum += occupancy->extents[cell];
	return min_t(u64, sum, U32_MAX);
}

/* Leaked blocks or extents would only make the cache smaller, unseen. */
void audit_stopped(void)
{
	const struct gc_cache *cache = world.cache;

	check(!cache->index.reserved && !cache->meta.reserve.writing_blocks &&
		      !cache->meta.reserve.filling_blocks && !cache->meta.reserve.ahead_blocks &&
		      !cache->engine.ahead_blocks && !atomic_read(&cache->engine.misses) &&
		      cache->engine.bounce_count == GC_BOUNCE_BLOCKS,
	      "a reservation outlives its I/O");
	for (u32 i = 0; i < GC_SWEEPS; i++)
		check(!cache->engine.sweeps[i].in_flight, "a sweep outlives its I/O");
	check(extents_in_cells(&cache->index.occupancy) == cache->index.used,
	      "the cells miscount the extents");
	check(cache->ssd.state != GC_STATE_OK ||
		      cache->space.free + cache->pending.blocks + cache->index.totals.used ==
			      cache->space.total,
	      "blocks of the SSD have leaked");
}

void audit_settling(void)
{
	look();
	memcpy(settling, view, origin_blocks() * sizeof(*view));
}

void audit_settled(void)
{
	look();
	memset(must_be_cached, 0, sizeof(must_be_cached));
	for (u32 block = 0; block < volume_blocks(); block++) {
		may_be_dirty[block] = settling[block].flags & GC_DIRTY;
		must_be_cached[block] =
			view[block].ssd_block && view[block].ssd_block == settling[block].ssd_block;
	}
	settled = true;
}

void audit_unsettled(void)
{
	settled = false;
}
