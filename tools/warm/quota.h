/* SPDX-License-Identifier: GPL-2.0 */
/* How much of a cache a user may pin, and how much data in use their warms may displace. */
#ifndef GCACHE_WARM_QUOTA_H
#define GCACHE_WARM_QUOTA_H

#include "cache/volume.h"

#define QUOTA_DEFAULT_USER ((uid_t)-1)
#define QUOTA_UNSET UINT64_MAX

/* Rootless containers give one person 65,536 user IDs, which share one quota. Never root for others. */
uid_t quota_account(uid_t user);
/* Root has no limit. */
uint64_t quota_bytes(uid_t user, const struct volume *volume);
int quota_set(uid_t user, uint64_t percent);
/* Until this process exits, no other one warms for this user. Take it before the lock of pins. */
int quota_take_place(uid_t user);

/* The cache counts what it evicts from data in use, but not for whom: others' writes count too. */
struct displacement {
	struct volume *volume;
	uid_t user;
	uint64_t counter; /* the cache's, when last seen */
	uint64_t bytes; /* by this warm */
	uint64_t earlier, since; /* by the user's other warms, and when that hour began */
	bool at_limit;
};

void displacement_begin(struct displacement *displacement, struct volume *volume, uid_t user);
/* Counts from now on, and not what was displaced since the last update. */
int displacement_resume(struct displacement *displacement);
int displacement_update(struct displacement *displacement);
/* Cuts the next batch down to what the quota leaves. */
int displacement_allow(struct displacement *displacement, uint64_t *blocks);

#endif
