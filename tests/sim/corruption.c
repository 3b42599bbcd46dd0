// SPDX-License-Identifier: GPL-2.0
/*
 * An SSD that returns wrong data and reports no error. It lies only where the cache has promised to
 * notice, and the audits see to it that this is all but everywhere.
 */
#include "control/cache.h"
#include "device/checksums.h"
#include "oracle.h"
#include "sim.h"

static u32 stored_checksum(u32 ssd_block)
{
	const struct gc_ssd *ssd = &world.cache->ssd;
	u32 block = ssd_block - ssd->data_start;

	return block < world.cache->space.total ? gc_stored_checksum(ssd, block) :
						  GC_CHECKSUM_UNKNOWN;
}

void corruption_strike(const struct gc_io *io)
{
	struct mirror *ssd = &world.disk[GC_SSD];

	if (one_in(world.weather.corruption_odds))
		ssd->leg[random_below(ssd->legs)]
			.sector[io->sector + random_below(io->sectors)]
			.rotten = true;
}

/* A recovery cannot tell rot in the last commit's data from a torn write, so it is spared. */
cell_t corruption_read(const struct gc_io *io, const struct disk *leg, u32 sector)
{
	if (likely(!leg->sector[sector].rotten) || !world.cache ||
	    (!io->blocks && world.trusts_hits) ||
	    stored_checksum(sector / GC_BLOCK_SECTORS) < GC_FIRST_CHECKSUM)
		return leg->sector[sector].current;
	narrate("  the SSD returns sector %u wrong", sector);
	tally[TALLY_CORRUPT_READS]++;
	world.lies++;
	world.faults[GC_SSD][GC_READ]++;
	return cell_tag(FIRST_WRITE, 0xfffff0);
}

void corruption_damage_table(void)
{
	const struct gc_layout *layout = &world.super.layout;
	u64 block = gc_table_block(layout, world.super.checksum_table,
				   random_below(gc_table_pages(layout)));
	u32 sector = gc_sectors(block) + random_below(GC_BLOCK_SECTORS);

	narrate("damage to the table of checksums");
	tally[TALLY_DAMAGED_TABLES]++;
	world.table_damaged = true;
	mirror_set(&world.disk[GC_SSD], sector, cell_tag(FIRST_WRITE, sector));
}

bool corruption_took_checksum(u32 ssd_block)
{
	return world.table_damaged && stored_checksum(ssd_block) == GC_CHECKSUM_MISSING;
}

static u32 checksum_on(const struct disk *leg, u32 ssd_block)
{
	u8 bytes[GC_BLOCK_SECTORS][GC_SECTOR_SIZE];

	for (u32 i = 0; i < GC_BLOCK_SECTORS; i++)
		cell_to_bytes(leg->sector[ssd_block * GC_BLOCK_SECTORS + i].current, bytes[i]);
	return gc_checksum(bytes);
}

/* Clean data from before an upgrade may have legs that differ, and gets the checksum of one. */
static bool legs_may_differ(void)
{
	return world.upgraded && is_mirrored(GC_SSD);
}

/* A resync may then keep the other. These are the latest checksums that legs had before one. */
static u32 before_resync[1024], before_resync_count;

void corruption_before_resync(void)
{
	const struct mirror *ssd = &world.disk[GC_SSD];

	for (u32 at = 0; legs_may_differ() && at < mirror_sectors(ssd); at++) {
		if (ssd->leg[0].sector[at].current == ssd->leg[1].sector[at].current)
			continue;
		for_each_leg(leg, &world.disk[GC_SSD])
			before_resync[before_resync_count++ % ARRAY_SIZE(before_resync)] =
				checksum_on(leg, at / GC_BLOCK_SECTORS);
		at |= GC_BLOCK_SECTORS - 1;
	}
}

static bool fitted_before_resync(u32 checksum)
{
	for (size_t i = 0; i < ARRAY_SIZE(before_resync); i++)
		if (before_resync[i] == checksum)
			return true;
	return false;
}

void corruption_audit_block(u32 ssd_block)
{
	u32 stored = stored_checksum(ssd_block), fitting = 0;

	if (!world.cache->ssd.checksums || !one_in(4) ||
	    (stored == GC_CHECKSUM_UNKNOWN && world.upgraded) ||
	    (stored == GC_CHECKSUM_MISSING && world.table_damaged))
		return;
	for_each_leg(leg, &world.disk[GC_SSD])
		fitting += checksum_on(leg, ssd_block) == stored;
	check(fitting == world.disk[GC_SSD].legs ||
		      (legs_may_differ() && (fitting || fitted_before_resync(stored))),
	      "block %u of the SSD has the wrong checksum %x", ssd_block, stored);
	tally[TALLY_CHECKSUM_CHECKS]++;
}

void corruption_audit_count(const struct gc_status *status)
{
	check(!status->stat[GC_CHECKSUM_ERRORS] || world.lies || world.table_damaged ||
		      legs_may_differ(),
	      "a checksum error, and the SSD has returned nothing wrong");
}
