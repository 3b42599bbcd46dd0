// SPDX-License-Identifier: GPL-2.0
#include "piece.h"

static u8 *sector_in(void **blocks, u32 sector)
{
	return (u8 *)blocks[sector / GC_BLOCK_SECTORS] +
	       (size_t)(sector % GC_BLOCK_SECTORS) * GC_SECTOR_SIZE;
}

static u64 hash_of(const struct gc_cache *cache, void **head, u32 sector)
{
	return gc_hash_head_sector(cache->super.uuid, sector_in(head, sector));
}

void gc_fingerprint_journal(struct gc_cache *cache, u32 sector)
{
	const u64 *hash = cache->fingerprint.hash[sector];
	struct gc_record record = {
		.type = GC_RECORD_HEAD_SECTOR,
		.head = { .sector = sector, .hash = { hash[0], hash[1] } },
	};

	gc_journal_append(cache, &record);
}

static int set_hashes(struct gc_cache *cache, u32 sector, u64 earlier, u64 latest)
{
	u64 *hash = cache->fingerprint.hash[sector];
	int error;

	if (hash[0] == earlier && hash[1] == latest)
		return 0;
	spin_lock_irq(&cache->lock);
	error = gc_block_for_room(cache, 1);
	if (!error) {
		hash[0] = earlier;
		hash[1] = latest;
		gc_fingerprint_journal(cache, sector);
	}
	spin_unlock_irq(&cache->lock);
	return error;
}

bool gc_knows_head_sector(const struct gc_cache *cache, u32 sector, const void *content)
{
	const u64 *hash = cache->fingerprint.hash[sector];
	u64 found = gc_hash_head_sector(cache->super.uuid, content);

	return hash[0] == GC_ANY_CONTENT || hash[0] == found || hash[1] == found;
}

bool gc_fingerprint_matches(struct gc_cache *cache, void **head, u32 sectors)
{
	for (u32 sector = 0; sector < sectors; sector++)
		if (!gc_knows_head_sector(cache, sector, sector_in(head, sector)))
			return false;
	return true;
}

static bool was_being_written(struct gc_cache *cache, void **head, u32 sector)
{
	const u64 *hash = cache->fingerprint.hash[sector];

	return hash[0] != hash[1] && gc_knows_head_sector(cache, sector, sector_in(head, sector));
}

/*
 * If the origin is a mirror, a cut may have left such a sector old on one leg and new on another.
 * Returns the flush's error: a write that fails only leaves the sector with both hashes.
 */
static int rewrite_unsettled(struct gc_cache *cache, void **head, u32 sectors, bool *settled)
{
	u32 unit = cache->disks->origin_sector_size / GC_SECTOR_SIZE;
	struct gc_transfer write = gc_block_transfer(GC_ORIGIN, GC_WRITE, 0, 0, head);
	struct gc_io_group group;

	gc_io_begin(&group, cache->disks);
	for (u32 sector = 0; sector < sectors && !cache->read_only; sector++) {
		if (sector < write.sector + write.sectors ||
		    !was_being_written(cache, head, sector))
			continue;
		write.offset = round_down(sector, unit);
		write.sector = write.offset;
		write.sectors = unit;
		gc_io_start(&group, write);
	}
	*settled = !gc_io_wait(&group);
	return write.sectors ? gc_io_flush(cache->disks, GC_ORIGIN) : 0;
}

enum gc_refusal gc_fingerprint_adopt(struct gc_cache *cache, void **head, u32 sectors)
{
	int error = 0;
	bool settled;

	if (rewrite_unsettled(cache, head, sectors, &settled))
		return GC_ORIGIN_UNREADABLE;
	for (u32 sector = 0; sector < GC_HEAD_SECTORS && !error; sector++) {
		u64 found = sector < sectors ? hash_of(cache, head, sector) : GC_ANY_CONTENT;

		if (settled || sector >= sectors || !was_being_written(cache, head, sector))
			error = set_hashes(cache, sector, found, found);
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

int gc_fingerprint_expect(struct gc_cache *cache, void **head, u32 first, u32 count)
{
	struct gc_fingerprint *fingerprint = &cache->fingerprint;
	int error = 0;

	for (u32 sector = first; sector < first + count && !error; sector++) {
		u64 next = hash_of(cache, head, sector);

		error = set_hashes(cache, sector, content_before(fingerprint->hash[sector], next),
				   next);
		fingerprint->expected[sector] = true;
	}
	return error;
}

void gc_fingerprint_settle(struct gc_cache *cache, bool durable)
{
	struct gc_fingerprint *fingerprint = &cache->fingerprint;

	for (u32 sector = 0; sector < GC_HEAD_SECTORS; sector++) {
		u64 latest = fingerprint->hash[sector][1];

		if (durable && fingerprint->expected[sector])
			durable = !set_hashes(cache, sector, latest, latest);
		fingerprint->expected[sector] = false;
	}
}

void gc_head_write_queue(struct gc_cache *cache, struct gc_request *request)
{
	spin_lock_irq(&cache->lock);
	list_add_tail(&request->step.link, &cache->cleaner.head_writes);
	gc_wake_cleaner(cache);
	spin_unlock_irq(&cache->lock);
}

/* What is hashed must be what is written, so both come from a private copy. */
static void copy_to_head(const struct gc_transfer *write, void **head)
{
	for (u32 i = 0; i < write->sectors; i++) {
		u8 *to = sector_in(head, write->sector + i);

		if (write->blocks)
			memcpy(to, sector_in(write->blocks, i), GC_SECTOR_SIZE);
		else
			gc_env_copy_from_request(write->request, write->offset + i, to, 1);
	}
}

static int write_head(struct gc_cache *cache, struct gc_request *request, void **head)
{
	struct gc_transfer write = gc_write_transfer(request);
	int error;

	copy_to_head(&write, head);
	write.blocks = head;
	write.offset = write.sector;
	error = gc_fingerprint_expect(cache, head, write.sector, write.sectors);
	if (!error)
		error = gc_commit_changes(cache);
	if (!error)
		error = gc_io_sync(cache->disks, write);
	if (!error)
		error = gc_io_flush(cache->disks, GC_ORIGIN);
	gc_fingerprint_settle(cache, !error);
	return error;
}

void gc_head_writes_run(struct gc_cache *cache, void **head)
{
	LIST_HEAD(writes);

	spin_lock_irq(&cache->lock);
	list_splice_tail_init(&cache->cleaner.head_writes, &writes);
	spin_unlock_irq(&cache->lock);
	while (!list_empty(&writes)) {
		struct gc_step *step = list_first_entry(&writes, struct gc_step, link);

		list_del(&step->link);
		gc_queue_step(step, write_head(cache, gc_request_of(step), head));
	}
}
