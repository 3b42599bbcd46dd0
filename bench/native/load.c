// SPDX-License-Identifier: GPL-2.0
/* Loading a full cache: CPU time and memory, and the cost of a lookup afterwards. */
#include <unistd.h>

#include "bench.h"
#include "control/cache.h"
#include "format/checksum.h"
#include "meta/map.h"

#define LOOKUPS 2000000u
#define GIB (1024.0 * 1024 * 1024)
#define MIB (1024.0 * 1024)

struct shape {
	const char *name;
	u32 extent_blocks;
	bool scattered; /* slot, origin and SSD order have nothing in common */
};

/* The scattered one uses every slot, so it is the most that a load can have to do. */
static const struct shape shapes[] = {
	{ "fresh", GC_REGION_BLOCKS, false },
	{ "scattered", GC_DEFAULT_EXTENT_BLOCKS, true },
};

/* Scattered extents lie one to a region, at random within it. */
static u64 origin_of(const struct shape *shape, u64 number)
{
	u32 places = GC_REGION_BLOCKS / shape->extent_blocks;
	u64 region = shape->scattered ? number * 8 + gc_mix(number) % 8 : number;

	return (region + 1) * GC_REGION_BLOCKS + gc_mix(~number) % places * shape->extent_blocks;
}

/* Maps extents as a fill would, without the hours that it would take to age a cache this large. */
static void fill(struct model *model, const struct shape *shape, u32 count)
{
	struct gc_cache *cache = model->cache;
	u64 seed = 1;
	u32 *origins = shuffled(&seed, count), *places = shuffled(&seed, count);

	for (u32 i = 0; i < count; i++) {
		struct gc_run run = { (shape->scattered ? places[i] : i) * shape->extent_blocks,
				      shape->extent_blocks };

		for (u32 block = run.start; block < run.start + run.blocks; block++)
			cache->ssd.checksums[block] = gc_checksum_from_crc(gc_mix(block));
		spin_lock_irq(&cache->lock);
		if (gc_block_for_space(&cache->meta, run.blocks) ||
		    !gc_space_occupy(&cache->space, run))
			fail("cannot fill the cache");
		gc_map_insert(&cache->meta, origin_of(shape, shape->scattered ? origins[i] : i),
			      run, 0, 1);
		spin_unlock_irq(&cache->lock);
	}
	free(origins);
	free(places);
}

static double resident_bytes(void)
{
	FILE *statm = fopen("/proc/self/statm", "re");
	u64 pages;

	if (!statm || fscanf(statm, "%*u %llu", &pages) != 1)
		fail("cannot read /proc/self/statm");
	fclose(statm);
	return (double)pages * sysconf(_SC_PAGESIZE);
}

static double lookup_ns(struct gc_cache *cache, const struct shape *shape, u32 count)
{
	double began = thread_seconds();
	u64 seed = 2;

	for (u32 i = 0; i < LOOKUPS; i++)
		hit_block(cache, origin_of(shape, random_below(&seed, count)));
	return (thread_seconds() - began) * 1e9 / LOOKUPS;
}

static void measure(const struct shape *shape, u64 ssd_bytes)
{
	struct model model;
	u32 blocks = create_cache_with(&model, ssd_bytes, true);
	u32 count = (blocks - gc_headroom(blocks)) / shape->extent_blocks;
	double began, resident;

	count = min_t(u32, count,
		      model.cache->index.base -
			      GC_GROW_BELOW * model.cache->meta.reserve.limits.headroom_slots);
	model.keeps_log = true;
	fill(&model, shape, count);
	model_unload(&model);

	resident = resident_bytes();
	began = thread_seconds();
	load_cache(&model);
	print_figure(shape->name, "load", thread_seconds() - began, "s");
	print_figure(shape->name, "extents", model_stat(&model, GC_USED_EXTENTS) / 1e6, "million");
	print_figure(shape->name, "resident",
		     (resident_bytes() - resident) / MIB / (ssd_bytes / GIB), "MiB/GiB");
	print_figure(shape->name, "allocated",
		     model_stat(&model, GC_RAM_BYTES) / MIB / (ssd_bytes / GIB), "MiB/GiB");
	print_figure(shape->name, "metadata",
		     100.0 * model_stat(&model, GC_METADATA_BYTES) / ssd_bytes, "%");
	print_figure(shape->name, "lookup", lookup_ns(model.cache, shape, count), "ns");
	model_destroy(&model);
}

void bench_load(u64 ssd_bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		measure(&shapes[i], ssd_bytes);
}
