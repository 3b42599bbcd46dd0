// SPDX-License-Identifier: GPL-2.0
#include "room.h"

#include <sys/param.h>

/* Eviction goes by samples, so in a cache that is fuller than this a set pushes out itself. */
#define WARM_LIMIT_PERCENT 95
#define MAX_GAP_BLOCKS 16
/* Bridges are welcome while they add no more than this share. */
#define BRIDGE_SHARE 8

struct room room_for(const struct gc_status *status, uint64_t pinned_elsewhere, bool pinning)
{
	uint64_t percent =
		pinning ? status->settings.value[GC_SET_PIN_LIMIT_PERCENT] : WARM_LIMIT_PERCENT;
	uint64_t bytes = pinning ? status->stat[GC_PIN_LIMIT_BYTES] :
				   status->stat[GC_CACHE_BYTES] / 100 * percent;

	return (struct room){ bytes - MIN(bytes, pinned_elsewhere),
			      status->stat[GC_EXTENTS] * percent / 100 };
}

struct room room_taken(const struct blockset *set)
{
	return (struct room){ blockset_blocks(set) * GC_BLOCK_SIZE,
			      blockset_pieces(set, GC_REGION_BLOCKS) };
}

static bool fits(struct room taken, struct room room)
{
	return taken.bytes <= room.bytes && taken.extents <= room.extents;
}

/* A bridge saves a request and an extent, and costs space: takes the widest that is cheap. */
bool room_plan(const struct blockset *set, struct room room, struct blockset *plan)
{
	uint64_t bytes = room_taken(set).bytes;
	int best = -1;

	for (int gap = MAX_GAP_BLOCKS; gap >= 0; gap = gap ? gap / 2 : -1) {
		struct blockset bridged = blockset_bridged(set, gap);
		struct room taken = room_taken(&bridged);

		blockset_clear(&bridged);
		if (!fits(taken, room))
			continue;
		best = gap;
		if (taken.bytes - bytes <= bytes / BRIDGE_SHARE)
			break;
	}
	if (best >= 0)
		*plan = blockset_bridged(set, best);
	return best >= 0;
}

struct blockset room_cut(const struct blockset *set, struct room room)
{
	for (uint64_t blocks = room.bytes / GC_BLOCK_SIZE;; blocks = blocks * 7 / 8) {
		struct blockset head = blockset_head(set, blocks);

		if (fits(room_taken(&head), room))
			return head;
		blockset_clear(&head);
	}
}
