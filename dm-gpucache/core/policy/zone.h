/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the jobs are. One extent is read only once in an epoch, but a zone of the origin, with
 * about a 32nd of the cache's size, is read all the time for as long as its job runs. So a few
 * misses show that one job has ended and another has begun.
 *
 * Times here count misses and seconds. Hits take no lock; all else needs the cache's.
 */
#ifndef GC_ZONE_H
#define GC_ZONE_H

#include "base/bits.h"
#include "format/ondisk.h"

#define GC_ZONE_BITS 11u
/* What is read around a miss: what an array transfers in the time of a seek or two. */
#define GC_WINDOW_BLOCKS 1024u

/* After so many misses elsewhere, another job has had its turn. */
#define GC_TURN_MISSES 512u

/* Counts a zone's misses in rounds. */
struct gc_tally {
	u64 began; /* this round */
	u64 since; /* when the last whole one began, or 0 */
};

struct gc_zone {
	u64 seen; /* last read */
	struct gc_tally by_seeks, by_passes;
	u32 read; /* blocks, in this turn; once it has paid, that stays until it is displaced */
	u32 passed; /* blocks, in this round */
	u32 seeks; /* since its job began */
	u32 last_seek; /* by the count of all seeks */
	u16 loader_seeks;
	u16 streamed; /* blocks of long runs, less what the seeks between them have cost */
	bool wanted; /* by loaders or a warm, or before the load */
	bool barred; /* it was displaced before it had paid, so it displaces no others */
};

struct gc_zones {
	u64 now;
	struct gc_zone *table;
	u32 shift; /* from a block to its zone */
	spinlock_t *lock ____cacheline_aligned;
	u32 per_cache;
	u32 seeks;
	u32 clustering; /* a moving average of the seeks that came back to their zone soon */
	u32 seconds;
	struct gc_tally in_use;
};

u64 gc_zones_bytes(void);
bool gc_zones_init(struct gc_zones *zones, const struct gc_layout *layout);
void gc_zones_tick(struct gc_zones *zones);

/* Zones that are far apart may share an entry. */
static inline struct gc_zone *gc_zone_of(const struct gc_zones *zones, u64 block)
{
	u64 number = block >> zones->shift;

	return &zones->table[(number + (gc_hash(number >> GC_ZONE_BITS) >> 32)) %
			     (1u << GC_ZONE_BITS)];
}

/* Whether it has been read well over once, and so has repaid its fetching. */
static inline bool gc_zone_has_paid(const struct gc_zones *zones, u32 read)
{
	return read >= 3u << (zones->shift - 1);
}

/* Once nothing misses, this writes nothing, and the zone stays in every CPU's cache. */
static inline void gc_zone_note_read(const struct gc_zones *zones, u64 block, u32 blocks)
{
	struct gc_zone *zone = gc_zone_of(zones, block);
	u32 read = READ_ONCE(zone->read);
	u64 now = READ_ONCE(zones->now), seen = READ_ONCE(zone->seen);

	if (seen != now)
		WRITE_ONCE(zone->seen, now);
	if (!gc_zone_has_paid(zones, read))
		WRITE_ONCE(zone->read, (now > seen + GC_TURN_MISSES ? 0 : read) + blocks);
}

static inline bool gc_zone_read_since(const struct gc_zones *zones, u64 block, u64 time)
{
	return READ_ONCE(gc_zone_of(zones, block)->seen) >= time;
}

/* Under the lock, or while the cache is being loaded. */
static inline void gc_zone_want(const struct gc_zones *zones, u64 block)
{
	gc_zone_of(zones, block)->wanted = true;
}

/* Whether it was read in the last few minutes. */
static inline bool gc_zone_in_use(const struct gc_zones *zones, u64 block)
{
	lockdep_assert_held(zones->lock);
	return gc_zone_read_since(zones, block, zones->in_use.since);
}

/* For each miss; then one of the next two may follow. */
void gc_zone_note_miss(struct gc_zones *zones, u64 block, u32 blocks);
/* Returns whether seeks are so clustered here that the rest of a window will be wanted too. */
bool gc_zone_note_seek(struct gc_zones *zones, struct gc_zone *zone, bool by_loaders);
void gc_zone_note_stream(struct gc_zones *zones, struct gc_zone *zone, u32 blocks);

static inline bool gc_zone_streams(const struct gc_zone *zone)
{
	return zone->streamed >= GC_BOUNDARY_BLOCKS;
}

bool gc_zone_has_loaders(const struct gc_zone *zone);
/* Data in zones that have not been read since then gives way to a miss in @zone. */
u64 gc_zone_claim(const struct gc_zone *zone, bool by_loaders);
void gc_zone_displaced(struct gc_zones *zones, u64 block);

#endif
