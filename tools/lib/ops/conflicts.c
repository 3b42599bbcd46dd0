// SPDX-License-Identifier: GPL-2.0
#include "ops/conflicts.h"

#include "blockdev/topology.h"
#include "registry/discovery.h"
#include "registry/records.h"
#include "registry/ssd_content.h"

#define TWIN_ADVICE                                                                                \
	"If it is another disk, give it an identity of its own, such as a partition with a new UUID."

static int check_part(const struct device *device, const struct volume *volume, dev_t part,
		      const char *role)
{
	struct device other;

	if (!part)
		return 0;
	device_from_number(&other, part);
	if (identity_is_shared(device->number, part))
		return cli_fail(
			"%s has the same identity as %s, the %s of the loaded cache %s.\n" TWIN_ADVICE,
			device->path, other.path, role, volume->info.name);
	if (!topology_overlap(device, &other))
		return 0;
	return cli_fail("%s overlaps %s, the %s of the loaded cache %s; choose another device",
			device->path, other.path, role, volume->info.name);
}

int conflicts_check_loaded(const struct device *device)
{
	struct volume_list list;
	int result = volume_list(&list);

	for (size_t i = 0; i < list.count && !result; i++) {
		const struct volume *volume = &list.volumes[i];

		result = check_part(device, volume, volume->ssd, "SSD") ?:
				 check_part(device, volume, volume->origin, "origin");
	}
	free(list.volumes);
	return result;
}

/* Of the findings in several copies, the highest counts. */
enum finding {
	SSD_ABSENT,
	CACHE_GONE,
	OLD_COPY,
	CACHE_CLEAN,
	CACHE_DIRTY
};

struct ssd_probe {
	enum finding finding;
	dev_t ssd;
};

static enum finding look_at_ssd(const struct origin_record *record, dev_t number)
{
	struct ssd_content content;
	struct device ssd;
	int failed;

	if (!number)
		return SSD_ABSENT;
	device_from_number(&ssd, number);
	failed = device_open(&ssd, DEVICE_QUIET) ?: ssd_content_read(&ssd, &content);
	device_close(&ssd);
	if (failed || !ssd.sectors)
		return SSD_ABSENT;
	/* One leg of a mirror says nothing of what the mirror holds. */
	if (content.signature.raid_member || ssd_lies_on_raid_member(&ssd))
		return SSD_ABSENT;
	if (!content.ours ||
	    (content.has_super && memcmp(content.super.uuid, record->uuid, GC_UUID_SIZE)))
		return CACHE_GONE;
	if (content.older)
		return OLD_COPY;
	return content.signature.may_be_dirty ? CACHE_DIRTY : CACHE_CLEAN;
}

/* What is on the new cache's own SSD has been dealt with, unless that is only an old copy. */
static struct ssd_probe probe_ssd(const struct origin_record *record, dev_t number,
				  const struct device *new_ssd)
{
	enum finding finding = look_at_ssd(record, number);
	struct device ssd;

	if (!number)
		return (struct ssd_probe){ SSD_ABSENT, 0 };
	device_from_number(&ssd, number);
	if (finding != OLD_COPY && topology_overlap(&ssd, new_ssd))
		finding = CACHE_GONE;
	return (struct ssd_probe){ finding, number };
}

/* The recorded SSD's name or serial number may be another disk's by now, so all are searched. */
static struct ssd_probe find_cache(const struct origin_record *record, const struct device *new_ssd)
{
	struct device_list copies = discovery_list_copies(record->uuid);
	struct ssd_probe best = {};

	if (!copies.count)
		best = probe_ssd(record, records_ssd(record), new_ssd);
	for (size_t i = 0; i < copies.count; i++) {
		struct ssd_probe one = probe_ssd(record, copies.devices[i], new_ssd);

		if (one.finding > best.finding)
			best = one;
	}
	/* An old copy elsewhere does not matter if the newest is being overwritten. */
	for (size_t i = 0; i < copies.count && best.finding == OLD_COPY; i++)
		if (probe_ssd(record, copies.devices[i], new_ssd).finding == CACHE_GONE)
			best.finding = CACHE_GONE;
	free(copies.devices);
	return best;
}

