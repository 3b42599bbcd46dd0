/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the core on open devices or image files, one transfer at a time. */
#ifndef GCACHE_BACKEND_H
#define GCACHE_BACKEND_H

#include "blockdev/device.h"
#include "runtime.h"

struct backend {
	struct gc_backend core;
	const struct device *devices[GC_DEV_COUNT];
};

/* Returns what the core's calls take. The devices must outlive it; @origin may be NULL. */
struct gc_disks *backend_init(struct backend *backend, const struct device *ssd,
			      const struct device *origin);
/* Not while a cache is started. */
void backend_set_origin(struct backend *backend, const struct device *origin);

#endif
