/* SPDX-License-Identifier: GPL-2.0 */
/* Visits to all extents, for threads that may block. */
#ifndef GC_SCAN_H
#define GC_SCAN_H

#include "index/index.h"

struct gc_meta;

/* Has the cache's lock, and room to change the extent. Returns false to end the scan there. */
typedef bool gc_visit_fn(struct gc_meta *meta, struct gc_extent *extent, void *arg);

/* Visits the slots from *@cursor on, and leaves it at the next. Returns 0 or -errno. */
int gc_scan(struct gc_meta *meta, u32 *cursor, bool changes, gc_visit_fn *visit, void *arg);

int gc_drop_clean(struct gc_meta *meta, bool pinned_too);
/* Drops the clean data that a volume of this many whole blocks has no place for. */
int gc_drop_clean_beyond(struct gc_meta *meta, u64 blocks);
/* Takes @flag off all extents but those that have @unless. */
int gc_clear_flag(struct gc_meta *meta, u8 flag, u8 unless);

#endif
