/* SPDX-License-Identifier: GPL-2.0 */
/* What a cache's status does not tell: the devices around it, the next boot, its pinned paths. */
#ifndef GCACHE_STAT_INSPECT_H
#define GCACHE_STAT_INSPECT_H

#include "blockdev/kernels.h"
#include "blockdev/redundancy.h"
#include "cache/stall.h"
#include "registry/stamps.h"

/* How many there are of something, and the name of the first. */
struct tally {
	unsigned int count;
	char first[300];
};

enum topic {
	TOPIC_ARRAYS,
	TOPIC_HOLDERS,
	TOPIC_KERNELS,
	TOPIC_PINS,
	TOPICS
};

/* It has no pointers, since another process fills it in. */
struct inspection {
	bool known[TOPICS];
	u64 origin_bytes;
	struct redundancy redundancy[SIDES];
	struct tally holders[SIDES], snapshots[SIDES];
	struct bare_kernels kernels;
	struct tally pins[PIN_STATES];
};

/* Takes a few seconds at most, whatever hangs. */
void inspect(const struct volume *volume, struct inspection *inspection);
bool inspect_is_allowed(enum topic topic);
void tally_add(struct tally *tally, const char *name);

/* Counts what reaches the sectors of one of the cache's devices, other than through the cache. */
void holders_count(const struct volume *volume, dev_t device, struct tally *tally);

#endif
