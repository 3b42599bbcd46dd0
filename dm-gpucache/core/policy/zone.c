// SPDX-License-Identifier: GPL-2.0
#include "policy/zone.h"

#define ZONES_PER_CACHE 32u
#define IN_USE_SECONDS 240u
/* A zone that is read as often as this one stays unread through n seeks once in 2^n times. */
#define FIRST_ROUND_SEEKS 8u
#define ROUND_SEEKS 32u
/* A data set outlasts a week of nightly backups. */
#define ROUND_PASSES 8u
#define SEEK_BLOCKS GC_BOUNDARY_BLOCKS
#define MAX_STREAMED (4 * SEEK_BLOCKS)

#define CLUSTERING_WEIGHT 16u
#define CLUSTERING_ONE (CLUSTERING_WEIGHT * CLUSTERING_WEIGHT * CLUSTERING_WEIGHT)
/* Of seeks that fall at random into n zones, 63% come back to theirs within n. */
#define CLUSTERED (CLUSTERING_ONE * 6 / 10)

u64 gc_zones_bytes(void)
{
	return sizeof(struct gc_zone) << GC_ZONE_BITS;
}

bool gc_zones_init(struct gc_zones *zones, const struct gc_layout *layout)
{
	u32 blocks = layout->area[GC_AREA_DATA].blocks;

	zones->shift = ilog2(max_t(u32, blocks / ZONES_PER_CACHE / 2 * 3, GC_WINDOW_BLOCKS));
	zones->per_cache = blocks >> zones->shift;
	zones->now = 1;
	zones->in_use = (struct gc_tally){ 1, 1 };
	zones->table = gc_env_alloc(gc_zones_bytes());
	return zones->table;
}

static void end_round(const struct gc_zones *zones, struct gc_tally *tally)
{
	tally->since = tally->began;
	tally->began = zones->now;
}

void gc_zones_tick(struct gc_zones *zones)
{
	lockdep_assert_held(zones->lock);
	if (++zones->seconds % IN_USE_SECONDS)
		return;
	WRITE_ONCE(zones->now, zones->now + 1);
	end_round(zones, &zones->in_use);
}

static void forget_job(struct gc_zone *zone)
{
	zone->by_seeks = (struct gc_tally){ 0, 0 };
	zone->seeks = 0;
	zone->loader_seeks = 0;
}

void gc_zone_note_miss(struct gc_zones *zones, u64 block, u32 blocks)
{
	struct gc_zone *zone = gc_zone_of(zones, block);

	lockdep_assert_held(zones->lock);
	if (READ_ONCE(zone->seen) < zones->in_use.since)
		forget_job(zone);
	WRITE_ONCE(zones->now, zones->now + 1);
	gc_zone_note_read(zones, block, blocks);
	if (!zone->by_passes.began)
		zone->by_passes.began = zones->now;
	zone->passed += blocks;
	if (zone->passed >> zones->shift >= ROUND_PASSES) {
		zone->passed = 0;
		end_round(zones, &zone->by_passes);
	}
}

/* Rounds grow, so that chance does not have the zones of one long job displace each other. */
static void count_loader_seek(const struct gc_zones *zones, struct gc_zone *zone)
{
	if (!zone->loader_seeks++)
		zone->by_seeks.began = zones->now;
	if (zone->loader_seeks >= FIRST_ROUND_SEEKS && is_power_of_2(zone->loader_seeks))
		end_round(zones, &zone->by_seeks);
	if (zone->loader_seeks == 2 * ROUND_SEEKS)
		zone->loader_seeks = ROUND_SEEKS;
}

/*
 * The seeks between two in one zone are about as many as the zones that are being read. Reading
 * around pays at once if those fit the cache. The more they are, the longer it takes to pay, so the
 * more seeks each window must have cost already.
 */
static bool comes_back_soon(const struct gc_zones *zones, const struct gc_zone *zone)
{
	u64 windows = (1u << zones->shift) / GC_WINDOW_BLOCKS;
	u64 gap = zones->seeks - zone->last_seek;

	return zone->seeks && 2 * gap * windows <= 3 * zones->per_cache * (windows + zone->seeks);
}

bool gc_zone_note_seek(struct gc_zones *zones, struct gc_zone *zone, bool by_loaders)
{
	bool soon;

	lockdep_assert_held(zones->lock);
	zone->streamed -= min_t(u32, zone->streamed, SEEK_BLOCKS);
	if (gc_zone_streams(zone))
		return false;
	zones->seeks++;
	soon = comes_back_soon(zones, zone);
	zone->last_seek = zones->seeks;
	zone->seeks += zone->seeks < U32_MAX;
	zones->clustering += soon * CLUSTERING_ONE / CLUSTERING_WEIGHT -
			     DIV_ROUND_UP(zones->clustering, CLUSTERING_WEIGHT);
	if (by_loaders)
		count_loader_seek(zones, zone);
	return soon && zones->clustering >= CLUSTERED;
}

void gc_zone_note_stream(struct gc_zones *zones, struct gc_zone *zone, u32 blocks)
{
	lockdep_assert_held(zones->lock);
	zone->streamed = min_t(u32, zone->streamed + blocks, MAX_STREAMED);
	if (gc_zone_streams(zone))
		forget_job(zone);
}

bool gc_zone_has_loaders(const struct gc_zone *zone)
{
	return zone->loader_seeks >= FIRST_ROUND_SEEKS / 2;
}

u64 gc_zone_claim(const struct gc_zone *zone, bool by_loaders)
{
	return max_t(u64, zone->by_passes.since,
		     by_loaders && !zone->barred ? zone->by_seeks.since : 0);
}

/* Sets that take turns are read once each time. Neither would gain by displacing the other. */
void gc_zone_displaced(struct gc_zones *zones, u64 block)
{
	struct gc_zone *zone = gc_zone_of(zones, block);
	u32 read = READ_ONCE(zone->read);

	lockdep_assert_held(zones->lock);
	if (read)
		zone->barred = !gc_zone_has_paid(zones, read);
	WRITE_ONCE(zone->read, 0);
	zone->wanted = false;
	forget_job(zone);
}
