// SPDX-License-Identifier: GPL-2.0
#include "registry/origin_lookup.h"

#include <unistd.h>

#include "blockdev/topology.h"
#include "registry/discovery.h"
#include "util/cli.h"

static int check_overlap(const struct device *ssd, const struct device *origin)
{
	if (!topology_overlap(ssd, origin))
		return 0;
	return cli_fail("the SSD %s and the origin %s %s; name two separate devices", ssd->path,
			origin->path,
			ssd->number == origin->number ? "are the same device" : "overlap");
}

/* Disks of different sizes share no more than a dock that repeats its serial number. */
static bool may_be_one_disk(dev_t a, dev_t b)
{
	return identity_is_shared(a, b) && sysfs_number(sysfs_whole_disk(a) ?: a, "size") ==
						   sysfs_number(sysfs_whole_disk(b) ?: b, "size");
}

int origin_lookup_check_apart(const struct device *ssd, const struct device *origin)
{
	dev_t twin;

	if (check_overlap(ssd, origin))
		return -1;
	if (may_be_one_disk(ssd->number, origin->number))
		return cli_fail(
			"the SSD %s and the origin %s have one identity, so they may be two paths to one disk.\n"
			"If they are two disks, use a partition of each, with UUIDs that differ.",
			ssd->path, origin->path);
	if (ssd_lies_on_raid_member(ssd))
		return ssd_refuse_raid_member(ssd);
	twin = identity_twin(origin->number);
	if (twin)
		cli_warn(
			"%s has the same identity as the origin %s, %s.\n"
			"While both are here, the cache does not load at boot, and needs 'gcache_load --origin'.",
			sysfs_path(twin).text, origin->path, identity_of(twin).text);
	return 0;
}

/* Of a cache that exists, a second path to the SSD gives itself away by what it holds. */
static int check_is_not_ssd(const struct device *ssd, const struct gc_super *super,
			    const struct device *origin)
{
	struct gc_super found;

	if (may_be_one_disk(ssd->number, origin->number) &&
	    discovery_read_super(origin->number, &found) &&
	    !memcmp(found.uuid, super->uuid, GC_UUID_SIZE))
		return cli_fail("%s is another path to the SSD %s, and not its origin",
				origin->path, ssd->path);
	return check_overlap(ssd, origin);
}

static int check_named(struct origin_lookup *lookup, const char *wanted, struct device *origin)
{
	struct identity found;

	if (device_find(origin, lookup->path)) {
		lookup->absent = true;
		return -1;
	}
	found = identity_of(origin->number);
	/* An image has no identity to compare; the fingerprint still guards dirty data. */
	if (!origin->number || !identity_is_stable(wanted) || !strcmp(found.text, wanted))
		return 0;
	lookup->identity_differs = true;
	if (lookup->accept_other_identity)
		return 0;
	return cli_fail("%s is not this cache's origin: that is %s, and this is %s.\n"
			"If it holds the same volume, as a copy does, add --accept-new-identity.",
			origin->path, wanted,
			identity_is_stable(found.text) ? found.text : "a device with no identity");
}

static int find_by_identity(struct origin_lookup *lookup, const struct gc_super *super,
			    const char *wanted, struct device *origin)
{
	struct device_list found = identity_find(wanted);
	int result = 0;

	lookup->absent = !found.count;
	if (!found.count)
		result = cli_fail("the origin is not here: no device is %s, which was once %s.\n"
				  "Assemble or connect it, and try again.",
				  wanted, super->origin_path);
	else if (found.count > 1)
		result = cli_fail("both %s and %s are %s; name the origin with --origin",
				  sysfs_path(found.devices[0]).text,
				  sysfs_path(found.devices[1]).text, wanted);
	else
		device_from_number(origin, found.devices[0]);
	free(found.devices);
	return result;
}

