// SPDX-License-Identifier: GPL-2.0
#include "registry/discovery.h"

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/topology.h"
#include "format/super.h"
#include "registry/seen.h"

#define BARE_FLAGS (ORIGIN_RETIRED | ORIGIN_DETACHED)

bool discovery_read_super(dev_t device, struct gc_super *super)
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

bool discovery_is_old_copy(dev_t device, const struct gc_super *super)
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
	return discovery_read_super(device, super) && !memcmp(super->uuid, uuid, GC_UUID_SIZE);
}

struct device_list discovery_list_copies(const u8 *uuid)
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

bool discovery_finds_copy(const u8 *uuid)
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
	copies = discovery_list_copies(uuid);
	for (size_t i = 0; i < copies.count && !found; i++) {
		found = discovery_read_super(copies.devices[i], &super) &&
			!discovery_is_old_copy(copies.devices[i], &super);
		if (found)
			cli_note("%s holds the cache '%s' too, so this host's record of it stays",
				 sysfs_path(copies.devices[i]).text, super.name);
	}
	free(copies.devices);
	return found;
}

bool discovery_is_origin(const struct origin_record *record, dev_t device)
{
	char sectors[ORIGIN_TEXT_SIZE];

	if (!records_match(record, device))
		return false;
	if (identity_is_stable(record->identity) || topology_networked(device))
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

int discovery_check_newest(const struct device *ssd, const struct gc_super *super)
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
	UNRELATED,
	OWN,
	SUCCESSOR
};

/*
 * A record that has no SSD in use may be older than a cache that was made for its origin since:
 * the initramfs has a copy of the file, and the power can fail between a format and its record.
 * So may that of a read-only origin, whose SSD is formatted for each version of the data set.
 */
static enum relation relation_of(const struct discovery *discovery, const struct origins *origins,
				 const char *name, dev_t device, const struct gc_super *super)
{
	const struct origin_record *record = &discovery->record;
	struct identity origin = ssd_origin_label(super).identity;
	bool stable = identity_is_stable(origin.text);

	if (discovery->listed && !memcmp(record->uuid, super->uuid, GC_UUID_SIZE))
		return OWN;
	if (origins_by_uuid(origins, super->uuid))
		return UNRELATED;
	if (discovery->listed && record->flags & BARE_FLAGS) {
		/* One that never ran is empty, and the initramfs could not record it. */
		if (!super->epoch && records_in_initramfs())
			return UNRELATED;
		return stable && !strcmp(origin.text, record->identity) ? SUCCESSOR : UNRELATED;
	}
	if (discovery->listed && record->flags & ORIGIN_READ_ONLY && !super->epoch &&
	    !strcmp(super->name, name) && records_ssd(record) == device)
		return SUCCESSOR;
	if (discovery->listed || (stable && origins_has_identity(origins, origin.text)))
		return UNRELATED;
	return strcmp(super->name, name) ? UNRELATED : OWN;
}

static void make_up_record(struct discovery *discovery, const char *name)
{
	struct origin_record *record = &discovery->record;

	discovery->listed = false;
	*record = (struct origin_record){};
	TEXT_COPY(record->name, name);
	memcpy(record->uuid, discovery->super.uuid, GC_UUID_SIZE);
	TEXT_COPY(record->identity, ssd_origin_label(&discovery->super).identity.text);
	origins_set(record, "path", discovery->super.origin_path);
	origins_set(record, "sectors", text_number(discovery->super.origin_sectors).text);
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
	if (topology_contains(b->device, a->device))
		return b->device != recorded && a->device == recorded;
	if (topology_contains(a->device, b->device))
		return b->device != recorded;
	return a->device == recorded && !is_ahead(&b->super, &a->super);
}

/* A path may be another disk's in this boot, so only an identity counts. */
static dev_t recorded_ssd(const struct discovery *discovery)
{
	char ssd[ORIGIN_TEXT_SIZE];

	return origins_get(&discovery->record, "ssd", ssd) && *ssd != '/' ?
		       records_ssd(&discovery->record) :
		       0;
}

static enum relation choose_ssd(struct discovery *discovery, const struct candidate *all,
				size_t count)
{
	dev_t recorded = count > 1 ? recorded_ssd(discovery) : 0;
	enum relation relation = UNRELATED;

	for (size_t i = 0; i < count; i++) {
		bool beaten = false;

		for (size_t other = 0; other < count; other++)
			beaten |= other != i && beats(&all[other], &all[i], recorded);
		if (beaten)
			continue;
		if (relation != UNRELATED) {
			discovery->other_ssd = all[i].device;
			continue;
		}
		relation = all[i].relation;
		discovery->super = all[i].super;
		discovery->ssd_is_old = all[i].old;
		device_from_number(&discovery->ssd, all[i].device);
	}
	return relation;
}

