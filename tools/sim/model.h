/* SPDX-License-Identifier: GPL-2.0 */
/* The real core on two devices that answer at once and move no data. One model at a time. */
#ifndef GCACHE_SIM_MODEL_H
#define GCACHE_SIM_MODEL_H

#include "gpucache.h"
#include "runtime.h"

#define MODEL_ORIGIN_SECTORS (1ull << 61)

struct model {
	struct gc_backend backend;
	struct gc_super super;
	struct gc_cache *cache;
	u8 *metadata; /* the SSD up to the end of its first log */
	bool keeps_log; /* so that the cache can be loaded again */
	bool started;
	u32 pending;
	struct gc_event all_done;
	u64 errors;
};

/* What became of one request. */
struct model_outcome {
	u64 ssd_sectors; /* sent straight to the SSD: for a read, what was cached when it came */
	u64 fragments;
};

/* Prepares the superblock, with default settings. The caller may then change them. */
void model_init(struct model *model, const struct gc_layout *layout, enum gc_mode mode);
enum gc_error model_format(struct model *model);
enum gc_error model_load(struct model *model, u64 memory_limit);
void model_unload(struct model *model);
void model_destroy(struct model *model);

/* Returns once the request and all that it set off have ended, a millisecond later. */
struct model_outcome model_request(struct model *model, enum gc_op op, u64 sector, u64 sectors);
u64 model_stat(struct model *model, enum gc_stat stat);

#endif