/* An area of zeroes, or of any other single byte, would match on any unused disk. */
static bool fingerprint_is_distinct(const struct device *device)
{
	size_t bytes = min_t(u64, GC_FINGERPRINT_SECTORS, device->sectors) * GC_SECTOR_SIZE;
	char *area = device_buffer(GC_FINGERPRINT_SECTORS * GC_SECTOR_SIZE);
	bool distinct =
		bytes && !device_read(device, area, bytes, 0) && memcmp(area, area + 1, bytes - 1);

	free(area);
	return distinct;
}

static bool is_free_twin(const struct device *ssd, const struct device *origin, dev_t number)
{
	struct device_list holders;
	struct device other;
	bool twin;

	if (sysfs_number(number, "size") != origin->sectors || !sysfs_readable(number))
		return false;
	holders = sysfs_related(number, "holders");
	free(holders.devices);
	device_from_number(&other, number);
	if (holders.count || topology_overlap(origin, &other) || device_open(&other, DEVICE_QUIET))
		return false;
	twin = !ssd_try_origin(ssd, &other);
	device_close(&other);
	return twin;
}

static bool has_twin(const struct device *ssd, const struct device *origin)
{
	struct device_list all =
		origin->number ? sysfs_list("class/block") : (struct device_list){};
	bool found = false;

	for (size_t i = 0; i < all.count && !found; i++)
		found = is_free_twin(ssd, origin, all.devices[i]);
	free(all.devices);
	return found;
}

/* Returns NULL if the device at the old path has to be the origin, or else the doubt. */
static const char *doubt_about(const struct device *ssd, const struct gc_super *super,
			       const struct device *origin, enum gc_error *err)
{
	struct identity now = identity_of(origin->number);

	if (strcmp(now.text, "none") && !strcmp(now.text, ssd_origin_label(super).identity.text))
		return NULL;
	if (origin->sectors != super->origin_sectors)
		return "has another size";
	*err = ssd_try_origin(ssd, origin);
	if (*err && *err != GC_ORIGIN_CHANGED && *err != GC_ORIGIN_TOO_SMALL)
		return "cannot be compared with a damaged log";
	if (*err)
		return "does not begin as the origin did";
	if (!super->epoch || !fingerprint_is_distinct(origin))
		return "has nothing to know it by";
	return has_twin(ssd, origin) ? "has a twin with the same content" : NULL;
}

static int find_by_content(struct origin_lookup *lookup, const struct device *ssd,
			   const struct gc_super *super, struct device *origin)
{
	enum gc_error err = GC_OK;
	const char *doubt = "is not here";

	lookup->absent = access(super->origin_path, F_OK);
	if (!lookup->absent) {
		if (device_find(origin, super->origin_path) || device_open(origin, 0))
			return -1;
		doubt = doubt_about(ssd, super, origin, &err);
		device_close(origin);
	}
	if (err && err != GC_ORIGIN_CHANGED && err != GC_ORIGIN_TOO_SMALL &&
	    !lookup->log_is_damaged)
		return ssd_explain(ssd, super, err);
	if (!doubt)
		return 0;
	return cli_fail("the origin has no stable identity, and %s, where it was, %s.\n"
			"Name it with --origin. It had %s.",
			super->origin_path, doubt,
			text_size(super->origin_sectors * GC_SECTOR_SIZE).text);
}

int origin_lookup_find(struct origin_lookup *lookup, const struct device *ssd,
		       const struct gc_super *super, struct device *origin)
{
	struct identity wanted = ssd_origin_label(super).identity;
	int result;

	*origin = (struct device){ .fd = -1 };
	if (lookup->path)
		result = check_named(lookup, wanted.text, origin);
	else if (identity_is_stable(wanted.text))
		result = find_by_identity(lookup, super, wanted.text, origin);
	else
		result = find_by_content(lookup, ssd, super, origin);
	if (result)
		return -1;
	cli_detail("the origin is %s", origin->path);
	return check_is_not_ssd(ssd, super, origin);
}
