/* SPDX-License-Identifier: GPL-2.0 */
/* Sets of blocks as the target's range messages. An interrupt makes each of these fail. */
#ifndef GCACHE_WARM_RANGES_H
#define GCACHE_WARM_RANGES_H

#include "files/blockset.h"
#include "cache/volume.h"
#include "util/progress.h"

/* In bytes. */
struct residency {
	uint64_t total, cached, dirty, pinned;
};

int ranges_residency(const struct volume *volume, const struct blockset *set,
		     struct residency *residency);

/* Asked before each batch how many blocks that may have. None ends the warm, and is no failure. */
struct pace {
	int (*allow)(void *context, uint64_t *blocks);
	void *context;
};

/* Reads the set in disk order and waits for it. @progress gets what was missing. Both may be NULL. */
int ranges_warm(const struct volume *volume, const struct blockset *set, struct progress *progress,
		const struct pace *pace);
int ranges_pin(const struct volume *volume, const struct blockset *set);
int ranges_unpin(const struct volume *volume, const struct blockset *set);
/* Makes pins and warmed data durable. */
int ranges_commit(const struct volume *volume);

#endif
