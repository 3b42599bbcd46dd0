// SPDX-License-Identifier: GPL-2.0
#include "registry/discovery.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/topology.h"
#include "format/super.h"
#include "registry/seen.h"

#define BARE_FLAGS (ORIGIN_RETIRED | ORIGIN_DETACHED)

bool survey_read_super(dev_t device, struct gc_super *super)
{
	struct device ssd;
	bool found;

	device_from_number(&ssd, device);
	if (!sysfs_readable(device) || device_open(&ssd, DEVICE_QUIET))
		return false;
	found = !ssd_read_super(&ssd, super);
	device_close(&ssd);
	return found;
}

bool survey_is_old_copy(dev_t device, const struct gc_super *super)
{
	struct device ssd;
	bool old;

	device_from_number(&ssd, device);
	old = !device_open(&ssd, DEVICE_QUIET) && seen_is_old_copy(&ssd, super);
	device_close(&ssd);
	return old;
}

static bool holds_cache(dev_t device, const u8 *uuid, struct gc_super *super)
{
	return survey_read_super(device, super) && !memcmp(super->uuid, uuid, GC_UUID_SIZE);
}

struct device_list survey_list_copies(const u8 *uuid)
{
	struct device_list list = sysfs_list("class/block");
	struct gc_super super;
	size_t kept = 0;

	for (size_t i = 0; i < list.count; i++)
		if (holds_cache(list.devices[i], uuid, &super))
			list.devices[kept++] = list.devices[i];
	list.count = kept;
	return list;
}

bool survey_finds_copy(const u8 *uuid)
{
	struct device_list copies;
	struct gc_super super;
	struct volume volume;
	bool found = false;

	/* Its SSD may have failed, and then cannot be read. */
	if (records_cache_runs(uuid, &volume)) {
		cli_note("the cache is loaded from %s too, so this host's record of it stays",
			 sysfs_path(volume.ssd).text);
		return true;
	}
	copies = survey_list_copies(uuid);
	for (size_t i = 0; i < copies.count && !found; i++) {
		found = survey_read_super(copies.devices[i], &super) &&
			!survey_is_old_copy(copies.devices[i], &super);
		if (found)
			cli_note("%s holds the cache '%s' too, so this host's record of it stays",
				 sysfs_path(copies.devices[i]).text, super.name);
	}
	free(copies.devices);
	return found;
}

bool survey_is_origin(const struct origin_record *record, dev_t device)
{
	char sectors[ORIGIN_TEXT_SIZE];

	if (!records_match(record, device))
		return false;
	if (identity_is_stable(record->identity) || stack_networked(device))
		return true;
	return origins_get(record, "sectors", sectors) &&
	       !strcmp(sectors, text_number(sysfs_number(device, "size")).text);
}

/* udev links every SSD, so that no other disk has to be read. */
static struct device_list list_ssds(void)
{
	struct device_list list = {};
	struct stat status;
	glob_t links = {};

	if (access("/run/udev/control", F_OK))
		return sysfs_list("class/block");
	glob("/dev/gpucache/ssd/*", 0, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		if (stat(links.gl_pathv[i], &status))
			continue;
		list.devices = cli_grow(list.devices, list.count, sizeof(dev_t));
		list.devices[list.count++] = status.st_rdev;
	}
	globfree(&links);
	return list;
}

static bool is_ahead(const struct gc_super *a, const struct gc_super *b)
{
	return a->epoch > b->epoch || (a->epoch == b->epoch && a->log_durable > b->log_durable);
}

int survey_check_newest(const struct device *ssd, const struct gc_super *super)
{
	struct device_list ssds;
	struct gc_super other;
	dev_t newer = 0;

	if (!ssd->number || super->flags & GC_SUPER_READ_ONLY_ORIGIN || seen_has_note(super->uuid))
		return 0;
	ssds = list_ssds();
	for (size_t i = 0; i < ssds.count; i++)
		if (ssds.devices[i] != ssd->number &&
		    holds_cache(ssds.devices[i], super->uuid, &other) && is_ahead(&other, super))
			newer = ssds.devices[i];
	free(ssds.devices);
	if (!newer)
		return 0;
	return cli_fail(
		"%s holds an old copy of the cache '%s', and %s a newer one; use that, or disconnect it",
		ssd->path, super->name, sysfs_path(newer).text);
}

enum relation {
	STRANGER,
	OWN,
	SUCCESSOR
};

