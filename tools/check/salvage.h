/* SPDX-License-Identifier: GPL-2.0 */
/* What is left of a log that recovery refuses. Nothing here writes or prints. */
#ifndef GCACHE_SALVAGE_H
#define GCACHE_SALVAGE_H

#include "gpucache.h"

/* Beside enum gc_extent_flag. */
enum {
	/* A record that is missing may have replaced it, or given its blocks to other data. */
	MAPPING_UNSURE = 1 << 8,
	MAPPING_COPIED = 1 << 9, /* unsure, and on the origin now */
};

struct mappings {
	struct gc_mapping *list;
	size_t count;
};

struct salvage {
	u64 missing_pages; /* of those that recovery needs */
	u64 fingerprint[GC_FINGERPRINT_SECTORS][2]; /* the last fingerprint that is left */
	u32 *checksums; /* for free(): those that were logged after the last gap, or NULL */
};

/* @dirty gets mappings in no order, of which no two overlap on either device. */
enum gc_error salvage_log(struct gc_disks *disks, const struct gc_super *super,
			  struct salvage *salvage, struct mappings *dirty);

#endif
