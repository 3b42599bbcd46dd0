/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a cache's dirty data back, with progress. */
#ifndef GCACHE_DRAIN_H
#define GCACHE_DRAIN_H

#include "cache/volume.h"

enum drain_outcome {
	DRAIN_GOING_ON,
	DRAIN_DONE,
	DRAIN_INTERRUPTED,
	DRAIN_SSD_FAILED,
	DRAIN_ORIGIN_FAILED,
	DRAIN_DATA_LOST, /* all else is drained */
	DRAIN_VANISHED,
};

/*
 * Shows a drain that has been started until it ends or, with @for_mode, until the mode has changed.
 * @advance lets a moment pass and brings @status up to date.
 */
enum drain_outcome drain_follow(const struct gc_status *status, int (*advance)(void *context),
				void *context, bool for_mode);

/* Whether a drain has ended with more dirty data than the writes since @before can have made. */
bool drain_was_stopped(const struct gc_status *before, const struct gc_status *after);
/* Returns 0 only if nothing was dirty when it ended. An interrupt stops the drain. */
int drain_volume(struct volume *volume);
/* Waits for a change of mode that drains. An interrupt ends only the wait. */
int drain_wait_for_mode(struct volume *volume);

#endif
