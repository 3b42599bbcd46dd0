// SPDX-License-Identifier: GPL-2.0
#include "meta/fingerprint.h"
#include "meta/state.h"

static u64 hash_of(const struct gc_meta *meta, void **area, u32 sector)
{
	return gc_fingerprint_hash(meta->super.uuid, gc_sector_in(area, sector));
}

void gc_fingerprint_journal(struct gc_meta *meta, u32 sector)
{
	const u64 *hash = meta->fingerprint.hash[sector];
	struct gc_record record = {
		.type = GC_RECORD_FINGERPRINT,
		.fingerprint = { .sector = sector, .hash = { hash[0], hash[1] } },
	};

	lockdep_assert_held(meta->lock);
	gc_journal_append(meta, &record);
}

static int set_hashes(struct gc_meta *meta, u32 sector, u64 earlier, u64 latest)
{
	u64 *hash = meta->fingerprint.hash[sector];
	int error;

	if (hash[0] == earlier && hash[1] == latest)
		return 0;
	spin_lock_irq(meta->lock);
	error = gc_block_for_space(meta, 1);
	if (!error) {
		hash[0] = earlier;
		hash[1] = latest;
		gc_fingerprint_journal(meta, sector);
	}
	spin_unlock_irq(meta->lock);
	return error;
}

bool gc_fingerprint_knows(const struct gc_meta *meta, u32 sector, const void *content)
{
	const u64 *hash = meta->fingerprint.hash[sector];
	u64 found = gc_fingerprint_hash(meta->super.uuid, content);

	return hash[0] == GC_ANY_CONTENT || hash[0] == found || hash[1] == found;
}

bool gc_fingerprint_matches(struct gc_meta *meta, void **area, u32 sectors)
{
	for (u32 sector = 0; sector < sectors; sector++)
		if (!gc_fingerprint_knows(meta, sector, gc_sector_in(area, sector)))
			return false;
	return true;
}

static bool was_being_written(struct gc_meta *meta, void **area, u32 sector)
{
	const u64 *hash = meta->fingerprint.hash[sector];

	return hash[0] != hash[1] && gc_fingerprint_knows(meta, sector, gc_sector_in(area, sector));
}

/*
 * If the origin is a mirror, a cut may have left such a sector old on one leg and new on another.
 * Returns the flush's error: a write that fails only leaves the sector with both hashes.
 */
static int rewrite_unsettled(struct gc_meta *meta, void **area, u32 sectors, bool *settled)
{
	u32 unit = meta->disks->origin_sector_size / GC_SECTOR_SIZE;
	struct gc_io write = gc_block_io(GC_ORIGIN, GC_WRITE, 0, 0, area);
	struct gc_io_group group;

	gc_io_begin(&group, meta->disks);
	for (u32 sector = 0; sector < sectors && !meta->origin->read_only; sector++) {
		if (sector < write.sector + write.sectors || !was_being_written(meta, area, sector))
			continue;
		write.offset = round_down(sector, unit);
		write.sector = write.offset;
		write.sectors = unit;
		gc_io_start(&group, write);
	}
	*settled = !gc_io_wait(&group);
	return write.sectors ? gc_io_flush(meta->disks, GC_ORIGIN) : 0;
}

enum gc_error gc_fingerprint_adopt(struct gc_meta *meta, void **area, u32 sectors)
{
	int error = 0;
	bool settled;

	if (rewrite_unsettled(meta, area, sectors, &settled))
		return GC_ORIGIN_UNREADABLE;
	for (u32 sector = 0; sector < GC_FINGERPRINT_SECTORS && !error; sector++) {
		u64 found = sector < sectors ? hash_of(meta, area, sector) : GC_ANY_CONTENT;

		if (settled || sector >= sectors || !was_being_written(meta, area, sector))
			error = set_hashes(meta, sector, found, found);
	}
	return error ? GC_SSD_UNWRITABLE : GC_OK;
}

/* After a failed write the sector has either of two contents, and a third has no place. */
static u64 content_before(const u64 *hash, u64 next)
{
	if (hash[0] == hash[1] || hash[1] == next)
		return hash[0];
	return hash[0] == next ? hash[1] : GC_ANY_CONTENT;
}

int gc_fingerprint_expect(struct gc_meta *meta, void **area, u32 first, u32 count)
{
	struct gc_fingerprint *fingerprint = &meta->fingerprint;
	int error = 0;

	for (u32 sector = first; sector < first + count && !error; sector++) {
		u64 next = hash_of(meta, area, sector);

		error = set_hashes(meta, sector, content_before(fingerprint->hash[sector], next),
				   next);
		fingerprint->expected[sector] = true;
	}
	return error;
}

void gc_fingerprint_settle(struct gc_meta *meta, bool durable)
{
	struct gc_fingerprint *fingerprint = &meta->fingerprint;

	for (u32 sector = 0; sector < GC_FINGERPRINT_SECTORS; sector++) {
		u64 latest = fingerprint->hash[sector][1];

		if (durable && fingerprint->expected[sector])
			durable = !set_hashes(meta, sector, latest, latest);
		fingerprint->expected[sector] = false;
	}
}
