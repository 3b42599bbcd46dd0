/* SPDX-License-Identifier: GPL-2.0 */
/* What the tools enter in the host's origins file, and what they conclude from it. */
#ifndef GCACHE_RECORDS_H
#define GCACHE_RECORDS_H

#include "blockdev/device.h"
#include "cache/volume.h"
#include "registry/origins.h"

/* Whether @device is the record's origin: by identity or, where it has none, by path and size. */
bool records_match(const struct origin_record *record, dev_t device);
/* Whether the record stands in the way of a new cache with this name and origin. */
bool records_claim(const struct origin_record *record, const char *name, dev_t origin);
/* These give 0 unless exactly one device here fits. */
dev_t records_origin(const struct origin_record *record);
dev_t records_ssd(const struct origin_record *record);

/* Returns 1 if the cache has a record, 0 if not, and -1 if the file is too damaged to tell. */
int records_find(const u8 *uuid, struct origin_record *record);
/*
 * The record that is not released and has this origin; of several, that of the volume on it.
 * Without one, @record is zeroed.
 */
bool records_find_origin(dev_t origin, struct origin_record *record);
/* Whether the cache is loaded and not retired, so that its record must stay as it is. */
bool records_cache_runs(const u8 *uuid, struct volume *volume);
/*
 * Whether the cache on an SSD was retired, so that whatever it holds is older than the origin.
 * Not so if it has run since then, elsewhere or through dmsetup, and may have taken dirty data.
 */
bool records_is_stale(const struct gc_super *super);

/*
 * Enters the cache, and releases the records that had its origin or its name. The record of
 * @erased, if that is not NULL, is dropped instead. Writes nothing if nothing changes. A file that
 * cannot be written is only a warning, unless what it still says would endanger the new cache.
 */
int records_enter(const struct gc_super *super, const char *name, const struct device *ssd,
		  const struct device *origin, const u8 *erased);
/* Enters a cache for the next boot; see planned.h. */
int records_plan(const struct gc_super *super, const struct device *ssd,
		 const struct device *origin, const u8 *erased);
/* Fails, with nothing changed, where records_enter() would fail for this new cache. */
int records_check_replaceable(const struct gc_super *super, const char *name,
			      const struct device *origin);
/* Sets the identity, the flags, and what stands in for an identity. */
void records_describe_origin(struct origin_record *record, dev_t origin, u32 super_flags);
int records_put(const struct origin_record *record);
/* Writes the file as it is. */
int records_check_writable(void);
int records_forget(const u8 *uuid);

/* Whether the file lies on the dm device @volume, and so cannot be written without it. */
bool records_lie_on(dev_t volume);
/* As it does in the initramfs. */
bool records_lie_in_ram(void);
/* There the origins file is a copy, which may be old, and nothing written to it lasts. */
bool records_in_initramfs(void);
/*
 * Marks the cache, which has started @epoch times (U64_MAX: unknown), as retired. A return of 0
 * means that the mark will outlast a reboot. A cache with no record gets @fallback, unless NULL.
 */
int records_retire(const u8 *uuid, u64 epoch, const struct origin_record *fallback);
int records_clear_flags(const u8 *uuid, unsigned int flags);

/*
 * If this process changed the file, or one that was killed did, lets udev and the initramfs know.
 * Close the devices first. False if that has failed.
 */
bool records_announce(void);

#endif
