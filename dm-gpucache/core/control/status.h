/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot of a cache's state and counters, and its text form. See docs/reference/target.md. */
#ifndef GC_STATUS_H
#define GC_STATUS_H

#include "base/stats.h"
#include "device/ssd.h"
#include "format/ondisk.h"

struct gc_status {
	enum gc_state state;
	enum gc_mode mode; /* stays GC_MODE_BACK for as long as anything may be dirty */
	u8 uuid[GC_UUID_SIZE];
	u32 flags; /* enum gc_super_flag */
	struct gc_settings settings;
	u64 stat[GC_STAT_COUNT];
};

extern const char *const gc_stat_name[GC_STAT_COUNT];

const char *gc_state_name(enum gc_state state);
/* The key=value status line, cut to @size. */
void gc_status_format(const struct gc_status *status, char *line, size_t size);

#endif
