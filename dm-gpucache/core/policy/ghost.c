// SPDX-License-Identifier: GPL-2.0
#include "policy/ghost.h"
#include "base/bits.h"

#define WAYS 4u

/* An entry, from its lowest bit on: stamp, offset, tag. No tag is 0. */
#define STAMP_MASK 0x1fffu
#define OFFSET_SHIFT 13
#define TAG_SHIFT 19
#define TAGS 0x1fffu

static u32 bucket_count(const struct gc_layout *layout)
{
	return DIV_ROUND_UP(gc_base_extents(layout), WAYS);
}

u64 gc_ghosts_bytes(const struct gc_layout *layout)
{
	return (u64)bucket_count(layout) * WAYS * sizeof(u32);
}

bool gc_ghosts_init(struct gc_ghosts *ghosts, const struct gc_layout *layout)
{
	ghosts->bucket_count = bucket_count(layout);
	ghosts->unit_shift = ilog2(layout->extent_blocks);
	ghosts->entries = gc_env_alloc(gc_ghosts_bytes(layout));
	return ghosts->entries;
}

/* A region's units have neighbouring buckets, so that a large miss touches few cache lines. */
static u32 *bucket_of(const struct gc_ghosts *ghosts, u64 block, u32 *tag)
{
	u64 hash = gc_mix(block / GC_REGION_BLOCKS);
	u32 first = (hash >> 32) * ghosts->bucket_count >> 32;
	u32 unit = block % GC_REGION_BLOCKS >> ghosts->unit_shift;

	*tag = ((u32)hash + unit) % TAGS + 1;
	return &ghosts->entries[(size_t)((first + unit) % ghosts->bucket_count) * WAYS];
}

static u32 age_of(u32 entry, u32 now)
{
	return entry ? (now - entry) & STAMP_MASK : U32_MAX;
}

bool gc_ghost_find(const struct gc_ghosts *ghosts, u64 block, u32 now, struct gc_ghost *seen)
{
	u32 tag;
	const u32 *bucket = bucket_of(ghosts, block, &tag);

	lockdep_assert_held(ghosts->lock);
	for (u32 way = 0; way < WAYS; way++) {
		if (bucket[way] >> TAG_SHIFT != tag)
			continue;
		seen->stamp = now - age_of(bucket[way], now);
		seen->offset = (bucket[way] >> OFFSET_SHIFT) % GC_REGION_BLOCKS;
		return true;
	}
	return false;
}

static u32 *place_for(u32 *bucket, u32 tag, u32 now)
{
	u32 *oldest = bucket;

	for (u32 way = 0; way < WAYS; way++) {
		if (bucket[way] >> TAG_SHIFT == tag)
			return &bucket[way];
		if (age_of(bucket[way], now) > age_of(*oldest, now))
			oldest = &bucket[way];
	}
	return oldest;
}

void gc_ghost_note(struct gc_ghosts *ghosts, u64 start, u32 blocks, u32 now, struct gc_ghost seen)
{
	u32 entry = seen.stamp & STAMP_MASK;
	u32 unit = 1u << ghosts->unit_shift, tag;

	lockdep_assert_held(ghosts->lock);
	/* Its stamp would soon wrap around and look new. */
	if (now - seen.stamp > STAMP_MASK / 2)
		return;
	for (u64 at = round_down(start, unit); at < start + blocks; at += unit) {
		u32 *bucket = bucket_of(ghosts, at, &tag);
		u32 *place = place_for(bucket, tag, now);

		if (*place >> TAG_SHIFT == tag || age_of(*place, now) >= now - seen.stamp)
			*place = entry | seen.offset << OFFSET_SHIFT | tag << TAG_SHIFT;
		seen.offset = (at + unit) % GC_REGION_BLOCKS;
	}
}
