// SPDX-License-Identifier: GPL-2.0
/* Discards: claim the whole blocks, drop their mappings, commit, then tell the origin. */
#include "piece.h"

static void end_piece(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);

	spin_lock_irq(&cache->lock);
	cache->origin_unflushed |= request->dev == GC_ORIGIN;
	gc_claim_release(&request->claim);
	spin_unlock_irq(&cache->lock);
	gc_piece_done(cache, request, step->error == -EOPNOTSUPP ? 0 : step->error);
}

/* The head stays as it is: a discard would leave it with no known fingerprint. */
static u64 first_passed_block(const struct gc_request *request)
{
	return max_t(u64, request->claim.start, GC_HEAD_BLOCKS);
}

static void pass_to_origin(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	u64 start = first_passed_block(request);

	if (step->error) {
		end_piece(cache, step);
		return;
	}
	request->dev = GC_ORIGIN;
	step->run = end_piece;
	gc_io_then(
		cache, &request->io,
		gc_block_transfer(GC_ORIGIN, GC_DISCARD, start, request->claim.end - start, NULL),
		step);
}

static void all_dropped(struct gc_cache *cache, struct gc_request *request)
{
	u64 batch = gc_journal_latest(&cache->journal);
	bool passes =
		cache->disks->origin_discards && first_passed_block(request) < request->claim.end;

	if (passes && (batch > cache->journal.durable || cache->state == GC_STATE_SSD_FAILED)) {
		gc_park(&request->step, pass_to_origin, gc_commit_waiters(cache, batch));
		return;
	}
	request->step.run = passes ? pass_to_origin : end_piece;
	gc_queue_step(&request->step, 0);
}

/* With the cache's lock: drops a zone, or less. False if there is no room for that. */
static bool drop_some(struct gc_cache *cache, struct gc_request *request)
{
	u64 start = gc_index_skip_unmapped(&cache->index, request->dev_sector / GC_BLOCK_SECTORS,
					   request->claim.end);
	u64 end = min_t(u64, request->claim.end, round_up(start + 1, GC_ZONE_BLOCKS));

	if (start < end && !gc_has_room(cache, end - start))
		return false;
	/* Dirty data has hidden that from reads and fills so far. */
	cache->origin_unflushed |= cache->writeback_unflushed;
	gc_map_drop(cache, start, end, GC_CLEAN_AND_DIRTY);
	request->dev_sector = gc_sectors(end);
	return true;
}

/* request->dev_sector is how far it has got. Others have their turn after each part. */
static void drop_mappings(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);

	if (step->error) {
		end_piece(cache, step);
		return;
	}
	spin_lock_irq(&cache->lock);
	if (!drop_some(cache, request))
		gc_park(step, drop_mappings, gc_room_waiters(cache));
	else if (request->dev_sector < gc_sectors(request->claim.end))
		gc_queue_step(step, 0);
	else
		all_dropped(cache, request);
	spin_unlock_irq(&cache->lock);
}

static void claim_range(struct gc_cache *cache, struct gc_request *request, u64 start, u64 end)
{
	struct gc_claim *other =
		gc_claim_find(&cache->claims, start, end, GC_CLAIM_WRITES | GC_CLAIM_WRITEBACK);

	if (other) {
		gc_park(&request->step, gc_request_resume, &other->waiters);
		return;
	}
	gc_claim_take(cache, &request->claim, start, end, GC_CLAIM_ORIGIN_WRITE);
	cache->counters[GC_DISCARDS]++;
	request->dev = GC_SSD;
	request->dev_sector = gc_sectors(start);
	request->step.run = drop_mappings;
	gc_queue_step(&request->step, 0);
}

void gc_discard_piece(struct gc_cache *cache, struct gc_step *step)
{
	struct gc_request *request = gc_request_of(step);
	u64 start = DIV_ROUND_UP(request->sector, GC_BLOCK_SECTORS), end;

	request->piece = request->sectors;
	end = (request->sector + request->piece) / GC_BLOCK_SECTORS;
	if (start >= end) {
		gc_piece_done(cache, request, 0);
		return;
	}
	spin_lock_irq(&cache->lock);
	if (!gc_held_for_retirement(cache, request))
		claim_range(cache, request, start, end);
	spin_unlock_irq(&cache->lock);
}