static int check_origin_claim(const struct origin_record *record, const struct device *ssd,
			      const struct device *origin)
{
	struct ssd_probe found = find_cache(record, ssd);
	struct device_path its_ssd = sysfs_path(found.ssd);
	bool never_dirty = record->flags & (ORIGIN_OPTIONAL_SSD | ORIGIN_READ_ONLY);

	if (found.finding == CACHE_DIRTY)
		return cli_fail(
			"%s is the origin of the cache '%s', whose SSD %s holds dirty data.\n"
			"Load that cache, or write the data back with 'gcache_check --drain %s'.",
			origin->path, record->name, its_ssd.text, its_ssd.text);
	if (found.finding == SSD_ABSENT && !never_dirty)
		return cli_fail(
			"%s is the origin of the cache '%s', whose SSD is not here and may hold dirty data.\n"
			"Connect that SSD or, if it is gone for good, run 'gcache_release --forget %s'.",
			origin->path, record->name, record->name);
	if (found.finding == OLD_COPY && !never_dirty)
		return cli_fail(
			"%s is the origin of the cache '%s', of which %s is only an old copy; the newest may hold dirty data.\n"
			"Connect that or, if it is gone for good, run 'gcache_release --forget %s'.",
			origin->path, record->name, its_ssd.text, record->name);
	if (found.finding == CACHE_CLEAN)
		cli_note("this replaces the cache '%s' on %s, which holds no dirty data",
			 record->name, its_ssd.text);
	return 0;
}

/* The record may be the twin's, unless its volume is running on this very origin. */
static int check_twin(const struct origin_record *record, const struct device *origin)
{
	dev_t twin = identity_twin(origin->number);
	struct volume volume;

	if (!twin || (!volume_query(record->name, &volume) && volume.origin == origin->number))
		return 0;
	return cli_fail(
		"%s and %s have one identity, and either may be the origin of the cache '%s'.\n"
		"Disconnect the one that is not meant, or give it an identity of its own.",
		origin->path, sysfs_path(twin).text, record->name);
}

static int check_record(const struct origin_record *record, const struct device *ssd,
			const struct device *origin)
{
	bool without_ssd = record->flags & ORIGIN_WITHOUT_SSD;
	struct volume volume;

	if (records_cache_runs(record->uuid, &volume))
		return cli_fail("the cache '%s' has %s, and is loaded as /dev/mapper/%s on %s",
				record->name,
				records_match(record, origin->number) ? "this origin's identity" :
									"this name",
				volume.info.name, sysfs_path(volume.origin).text);
	if (records_match(record, origin->number))
		return check_twin(record, origin) ?:
			       without_ssd	  ? 0 :
						    check_origin_claim(record, ssd, origin);
	if (!without_ssd && find_cache(record, ssd).finding == CACHE_GONE)
		return 0;
	return cli_fail(
		"the name '%s' is taken by a cache of another origin in %s.\n"
		"Choose another name, or give that cache up with gcache_destroy or 'gcache_release --forget'.",
		record->name, origins_path());
}

int conflicts_check_others(const uint8_t *uuid, const char *name, const struct device *ssd,
			   const struct device *origin)
{
	struct origins origins;
	int result = 0;

	origins_read(&origins);
	for (size_t i = 0; i < origins.count && !result; i++)
		if (records_claim(&origins.records[i], name, origin->number) &&
		    (!uuid || memcmp(origins.records[i].uuid, uuid, GC_UUID_SIZE)))
			result = check_record(&origins.records[i], ssd, origin);
	origins_close(&origins);
	return result;
}

int conflicts_check_recorded(const char *name, const struct device *ssd,
			     const struct device *origin)
{
	return conflicts_check_others(NULL, name, ssd, origin);
}

bool conflicts_exist(const char *name, const struct device *origin)
{
	struct origins origins;
	bool found = false;

	origins_read(&origins);
	for (size_t i = 0; i < origins.count; i++)
		found |= records_claim(&origins.records[i], name, origin->number);
	origins_close(&origins);
	return found;
}
