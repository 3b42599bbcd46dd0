/* SPDX-License-Identifier: GPL-2.0 */
/* The arguments of the dm table line. */
#ifndef GC_TABLE_H
#define GC_TABLE_H

#include "format/ondisk.h"

struct gc_table {
	const char *ssd, *origin; /* they point into the arguments */
	bool has_uuid;
	u8 uuid[GC_UUID_SIZE];
	bool accept_changed_origin;
};

/* Returns NULL, or a constant string that says what is wrong. */
const char *gc_table_parse(unsigned int argc, char **argv, struct gc_table *table);

#endif
