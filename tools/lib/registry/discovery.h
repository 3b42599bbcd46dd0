/* SPDX-License-Identifier: GPL-2.0 */
/* What this host has of a cache that is not loaded: its record, its SSD and its origin. */
#ifndef GCACHE_DISCOVERY_H
#define GCACHE_DISCOVERY_H

#include "cache/ssd.h"
#include "registry/records.h"

#define DISCOVERY_MAX_TWINS 16

struct discovery {
	bool listed;
	/* Made up from the superblock if the cache is not listed. */
	struct origin_record record;
	bool has_ssd;
	struct device ssd; /* closed */
	struct gc_super super;
	bool ssd_is_old; /* an old copy, and no better one is here */
	dev_t other_ssd; /* one that has as good a claim as @ssd, or 0 */
	dev_t origin; /* 0 unless exactly one device here fits */
	dev_t twins[DISCOVERY_MAX_TWINS]; /* those that fit, if there are several */
	size_t twin_count;
};

/* False if there is neither a record nor an SSD of that name. */
bool discovery_run(const char *name, struct discovery *discovery);
/* Whether the origin alone may lack data. */
bool discovery_may_be_dirty(const struct discovery *discovery);
/* Whether the origin has gone on without the SSD. */
bool discovery_is_bare(const struct discovery *discovery);
/* For a message: the origin's identity or, if it has none, the path and size that it must have. */
struct device_path discovery_origin_text(const struct discovery *discovery);
/* Fails if there is a choice of origins or of SSDs, which only the user can make. */
int discovery_refuse_twins(const struct discovery *discovery);
/* False if the origin is known only by a path, which may be another disk's in this boot. */
bool discovery_origin_is_certain(const struct discovery *discovery);
/* Makes the volume of the origin alone. The record must keep the SSD out already. */
int discovery_create_bare(const struct discovery *discovery);

/*
 * records_match(), but a local disk that is known only by its path must also have the right size.
 */
bool discovery_is_origin(const struct origin_record *record, dev_t device);
/* 0 if it is not here, or if several devices fit and no volume runs on one of them. */
dev_t discovery_find_origin(const struct origin_record *record);
/* Quiet. False unless @device holds a cache. */
bool discovery_read_super(dev_t device, struct gc_super *super);
bool discovery_is_old_copy(dev_t device, const struct gc_super *super);
/* The devices that hold this cache. It reads them all. */
struct device_list discovery_list_copies(const u8 *uuid);
/* Where the host has no note of the cache to go by, fails if another device has a newer copy. */
int discovery_check_newest(const struct device *ssd, const struct gc_super *super);
/* After a cache was erased: whether it lives on elsewhere, as when an SSD was cloned. Says so. */
bool discovery_finds_copy(const u8 *uuid);

#endif
