/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot of a cache's state and counters, and its text form. docs/target.md explains each. */
#ifndef GC_STATUS_H
#define GC_STATUS_H

#include "format.h"

enum gc_state {
	GC_STATE_OK,
	GC_STATE_SSD_FAILED,
	GC_STATE_RETIRED,
};

enum gc_figure {
	/* Levels */
	GC_CACHE_BYTES,
	GC_USED_BYTES,
	GC_DIRTY_BYTES,
	GC_DIRTY_BLOCKS,
	GC_LOST_BYTES,
	GC_PINNED_BYTES,
	GC_PIN_LIMIT_BYTES,
	GC_FILLING_BYTES,
	GC_EXTENTS,
	GC_USED_EXTENTS,
	GC_BLOCK_BYTES,
	GC_METADATA_BYTES,
	GC_RAM_BYTES,
	GC_EPOCH,
	GC_DRAINING,
	GC_ORIGIN_FAILING,
	GC_LOG_SEQUENCE,
	GC_SSD_WAIT_MS,
	GC_DISK_WAIT_MS,
	GC_SSD_MIRRORED,
	GC_STRIPE_BYTES,
	GC_STRIPE_OFFSET_BYTES,
	GC_PADDING,
	GC_WRITEBACK_PAUSED,
	/* Counters */
	GC_FIRST_COUNTER,
	GC_READS = GC_FIRST_COUNTER,
	GC_READ_BYTES,
	GC_READ_HITS,
	GC_READ_HIT_BYTES,
	GC_WRITES,
	GC_WRITE_BYTES,
	GC_WRITE_HITS,
	GC_WRITE_HIT_BYTES,
	GC_UNCACHED_READS,
	GC_UNCACHED_WRITES,
	GC_FLUSHES,
	GC_DISCARDS,
	GC_FILLS,
	GC_FILL_BYTES,
	GC_READ_AROUND_BYTES,
	GC_REPLACEMENTS,
	GC_CLEANINGS,
	GC_CLEANED_BYTES,
	GC_COMMITS,
	GC_SSD_READS,
	GC_SSD_READ_BYTES,
	GC_SSD_WRITES,
	GC_SSD_WRITE_BYTES,
	GC_SSD_FLUSHES,
	GC_SSD_READ_ERRORS,
	GC_SSD_WRITE_ERRORS,
	GC_DISK_READS,
	GC_DISK_READ_BYTES,
	GC_DISK_WRITES,
	GC_DISK_WRITE_BYTES,
	GC_DISK_FLUSHES,
	GC_DISK_READ_ERRORS,
	GC_DISK_WRITE_ERRORS,
	GC_TIMED_HITS,
	GC_TIMED_HIT_NS,
	GC_TIMED_MISSES,
	GC_TIMED_MISS_NS,
	GC_PADDED_BYTES,
	GC_FAILED_HITS,
	GC_FIGURE_COUNT,
};

struct gc_status {
	enum gc_state state;
	enum gc_mode mode; /* stays GC_MODE_BACK for as long as anything may be dirty */
	u8 uuid[GC_UUID_SIZE];
	u32 flags; /* enum gc_super_flag */
	struct gc_settings settings;
	u64 figure[GC_FIGURE_COUNT];
};

extern const char *const gc_figure_name[GC_FIGURE_COUNT];

const char *gc_state_name(enum gc_state state);
/* The key=value status line, cut to @size. */
void gc_status_format(const struct gc_status *status, char *line, size_t size);

#endif
