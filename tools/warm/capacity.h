/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a set fits into a cache, and which of its gaps are worth reading too. Nothing prints. */
#ifndef GCACHE_WARM_CAPACITY_H
#define GCACHE_WARM_CAPACITY_H

#include "files/blockset.h"
#include "control/status.h"

struct capacity {
	uint64_t bytes, extents;
};

/* @pinned_elsewhere is what stays pinned outside the set, in bytes. */
struct capacity capacity_available(const struct gc_status *status, uint64_t pinned_elsewhere,
				   bool pinning);
struct capacity capacity_needed(const struct blockset *set);
/* Fills @plan with the set and its bridged gaps. False if nothing fits. */
bool capacity_plan(const struct blockset *set, struct capacity capacity, struct blockset *plan);
/* As much of the start of the set as fits. */
struct blockset capacity_trim(const struct blockset *set, struct capacity capacity);

#endif
