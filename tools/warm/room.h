/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a set fits into a cache, and which of its gaps are worth reading too. Nothing prints. */
#ifndef GCACHE_WARM_ROOM_H
#define GCACHE_WARM_ROOM_H

#include "blockset.h"
#include "control/status.h"

struct room {
	uint64_t bytes, extents;
};

/* @pinned_elsewhere is what stays pinned outside the set, in bytes. */
struct room room_for(const struct gc_status *status, uint64_t pinned_elsewhere, bool pinning);
struct room room_taken(const struct blockset *set);
/* Fills @plan with the set and its bridged gaps. False if nothing fits. */
bool room_plan(const struct blockset *set, struct room room, struct blockset *plan);
/* As much of the start of the set as fits. */
struct blockset room_cut(const struct blockset *set, struct room room);

#endif
