/* SPDX-License-Identifier: GPL-2.0 */
/* Bringing a loaded cache's dirty data home, with progress. */
#ifndef GCACHE_DRAIN_H
#define GCACHE_DRAIN_H

#include "volume.h"

/* Returns 0 only if nothing was dirty when it ended. An interrupt stops the drain. */
int drain_volume(struct volume *volume);
/* Waits for a change of mode that drains. An interrupt ends only the wait. */
int drain_wait_for_mode(struct volume *volume);

#endif