/*
 * A record that has no SSD in use may be older than a cache that was made for its origin since:
 * the initramfs has a copy of the file, and the power can fail between a format and its record.
 * So may that of a read-only origin, whose SSD is formatted for each version of the data set.
 */
static enum relation relation_of(const struct survey *survey, const struct origins *origins,
				 const char *name, dev_t device, const struct gc_super *super)
{
	const struct origin_record *record = &survey->record;
	struct identity origin = ssd_origin_label(super).identity;
	bool stable = identity_is_stable(origin.text);

	if (survey->listed && !memcmp(record->uuid, super->uuid, GC_UUID_SIZE))
		return OWN;
	if (origins_by_uuid(origins, super->uuid))
		return STRANGER;
	if (survey->listed && record->flags & BARE_FLAGS) {
		/* One that never ran is empty, and the initramfs could not record it. */
		if (!super->epoch && records_in_initramfs())
			return STRANGER;
		return stable && !strcmp(origin.text, record->identity) ? SUCCESSOR : STRANGER;
	}
	if (survey->listed && record->flags & ORIGIN_READ_ONLY && !super->epoch &&
	    !strcmp(super->name, name) && records_ssd(record) == device)
		return SUCCESSOR;
	if (survey->listed || (stable && origins_has_identity(origins, origin.text)))
		return STRANGER;
	return strcmp(super->name, name) ? STRANGER : OWN;
}

static void make_up_record(struct survey *survey, const char *name)
{
	struct origin_record *record = &survey->record;

	survey->listed = false;
	*record = (struct origin_record){};
	TEXT_COPY(record->name, name);
	memcpy(record->uuid, survey->super.uuid, GC_UUID_SIZE);
	TEXT_COPY(record->identity, ssd_origin_label(&survey->super).identity.text);
	origins_set(record, "path", survey->super.origin_path);
	origins_set(record, "sectors", text_number(survey->super.origin_sectors).text);
}

struct candidate {
	dev_t device;
	struct gc_super super;
	enum relation relation;
	bool old;
};

/* Whether @a rules @b out. Of the paths to one disk, only the device on top of them is for use. */
static bool beats(const struct candidate *a, const struct candidate *b, dev_t recorded)
{
	if (a->relation != b->relation)
		return a->relation > b->relation;
	if (memcmp(a->super.uuid, b->super.uuid, GC_UUID_SIZE))
		return false;
	if (a->old != b->old)
		return b->old;
	if (stack_contains(b->device, a->device))
		return b->device != recorded && a->device == recorded;
	if (stack_contains(a->device, b->device))
		return b->device != recorded;
	return a->device == recorded && !is_ahead(&b->super, &a->super);
}

/* A path may be another disk's in this boot, so only an identity counts. */
static dev_t recorded_ssd(const struct survey *survey)
{
	char ssd[ORIGIN_TEXT_SIZE];

	return origins_get(&survey->record, "ssd", ssd) && *ssd != '/' ?
		       records_ssd(&survey->record) :
		       0;
}

static enum relation choose_ssd(struct survey *survey, const struct candidate *all, size_t count)
{
	dev_t recorded = count > 1 ? recorded_ssd(survey) : 0;
	enum relation relation = STRANGER;

	for (size_t i = 0; i < count; i++) {
		bool beaten = false;

		for (size_t other = 0; other < count; other++)
			beaten |= other != i && beats(&all[other], &all[i], recorded);
		if (beaten)
			continue;
		if (relation != STRANGER) {
			survey->other_ssd = all[i].device;
			continue;
		}
		relation = all[i].relation;
		survey->super = all[i].super;
		survey->ssd_is_old = all[i].old;
		device_from_number(&survey->ssd, all[i].device);
	}
	return relation;
}

static void find_ssd(struct survey *survey, const struct origins *origins, const char *name)
{
	struct device_list ssds = list_ssds();
	struct candidate *all = NULL;
	enum relation relation;
	size_t count = 0;

	for (size_t i = 0; i < ssds.count; i++) {
		struct candidate one = { .device = ssds.devices[i] };

		if (survey_read_super(one.device, &one.super))
			one.relation = relation_of(survey, origins, name, one.device, &one.super);
		if (one.relation == STRANGER)
			continue;
		one.old = survey_is_old_copy(one.device, &one.super);
		all = cli_grow(all, count, sizeof(one));
		all[count++] = one;
	}
	relation = choose_ssd(survey, all, count);
	free(all);
	free(ssds.devices);
	survey->has_ssd = relation != STRANGER;
	if (relation == SUCCESSOR || (survey->has_ssd && !survey->listed))
		make_up_record(survey, name);
}

