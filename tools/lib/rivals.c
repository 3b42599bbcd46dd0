// SPDX-License-Identifier: GPL-2.0
#include "rivals.h"

#include "records.h"
#include "ssd.h"
#include "stack.h"
#include "volume.h"

static int check_part(const struct device *device, const struct volume *volume, dev_t part,
		      const char *role)
{
	struct device other;

	if (!part)
		return 0;
	device_from_number(&other, part);
	if (!stack_overlap(device, &other))
		return 0;
	return cli_fail("%s overlaps %s, the %s of the loaded cache %s; choose another device",
			device->path, other.path, role, volume->info.name);
}

int rivals_check_loaded(const struct device *device)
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

enum finding {
	SSD_ABSENT,
	CACHE_GONE,
	CACHE_CLEAN,
	CACHE_DIRTY
};

static enum finding look_at_ssd(const struct origin_record *record, dev_t number)
{
	struct ssd_content content;
	struct device ssd;
	int failed;

	if (!number)
		return SSD_ABSENT;
	device_from_number(&ssd, number);
	failed = device_open(&ssd, DEVICE_QUIET) ?: ssd_inspect(&ssd, &content);
	device_close(&ssd);
	if (failed || !ssd.sectors)
		return SSD_ABSENT;
	if (!content.ours ||
	    (content.has_super && memcmp(content.super.uuid, record->uuid, GC_UUID_SIZE)))
		return CACHE_GONE;
	return content.signature.may_be_dirty ? CACHE_DIRTY : CACHE_CLEAN;
}

static int check_origin_claim(const struct origin_record *record, const struct device *origin,
			      dev_t its_ssd)
{
	enum finding finding = look_at_ssd(record, its_ssd);

	if (finding == CACHE_DIRTY)
		return cli_fail(
			"%s is the origin of the cache '%s', whose SSD %s holds dirty data.\n"
			"Load that cache, or write the data back with 'gcache_check --drain %s'.",
			origin->path, record->name, sysfs_path(its_ssd).text,
			sysfs_path(its_ssd).text);
	if (finding == SSD_ABSENT && !(record->flags & (ORIGIN_OPTIONAL_SSD | ORIGIN_READ_ONLY)))
		return cli_fail(
			"%s is the origin of the cache '%s', whose SSD is not here and may hold dirty data.\n"
			"Connect that SSD or, if it is gone for good, run 'gcache_release --forget %s'.",
			origin->path, record->name, record->name);
	if (finding == CACHE_CLEAN)
		cli_note("this replaces the cache '%s' on %s, which holds no dirty data",
			 record->name, sysfs_path(its_ssd).text);
	return 0;
}

static int check_record(const struct origin_record *record, const struct device *ssd,
			const struct device *origin)
{
	bool without_ssd = record->flags & ORIGIN_WITHOUT_SSD;
	dev_t its_ssd = without_ssd ? 0 : records_ssd(record);

	/* What is on the new cache's own SSD has been dealt with. */
	if (its_ssd && its_ssd == ssd->number)
		return 0;
	if (records_match(record, origin->number))
		return without_ssd ? 0 : check_origin_claim(record, origin, its_ssd);
	if (look_at_ssd(record, its_ssd) == CACHE_GONE)
		return 0;
	return cli_fail(
		"the name '%s' is taken by a cache of another origin in %s.\n"
		"Choose another name, or give that cache up with gcache_destroy or 'gcache_release --forget'.",
		record->name, origins_path());
}

int rivals_check_recorded(const char *name, const struct device *ssd, const struct device *origin)
{
	struct origins origins;
	int result = 0;

	origins_read(&origins);
	for (size_t i = 0; i < origins.count && !result; i++)
		if (records_claim(&origins.records[i], name, origin->number))
			result = check_record(&origins.records[i], ssd, origin);
	origins_close(&origins);
	return result;
}
