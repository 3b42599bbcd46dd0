// SPDX-License-Identifier: GPL-2.0
#include "capacity.h"

#include <sys/param.h>

/* Eviction goes by samples, so in a cache that is fuller than this a set pushes out itself. */
#define WARM_LIMIT_PERCENT 95
#define MAX_GAP_BLOCKS 16
/* Bridges are welcome while they add no more than this share. */
#define BRIDGE_SHARE 8

struct capacity capacity_available(const struct gc_status *status, uint64_t pinned_elsewhere,
				   bool pinning)
{
	uint64_t percent =
		pinning ? status->settings.value[GC_SET_PIN_LIMIT_PERCENT] : WARM_LIMIT_PERCENT;
	uint64_t bytes = pinning ? status->stat[GC_PIN_LIMIT_BYTES] :
				   status->stat[GC_CACHE_BYTES] / 100 * percent;

	return (struct capacity){ bytes - MIN(bytes, pinned_elsewhere),
				  status->stat[GC_EXTENTS] * percent / 100 };
}

struct capacity capacity_needed(const struct blockset *set)
{
	return (struct capacity){ blockset_blocks(set) * GC_BLOCK_SIZE,
				  blockset_units(set, GC_REGION_BLOCKS) };
}

static bool fits(struct capacity taken, struct capacity capacity)
{
	return taken.bytes <= capacity.bytes && taken.extents <= capacity.extents;
}

/* A bridge saves a request and an extent, and costs space: takes the widest that is cheap. */
bool capacity_plan(const struct blockset *set, struct capacity capacity, struct blockset *plan)
{
	uint64_t bytes = capacity_needed(set).bytes;
	int best = -1;

	for (int gap = MAX_GAP_BLOCKS; gap >= 0; gap = gap ? gap / 2 : -1) {
		struct blockset bridged = blockset_bridged(set, gap);
		struct capacity taken = capacity_needed(&bridged);

		blockset_clear(&bridged);
		if (!fits(taken, capacity))
			continue;
		best = gap;
		if (taken.bytes - bytes <= bytes / BRIDGE_SHARE)
			break;
	}
	if (best >= 0)
		*plan = blockset_bridged(set, best);
	return best >= 0;
}

struct blockset capacity_trim(const struct blockset *set, struct capacity capacity)
{
	for (uint64_t blocks = capacity.bytes / GC_BLOCK_SIZE;; blocks = blocks * 7 / 8) {
		struct blockset head = blockset_head(set, blocks);

		if (fits(capacity_needed(&head), capacity))
			return head;
		blockset_clear(&head);
	}
}
