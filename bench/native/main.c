// SPDX-License-Identifier: GPL-2.0
#include <malloc.h>
#include <time.h>

#include "bench.h"
#include "base/bits.h"
#include "format/layout.h"

static const struct {
	const char *name;
	void (*run)(u64 ssd_bytes);
} benchmarks[] = {
	{ "load", bench_load },		{ "threads", bench_threads }, { "ageing", bench_ageing },
	{ "training", bench_training }, { "jobs", bench_jobs },
};

void fail(const char *what)
{
	fprintf(stderr, "bench-native: %s\n", what);
	exit(EXIT_FAILURE);
}

void *allocated(void *memory)
{
	if (!memory)
		fail("not enough memory");
	return memory;
}

void load_cache(struct model *model)
{
	if (model_load(model, U64_MAX))
		fail("the cache does not load; is there enough memory?");
}

u32 create_cache_with(struct model *model, u64 ssd_bytes, bool checksums)
{
	struct gc_layout layout;

	if (gc_layout_plan(ssd_bytes / GC_BLOCK_SIZE, GC_DEFAULT_EXTENT_BLOCKS, &layout))
		fail("the SSD is too small");
	layout.checksums = checksums;
	model_init(model, &layout, GC_MODE_BACK);
	model->super.settings.value[GC_SET_VERIFY_READS] = 0;
	if (model_format(model))
		fail("not enough memory for the metadata");
	load_cache(model);
	return layout.area[GC_AREA_DATA].blocks;
}

u32 create_cache(struct model *model, u64 ssd_bytes)
{
	return create_cache_with(model, ssd_bytes, false);
}

struct model_outcome request_blocks(struct model *model, enum gc_op op, u64 block, u64 blocks)
{
	return model_request(model, op, block * GC_BLOCK_SECTORS, blocks * GC_BLOCK_SECTORS);
}

void hit_block(struct gc_cache *cache, u64 block)
{
	struct gc_user_request request;

	request.core.op = GC_READ;
	request.core.sector = block * GC_BLOCK_SECTORS;
	request.core.sectors = GC_BLOCK_SECTORS;
	request.core.needs_bounce = false;
	request.core.idle = false;
	if (gc_submit(cache, &request.core) != GC_REMAP || request.core.dev != GC_SSD)
		fail("a read of cached data missed");
	gc_remap_done(cache, &request.core, 0);
}

double thread_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

u64 random_below(u64 *state, u64 limit)
{
	return (unsigned __int128)gc_mix(++*state) * limit >> 64;
}

u32 *shuffled(u64 *state, u32 count)
{
	u32 *order = allocated(calloc(count, sizeof(*order)));

	for (u32 i = 0; i < count; i++) {
		u32 other = random_below(state, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

void print_figure(const char *group, const char *name, double value, const char *unit)
{
	printf("%s.%s %.2f %s\n", group, name, value, unit);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	u64 megabytes;

	/* Handing back the buffers of each fill would cost more than all the rest. */
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	if (argc == 3 && !kstrtoull(argv[2], 10, &megabytes) && megabytes < U32_MAX) {
		for (size_t i = 0; i < ARRAY_SIZE(benchmarks); i++) {
			if (strcmp(argv[1], benchmarks[i].name))
				continue;
			printf("# %s, SSD of %llu MiB\n", argv[1], megabytes);
			benchmarks[i].run(megabytes << 20);
			return EXIT_SUCCESS;
		}
	}
	fprintf(stderr, "Usage: bench-native load|threads|ageing|training|jobs SSD-MIB\n");
	return 2;
}
