/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the origin that belongs to a cache, and never by a guess. */
#ifndef GCACHE_ORIGIN_LOOKUP_H
#define GCACHE_ORIGIN_LOOKUP_H

#include "cache/ssd.h"

struct origin_lookup {
	const char *path; /* --origin, or NULL */
	bool accept_other_identity;
	bool log_is_damaged; /* and the user knows */
	bool absent; /* out: the failure is only that the origin is not here */
	bool identity_differs; /* out: which was accepted */
};

/* @ssd is open. On success @origin is found, and not open. */
int origin_lookup_find(struct origin_lookup *lookup, const struct device *ssd,
		       const struct gc_super *super, struct device *origin);
/* For a new cache. Fails if writing to one could change the other, and warns of a twin origin. */
int origin_lookup_check_apart(const struct device *ssd, const struct device *origin);

#endif
