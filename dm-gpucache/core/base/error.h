/* SPDX-License-Identifier: GPL-2.0 */
/* The reasons for which a cache is not formatted, opened or started. */
#ifndef GC_ERROR_H
#define GC_ERROR_H

#include "base/env.h"

enum gc_error {
	GC_OK,
	GC_NOT_A_CACHE,
	GC_NEWER_FORMAT,
	GC_SUPER_DAMAGED,
	GC_LOG_DAMAGED,
	GC_LOG_INCONSISTENT,
	GC_SSD_TOO_SMALL,
	GC_SSD_UNREADABLE,
	GC_SSD_UNWRITABLE,
	GC_ORIGIN_UNREADABLE,
	GC_ORIGIN_TOO_SMALL,
	GC_ORIGIN_CHANGED,
	GC_BAD_SECTOR_SIZE,
	GC_NO_MEMORY,
	GC_ERROR_COUNT,
};

/* The cause and the way out, as a constant string. */
const char *gc_error_text(enum gc_error err);
int gc_error_errno(enum gc_error err);

#endif
