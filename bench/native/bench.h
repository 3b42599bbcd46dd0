/* SPDX-License-Identifier: GPL-2.0 */
/* Benchmarks of the core alone, in CPU time, on devices that move no data. */
#ifndef BENCH_NATIVE_H
#define BENCH_NATIVE_H

#include "model.h"

#define MIB_BLOCKS 256u

/* Each takes the size of the SSD in bytes, and prints one "figure value unit" line per figure. */
void bench_load(u64 ssd_bytes);
void bench_threads(u64 ssd_bytes);
void bench_ageing(u64 ssd_bytes);
void bench_training(u64 ssd_bytes);
void bench_jobs(u64 ssd_bytes);

/* These format and load a write-back cache, and return its data blocks. No data is there to verify. */
u32 create_cache_with(struct model *model, u64 ssd_bytes, bool checksums);
u32 create_cache(struct model *model, u64 ssd_bytes);
void load_cache(struct model *model);
struct model_outcome request_blocks(struct model *model, enum gc_op op, u64 block, u64 blocks);
/* One 4 KiB read that must hit, as the module would see it through. From any thread. */
void hit_block(struct gc_cache *cache, u64 block);

double thread_seconds(void);
u64 random_below(u64 *state, u64 limit);
/* The numbers below @count, in random order. The caller frees them. */
u32 *shuffled(u64 *state, u32 count);
void print_figure(const char *group, const char *name, double value, const char *unit);
void *allocated(void *memory);
_Noreturn void fail(const char *what);

#endif
