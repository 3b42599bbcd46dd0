// SPDX-License-Identifier: GPL-2.0
/* The messages that act on ranges of the volume: warm, pin, unpin and resident. */
#include "control/cache.h"
#include "control/message.h"
#include "meta/map.h"
#include "meta/scan.h"
#include "request/fill.h"

/* A message holds up a suspend, so it has to be short. */
#define MAX_SECTORS (1u << 21)

/* For whole blocks within one span, with the cache's lock, which it may drop. */
typedef int span_fn(struct gc_cache *cache, u64 start, u64 end, void *arg);

static bool parse_range(char **argv, u64 *start, u64 *length)
{
	return !kstrtoull(argv[0], 10, start) && !kstrtoull(argv[1], 10, length);
}

static int check_ranges(struct gc_message *message)
{
	u64 size = message->cache->disks->origin_sectors, total = 0, start, length;

	for (unsigned int i = 0; i < message->argc; i += 2) {
		if (i + 1 == message->argc || !parse_range(message->argv + i, &start, &length))
			return gc_refuse(message, -EINVAL,
					 "A range is a start and a length, in sectors");
		if (start > size || length > size - start)
			return gc_refuse(message, -ERANGE, "A range ends beyond the volume");
		total += length;
		if (total > MAX_SECTORS)
			return gc_refuse(message, -E2BIG,
					 "One message takes up to 1 GiB of ranges");
	}
	return 0;
}

enum spans {
	ALL_SPANS,
	CACHED_SPANS,
};

static int visit_spans(struct gc_message *message, enum spans spans, span_fn *visit, void *arg)
{
	struct gc_cache *cache = message->cache;
	int error = check_ranges(message);
	u64 sector, length;

	for (unsigned int i = 0; i < message->argc && !error; i += 2) {
		u64 start, end;

		if (!parse_range(message->argv + i, &sector, &length) || !length)
			continue;
		start = sector / GC_BLOCK_SECTORS;
		end = DIV_ROUND_UP(sector + length, GC_BLOCK_SECTORS);
		while (start < end && !error) {
			u64 stop;

			spin_lock_irq(&cache->lock);
			if (spans == CACHED_SPANS)
				start = gc_index_skip_unmapped(&cache->index, start, end);
			stop = min_t(u64, end, round_up(start + 1, GC_BOUNDARY_BLOCKS));
			error = visit(cache, start, stop, arg);
			spin_unlock_irq(&cache->lock);
			gc_env_yield();
			start = stop;
		}
	}
	return error;
}

/* What is asked for is about to be read, so it must outlast all that is merely old. */
static void refresh(struct gc_cache *cache, u64 start, u64 end)
{
	struct gc_extent *extent;

	gc_zone_want(&cache->policy.zones, start);
	gc_zone_note_read(&cache->policy.zones, start, 0);
	gc_for_each_extent(extent, &cache->index, start, end)
		gc_policy_want(&cache->policy, extent);
}

static int warm_span(struct gc_cache *cache, u64 start, u64 end, void *arg __maybe_unused)
{
	lockdep_assert_held(&cache->lock);
	refresh(cache, start, end);
	while (cache->ssd.state == GC_STATE_OK) {
		u32 before = cache->meta.reserve.filling_blocks;

		start = gc_fill_range(&cache->engine, start, end,
				      (struct gc_admission){ GC_WANTED_HITS, 0 });
		gc_policy_wrote(&cache->policy, cache->meta.reserve.filling_blocks - before);
		if (start == end)
			return 0;
		if (!cache->meta.reserve.filling_blocks)
			return -ENOMEM;
		gc_block_on(&cache->lock, &cache->engine.fill_waiters);
	}
	return -EIO;
}

int gc_message_warm(struct gc_message *message)
{
	int error = visit_spans(message, ALL_SPANS, warm_span, NULL);

	if (error == -ENOMEM)
		return gc_refuse(message, error, "There is no memory to read into; try again");
	return error;
}

static int pin_span(struct gc_cache *cache, u64 start, u64 end, void *arg)
{
	int error = gc_block_for_space(&cache->meta, end - start);
	const u8 *pinned = arg;
	struct gc_extent *extent;

	lockdep_assert_held(&cache->lock);
	if (error)
		return error;
	gc_for_each_extent(extent, &cache->index, start, end) {
		if ((extent->flags & GC_PINNED) == *pinned)
			continue;
		if (*pinned && !gc_may_pin(&cache->meta, extent))
			return -ENOSPC;
		gc_map_set_flags(&cache->meta, extent, extent->flags ^ GC_PINNED);
	}
	return 0;
}

int gc_message_pin(struct gc_message *message)
{
	u8 pinned = GC_PINNED;
	int error = visit_spans(message, CACHED_SPANS, pin_span, &pinned);

	if (error == -ENOSPC)
		return gc_refuse(
			message, error,
			"The pin limit is reached; unpin something, or raise pin_limit_percent");
	return error;
}

int gc_message_unpin(struct gc_message *message)
{
	u8 pinned = 0;

	if (message->argc == 1 && !strcmp(message->argv[0], "all"))
		return gc_clear_flag(&message->cache->meta, GC_PINNED, 0);
	return visit_spans(message, CACHED_SPANS, pin_span, &pinned);
}

static int count_span(struct gc_cache *cache, u64 start, u64 end, void *totals)
{
	const struct gc_extent *extent;

	lockdep_assert_held(&cache->lock);
	gc_for_each_extent(extent, &cache->index, start, end) {
		struct gc_extent part = { .blocks = gc_overlap(extent, start, end),
					  .flags = extent->flags };

		gc_totals_add(totals, &part, 1);
	}
	return 0;
}

int gc_message_resident(struct gc_message *message)
{
	struct gc_totals totals = { 0 };
	int error = visit_spans(message, CACHED_SPANS, count_span, &totals);
	const u64 block = GC_BLOCK_SIZE;

	if (!error)
		gc_print(&message->reply, "cached_bytes=%llu dirty_bytes=%llu pinned_bytes=%llu",
			 totals.used * block, totals.dirty * block, totals.pinned * block);
	return error;
}
