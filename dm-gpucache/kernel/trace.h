/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints. Each names the cached volume by its device number. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM gpucache

#if !defined(GC_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define GC_TRACE_H

#include <linux/tracepoint.h>

struct gc_disks;
dev_t gc_volume_number(struct gc_disks *disks);

/* clang-format off */
DECLARE_EVENT_CLASS(gpucache_range,
	TP_PROTO(struct gc_disks *disks, u64 sector, u32 sectors),
	TP_ARGS(disks, sector, sectors),
	TP_STRUCT__entry(
		__field(u64, sector)
		__field(u32, sectors)
		__field(dev_t, dev)
	),
	TP_fast_assign(
		__entry->sector = sector;
		__entry->sectors = sectors;
		__entry->dev = gc_volume_number(disks);
	),
	TP_printk("dev=%u:%u sector=%llu sectors=%u", MAJOR(__entry->dev), MINOR(__entry->dev),
		  __entry->sector, __entry->sectors)
);

#define GC_RANGE_EVENT(name)							\
	DEFINE_EVENT(gpucache_range, name,					\
		TP_PROTO(struct gc_disks *disks, u64 sector, u32 sectors),	\
		TP_ARGS(disks, sector, sectors))

GC_RANGE_EVENT(gpucache_hit);
GC_RANGE_EVENT(gpucache_miss);
GC_RANGE_EVENT(gpucache_fill);
GC_RANGE_EVENT(gpucache_evict);
GC_RANGE_EVENT(gpucache_writeback);

TRACE_EVENT(gpucache_commit,
	TP_PROTO(struct gc_disks *disks, u64 sequence, u32 pages),
	TP_ARGS(disks, sequence, pages),
	TP_STRUCT__entry(
		__field(u64, sequence)
		__field(u32, pages)
		__field(dev_t, dev)
	),
	TP_fast_assign(
		__entry->sequence = sequence;
		__entry->pages = pages;
		__entry->dev = gc_volume_number(disks);
	),
	TP_printk("dev=%u:%u sequence=%llu pages=%u", MAJOR(__entry->dev), MINOR(__entry->dev),
		  __entry->sequence, __entry->pages)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

#include "base/env.h"
