/* SPDX-License-Identifier: GPL-2.0 */
/* Processes that have a block device open for writing. Nothing here prints. */
#ifndef GCACHE_WRITERS_H
#define GCACHE_WRITERS_H

#include "blockdev/sysfs.h"

struct writer {
	dev_t device;
	char text[64]; /* "process 1234 (qemu)" */
};

/* Finds one that has any of @devices open. */
bool writers_find(const struct device_list *devices, struct writer *writer);

#endif
