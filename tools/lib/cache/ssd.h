/* SPDX-License-Identifier: GPL-2.0 */
/* The cache on an open SSD, while it is not loaded. */
#ifndef GCACHE_SSD_H
#define GCACHE_SSD_H

#include "blockdev/identity.h"
#include "blockdev/signature.h"
#include "cache/backend.h"
#include "format/ondisk.h"

#define SSD_MAX_VERSION_LENGTH 64

/* The superblock's origin_identity holds these two, with a space between. */
struct origin_label {
	struct identity identity;
	char dataset_version[SSD_MAX_VERSION_LENGTH + 1];
};

struct origin_label ssd_origin_label(const struct gc_super *super);
/* Describes the open @origin in @super. */
void ssd_set_origin(struct gc_super *super, const struct device *origin,
		    const char *dataset_version);
/* Exits with a usage error unless @text can be a data set's version. */
void ssd_expect_dataset_version(const char *text);

/*
 * Quiet. Unlike gc_super_read(), this is not misled by a cache that belongs to a partition or an
 * array on this device, or by what is left of one under a new filesystem.
 */
enum gc_error ssd_read_super(const struct device *ssd, struct gc_super *super);
/* Whether it is a partition that shows through from an array on one of the array's disks. */
bool ssd_lies_on_raid_member(const struct device *ssd);
/* Tells the user so. Returns -1. */
int ssd_refuse_raid_member(const struct device *ssd);
/* Tells the user why ssd_read_super() or the core refused @ssd. Returns -1. */
int ssd_explain(const struct device *ssd, const struct gc_super *super, enum gc_error err);

/* Wipes and trims the SSD, and writes @super as an empty cache with a new uuid. */
int ssd_format(const struct device *ssd, struct gc_super *super);
/* Its two steps: the first only gives @super its UUID. */
int ssd_make_new(struct gc_super *super);
int ssd_write_new(const struct device *ssd, struct gc_super *super);
/* Makes the cache that @super was read from an empty one with a new uuid, in one atomic step. */
int ssd_renew(const struct device *ssd, struct gc_super *super);
int ssd_erase(const struct device *ssd);
/* Rewrites the superblocks of a cache that stays as it is, with another origin's description. */
int ssd_change_origin(const struct device *ssd, struct gc_super *super,
		      const struct device *origin);

/* Opens the cache in userspace and compares @origin with it. Quiet, and writes nothing. */
enum gc_error ssd_try_origin(const struct device *ssd, const struct device *origin);

#endif
