// SPDX-License-Identifier: GPL-2.0
#include "survey.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stack.h"
#include "volume.h"

#define BARE_FLAGS (ORIGIN_RETIRED | ORIGIN_DETACHED)

bool survey_in_initramfs(void)
{
	return !access("/etc/gpucache/early", F_OK);
}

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

bool survey_finds_copy(const u8 *uuid)
{
	struct device_list all = sysfs_list("class/block");
	struct gc_super super;
	dev_t copy = 0;

	for (size_t i = 0; i < all.count && !copy; i++)
		if (survey_read_super(all.devices[i], &super) &&
		    !memcmp(super.uuid, uuid, GC_UUID_SIZE))
			copy = all.devices[i];
	free(all.devices);
	if (copy)
		cli_note("%s holds the cache '%s' too, so this host's record of it stays",
			 sysfs_path(copy).text, super.name);
	return copy;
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

enum relation {
	STRANGER,
	OWN,
	SUCCESSOR
};

/*
 * A record that has no SSD in use may be older than a cache that was made for its origin since:
 * the initramfs has a copy of the file, and the power can fail between a format and its record.
 */
static enum relation relation_of(const struct survey *survey, const struct origins *origins,
				 const char *name, const struct gc_super *super)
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
		if (!super->epoch && survey_in_initramfs())
			return STRANGER;
		return stable && !strcmp(origin.text, record->identity) ? SUCCESSOR : STRANGER;
	}
	if (survey->listed || (stable && origins_by_identity(origins, origin.text)))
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

static void find_ssd(struct survey *survey, const struct origins *origins, const char *name)
{
	struct device_list ssds = list_ssds();
	enum relation best = STRANGER;

	for (size_t i = 0; i < ssds.count; i++) {
		struct gc_super super;
		enum relation relation;

		if (!survey_read_super(ssds.devices[i], &super))
			continue;
		relation = relation_of(survey, origins, name, &super);
		if (relation <= best)
			continue;
		best = relation;
		survey->super = super;
		device_from_number(&survey->ssd, ssds.devices[i]);
	}
	free(ssds.devices);
	survey->has_ssd = best != STRANGER;
	if (best == SUCCESSOR || (survey->has_ssd && !survey->listed))
		make_up_record(survey, name);
}

dev_t survey_find_origin(const struct origin_record *record)
{
	bool stable = identity_is_stable(record->identity);
	struct device_list list =
		stable ? identity_find(record->identity) : sysfs_list("class/block");
	dev_t origin = 0;

	for (size_t i = 0; i < list.count && !origin; i++)
		if (sysfs_readable(list.devices[i]) && survey_is_origin(record, list.devices[i]))
			origin = list.devices[i];
	free(list.devices);
	return origin;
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
	survey->origin = survey_find_origin(&survey->record);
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
	if (survey->has_ssd)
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
