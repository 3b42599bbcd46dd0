/* SPDX-License-Identifier: GPL-2.0 */
/* Whether this host has the RAM for a cache. */
#ifndef GCACHE_RAM_H
#define GCACHE_RAM_H

#include "format/ondisk.h"

/* The bytes that a cache could take now without starving the host. */
u64 ram_available(void);
int ram_check(const struct gc_layout *layout);
/* Keeps this process running while the disks that hold its pages or swap do not answer. */
void ram_lock(void);

#endif
