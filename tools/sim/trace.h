/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a fio I/O log or blkparse's text. Each file or device in it gets an area of its own. */
#ifndef GCACHE_SIM_TRACE_H
#define GCACHE_SIM_TRACE_H

#include "base/env.h"

struct trace_request {
	u64 sector;
	u32 sectors;
	u8 op; /* enum gc_op, but never GC_FLUSH */
	char action; /* blkparse's, or 0 */
};

struct trace {
	struct trace_request *requests;
	size_t count;
};

/* @path may be "-" for standard input. */
int trace_read(const char *path, struct trace *trace);

#endif
