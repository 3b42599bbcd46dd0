// SPDX-License-Identifier: GPL-2.0
/* The admission policy on the read patterns of training. */
#include "bench.h"

#define SAMPLE_BLOCKS 32u

struct data_set {
	const char *name;
	u32 percent; /* of the SSD */
	u32 read_blocks;
	u32 epochs;
	bool in_order;
	bool follows; /* in the cache that the one before has filled */
};

static const struct data_set data_sets[] = {
	{ "epoch-1.2x", 120, SAMPLE_BLOCKS, 4, false, false },
	{ "epoch-4x", 400, SAMPLE_BLOCKS, 4, false, false },
	{ "loop-2x", 200, MIB_BLOCKS, 3, true, false },
	{ "small-reads", 75, 1, 2, false, false },
	{ "epoch-2x", 200, SAMPLE_BLOCKS, 4, false, false },
	{ "switch", 75, SAMPLE_BLOCKS, 3, false, true },
	{ "small-reads-when-full", 75, 1, 2, false, true },
};

/* Reports on the last epoch. */
static void train(struct model *model, const struct data_set *set, u64 first, u32 reads)
{
	u64 seed = first, filled = 0, hits = 0;
	double bytes = (double)reads * set->read_blocks * GC_BLOCK_SIZE;

	for (u32 epoch = 0; epoch < set->epochs; epoch++) {
		u32 *order = shuffled(&seed, reads);

		filled = model_stat(model, GC_FILL_BYTES);
		hits = 0;
		for (u64 i = 0; i < reads; i++) {
			u64 at = first + (set->in_order ? i : order[i]) * set->read_blocks;

			hits += request_blocks(model, GC_READ, at, set->read_blocks).ssd_sectors;
		}
		free(order);
	}
	print_figure(set->name, "hits", 100.0 * hits * GC_SECTOR_SIZE / bytes, "%");
	print_figure(set->name, "fills",
		     100.0 * (model_stat(model, GC_FILL_BYTES) - filled) / bytes, "%");
}

void bench_training(u64 ssd_bytes)
{
	struct model model;

	for (size_t i = 0; i < ARRAY_SIZE(data_sets); i++) {
		const struct data_set *set = &data_sets[i];

		if (!set->follows) {
			if (i)
				model_destroy(&model);
			create_cache(&model, ssd_bytes);
		}
		train(&model, set, (u64)i << 40,
		      ssd_bytes / GC_BLOCK_SIZE * set->percent / 100 / set->read_blocks);
	}
	model_destroy(&model);
}
