// SPDX-License-Identifier: GPL-2.0
/*
 * Into how many fragments a 1 MiB request falls, in a fresh cache and in one that has been worn in.
 */
#include "bench.h"

#define TURNOVERS 10u
#define WRITTEN_AREA_CACHES 4u
/* A checkpoint is 3/8 of the cache, as in the benchmark with devices. */
#define CHECKPOINT_EIGHTHS 3u
#define IDLE_MS 120000u

static void checkpoint(struct model *model, const char *name, u64 first, u32 megabytes)
{
	static const char *const stat[] = { [GC_READ] = "hit", [GC_WRITE] = "write" };

	for (int op = GC_WRITE; op >= GC_READ; op--) {
		double began = thread_seconds();
		u64 fragments = 0, on_ssd = 0;
		char group[40];

		for (u64 i = 0; i < megabytes; i++) {
			struct model_outcome outcome =
				request_blocks(model, op, first + i * MIB_BLOCKS, MIB_BLOCKS);

			fragments += outcome.fragments;
			on_ssd += outcome.ssd_sectors;
		}
		snprintf(group, sizeof(group), "%s.%s", name, stat[op]);
		print_figure(group, "fragments", (double)fragments / megabytes, "per MiB");
		print_figure(group, "cpu", (thread_seconds() - began) * 1e6 / megabytes, "us/MiB");
		print_figure(group, "remapped", 100.0 * on_ssd / megabytes / GC_BOUNDARY_SECTORS,
			     "%");
	}
}

/*
 * Each power of two from 4 KiB to 1 MiB is as likely. They lie at multiples of 4 KiB or of their
 * size.
 */
static void age(struct model *model, u32 cache_blocks, bool aligned)
{
	u64 seed = 1;

	for (u64 written = 0; written < (u64)TURNOVERS * cache_blocks;) {
		u32 blocks = 1u << random_below(&seed, 9);
		u64 at = random_below(&seed, (u64)WRITTEN_AREA_CACHES * cache_blocks);

		request_blocks(model, GC_WRITE, aligned ? round_down(at, blocks) : at, blocks);
		written += blocks;
	}
	gc_runtime_run_for(IDLE_MS);
}

void bench_ageing(u64 ssd_bytes)
{
	static const char *const names[] = { "fresh", "aged-aligned", "aged-unaligned" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct model model;
		u32 blocks = create_cache(&model, ssd_bytes), megabytes = blocks / MIB_BLOCKS;

		if (i)
			age(&model, blocks, i == 1);
		checkpoint(&model, names[i], (WRITTEN_AREA_CACHES + 1ull) * megabytes * MIB_BLOCKS,
			   megabytes / 8 * CHECKPOINT_EIGHTHS);
		model_destroy(&model);
	}
}
