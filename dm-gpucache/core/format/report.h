/* SPDX-License-Identifier: GPL-2.0 */
/* What opening a cache saw on the SSD, whether or not it succeeded. */
#ifndef GC_REPORT_H
#define GC_REPORT_H

#include "format/super.h"

struct gc_report {
	struct gc_super super;
	struct gc_super_copies copies;
	u64 log_pages; /* replayed */
	u64 damaged_pages; /* durable, and whole in only one mirror */
	u64 missing_checksums; /* of cached blocks, because their table is damaged */
	u64 refused_at; /* the sequence number of the page behind a GC_LOG_* error */
};

#endif