static struct device_list list_origins(const struct origin_record *record)
{
	bool stable = identity_is_stable(record->identity);
	struct device_list list =
		stable ? identity_find(record->identity) : sysfs_list("class/block");
	size_t kept = 0;

	for (size_t i = 0; i < list.count; i++)
		if (sysfs_readable(list.devices[i]) && survey_is_origin(record, list.devices[i]))
			list.devices[kept++] = list.devices[i];
	list.count = kept;
	return list;
}

dev_t survey_find_origin(const struct origin_record *record)
{
	struct device_list list = list_origins(record);
	dev_t origin = list.count == 1 ? list.devices[0] : 0;
	struct volume volume;

	for (size_t i = 0; i < list.count && !origin; i++)
		if (!volume_query(record->name, &volume) && volume.origin == list.devices[i])
			origin = volume.origin;
	free(list.devices);
	return origin;
}

static void find_origin(struct survey *survey)
{
	struct device_list list = list_origins(&survey->record);

	if (list.count == 1)
		survey->origin = list.devices[0];
	for (size_t i = 0; list.count > 1 && i < list.count && i < SURVEY_MAX_TWINS; i++)
		survey->twins[survey->twin_count++] = list.devices[i];
	free(list.devices);
}

bool survey_take(const char *name, struct survey *survey)
{
	const struct origin_record *record;
	struct origins origins;

	origins_read(&origins);
	record = origins_by_name(&origins, name);
	*survey = (struct survey){ .listed = record };
	if (record)
		survey->record = *record;
	find_ssd(survey, &origins, name);
	origins_close(&origins);
	if (!survey->listed && !survey->has_ssd)
		return false;
	find_origin(survey);
	return true;
}

bool survey_is_bare(const struct survey *survey)
{
	if (survey->has_ssd && survey->record.flags & ORIGIN_RETIRED)
		return records_is_stale(&survey->super);
	return survey->record.flags & BARE_FLAGS;
}

bool survey_may_be_dirty(const struct survey *survey)
{
	if (survey_is_bare(survey))
		return false;
	if (survey->has_ssd && !survey->ssd_is_old && !survey->other_ssd)
		return gc_super_may_be_dirty(&survey->super);
	return !(survey->record.flags & (ORIGIN_OPTIONAL_SSD | ORIGIN_READ_ONLY));
}

struct device_path survey_origin_text(const struct survey *survey)
{
	char path[ORIGIN_TEXT_SIZE], sectors[ORIGIN_TEXT_SIZE];
	const struct origin_record *record = &survey->record;
	struct device_path text = {};

	if (identity_is_stable(record->identity) || !origins_get(record, "path", path) ||
	    !origins_get(record, "sectors", sectors))
		TEXT_COPY(text.text, record->identity);
	else
		snprintf(text.text, sizeof(text.text), "%.200s with %.20s sectors", path, sectors);
	return text;
}

int survey_refuse_twins(const struct survey *survey)
{
	const char *name = survey->record.name;

	if (survey->twin_count)
		return cli_fail(
			"both %s and %s are %s, and either may be the origin of %s.\n"
			"Disconnect the other, or name the right one with 'gcache_load --origin'.",
			sysfs_path(survey->twins[0]).text, sysfs_path(survey->twins[1]).text,
			survey->record.identity, name);
	if (survey->other_ssd)
		return cli_fail(
			"both %s and %s hold the cache '%s', and either may be the newer.\n"
			"Disconnect or destroy one, or load the right one with gcache_load.",
			survey->ssd.path, sysfs_path(survey->other_ssd).text, name);
	return 0;
}

bool survey_origin_is_certain(const struct survey *survey)
{
	return identity_is_stable(survey->record.identity) || stack_networked(survey->origin);
}

int survey_create_bare(const struct survey *survey)
{
	const struct origin_record *record = &survey->record;
	int error = volume_create_bare(record->name, record->uuid, survey->origin,
				       record->flags & ORIGIN_READ_ONLY);

	if (error)
		return cli_fail("cannot make /dev/mapper/%s: %s", record->name, strerror(-error));
	cli_note("/dev/mapper/%s is %s alone, with no cache; 'gcache_ctl %s attach SSD' adds one",
		 record->name, sysfs_path(survey->origin).text, record->name);
	return 0;
}
