// SPDX-License-Identifier: GPL-2.0
/* Hits from several threads at once. Whatever they share shows as more CPU time for each hit. */
#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "bench.h"

#define HITS_PER_THREAD 10000000u
#define MAX_THREADS 64

struct reader {
	pthread_t thread;
	struct gc_cache *cache;
	unsigned int number;
	u64 blocks;
	double seconds;
};

static void *read_hits(void *arg)
{
	struct reader *reader = arg;
	double began = thread_seconds();
	u64 seed = (u64)reader->number << 40;

	gc_processor = reader->number;
	for (u32 i = 0; i < HITS_PER_THREAD; i++)
		hit_block(reader->cache, MIB_BLOCKS + random_below(&seed, reader->blocks));
	reader->seconds = thread_seconds() - began;
	return NULL;
}

static double wall_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static void run_readers(struct gc_cache *cache, u64 blocks, int count)
{
	struct reader readers[MAX_THREADS];
	double began = wall_seconds(), cpu = 0;
	char group[40];

	for (int i = 0; i < count; i++) {
		readers[i] = (struct reader){ .cache = cache, .number = i, .blocks = blocks };
		if (pthread_create(&readers[i].thread, NULL, read_hits, &readers[i]))
			fail("cannot start a thread");
	}
	for (int i = 0; i < count; i++) {
		pthread_join(readers[i].thread, NULL);
		cpu += readers[i].seconds;
	}
	snprintf(group, sizeof(group), "threads-%d", count);
	print_figure(group, "hit", cpu * 1e9 / count / HITS_PER_THREAD, "ns");
	/* Unless this is near the count, the machine was too busy for the threads to meet. */
	print_figure(group, "at-once", cpu / (wall_seconds() - began), "threads");
}

void bench_threads(u64 ssd_bytes)
{
	struct model model;
	u64 blocks = create_cache(&model, ssd_bytes) / 2;
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		fail("cannot count the processors");
	request_blocks(&model, GC_WRITE, MIB_BLOCKS, blocks);
	for (int count = 1; count <= CPU_COUNT(&cpus) && count <= MAX_THREADS; count *= 2)
		run_readers(model.cache, blocks, count);
	model_destroy(&model);
}