static void find_ssd(struct discovery *discovery, const struct origins *origins, const char *name)
{
	struct device_list ssds = list_ssds();
	struct candidate *all = NULL;
	enum relation relation;
	size_t count = 0;

	for (size_t i = 0; i < ssds.count; i++) {
		struct candidate one = { .device = ssds.devices[i] };

		if (discovery_read_super(one.device, &one.super))
			one.relation =
				relation_of(discovery, origins, name, one.device, &one.super);
		if (one.relation == UNRELATED)
			continue;
		one.old = discovery_is_old_copy(one.device, &one.super);
		all = cli_grow(all, count, sizeof(one));
		all[count++] = one;
	}
	relation = choose_ssd(discovery, all, count);
	free(all);
	free(ssds.devices);
	discovery->has_ssd = relation != UNRELATED;
	if (relation == SUCCESSOR || (discovery->has_ssd && !discovery->listed))
		make_up_record(discovery, name);
}

static struct device_list list_origins(const struct origin_record *record)
{
	bool stable = identity_is_stable(record->identity);
	struct device_list list =
		stable ? identity_find(record->identity) : sysfs_list("class/block");
	size_t kept = 0;

	for (size_t i = 0; i < list.count; i++)
		if (sysfs_readable(list.devices[i]) && discovery_is_origin(record, list.devices[i]))
			list.devices[kept++] = list.devices[i];
	list.count = kept;
	return list;
}

dev_t discovery_find_origin(const struct origin_record *record)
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

static void find_origin(struct discovery *discovery)
{
	struct device_list list = list_origins(&discovery->record);

	if (list.count == 1)
		discovery->origin = list.devices[0];
	for (size_t i = 0; list.count > 1 && i < list.count && i < DISCOVERY_MAX_TWINS; i++)
		discovery->twins[discovery->twin_count++] = list.devices[i];
	free(list.devices);
}

bool discovery_run(const char *name, struct discovery *discovery)
{
	const struct origin_record *record;
	struct origins origins;

	origins_read(&origins);
	record = origins_by_name(&origins, name);
	*discovery = (struct discovery){ .listed = record };
	if (record)
		discovery->record = *record;
	find_ssd(discovery, &origins, name);
	origins_close(&origins);
	if (!discovery->listed && !discovery->has_ssd)
		return false;
	find_origin(discovery);
	return true;
}

bool discovery_is_bare(const struct discovery *discovery)
{
	if (discovery->has_ssd && discovery->record.flags & ORIGIN_RETIRED)
		return records_is_stale(&discovery->super);
	return discovery->record.flags & BARE_FLAGS;
}

bool discovery_may_be_dirty(const struct discovery *discovery)
{
	if (discovery_is_bare(discovery))
		return false;
	if (discovery->has_ssd && !discovery->ssd_is_old && !discovery->other_ssd)
		return gc_super_may_be_dirty(&discovery->super);
	return !(discovery->record.flags & (ORIGIN_OPTIONAL_SSD | ORIGIN_READ_ONLY));
}

struct device_path discovery_origin_text(const struct discovery *discovery)
{
	char path[ORIGIN_TEXT_SIZE], sectors[ORIGIN_TEXT_SIZE];
	const struct origin_record *record = &discovery->record;
	struct device_path text = {};

	if (identity_is_stable(record->identity) || !origins_get(record, "path", path) ||
	    !origins_get(record, "sectors", sectors))
		TEXT_COPY(text.text, record->identity);
	else
		snprintf(text.text, sizeof(text.text), "%.200s with %.20s sectors", path, sectors);
	return text;
}

int discovery_refuse_twins(const struct discovery *discovery)
{
	const char *name = discovery->record.name;

	if (discovery->twin_count)
		return cli_fail(
			"both %s and %s are %s, and either may be the origin of %s.\n"
			"Disconnect the other, or name the right one with 'gcache_load --origin'.",
			sysfs_path(discovery->twins[0]).text, sysfs_path(discovery->twins[1]).text,
			discovery->record.identity, name);
	if (discovery->other_ssd)
		return cli_fail(
			"both %s and %s hold the cache '%s', and either may be the newer.\n"
			"Disconnect or destroy one, or load the right one with gcache_load.",
			discovery->ssd.path, sysfs_path(discovery->other_ssd).text, name);
	return 0;
}

bool discovery_origin_is_certain(const struct discovery *discovery)
{
	return identity_is_stable(discovery->record.identity) ||
	       topology_networked(discovery->origin);
}

int discovery_create_bare(const struct discovery *discovery)
{
	const struct origin_record *record = &discovery->record;
	int error = volume_create_bare(record->name, record->uuid, discovery->origin,
				       record->flags & ORIGIN_READ_ONLY);

	if (error)
		return cli_fail("cannot make /dev/mapper/%s: %s", record->name, strerror(-error));
	cli_note("/dev/mapper/%s is %s alone, with no cache; 'gcache_ctl %s attach SSD' adds one",
		 record->name, sysfs_path(discovery->origin).text, record->name);
	return 0;
}
