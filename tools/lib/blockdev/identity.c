// SPDX-License-Identifier: GPL-2.0
#include "blockdev/identity.h"

#include <blkid.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "util/cli.h"

#define VALUE_SIZE 512
#define LUKS_UUID_LENGTH (sizeof("CRYPT-LUKS2-") - 1 + 32)

static bool read_md(dev_t device, char *value)
{
	/* Without a superblock of md's own, the UUID is blank or made up at each assembly. */
	if (!sysfs_read(device, "md/metadata_version", value, VALUE_SIZE) ||
	    !isdigit((unsigned char)*value))
		return false;
	return sysfs_read(device, "md/uuid", value, VALUE_SIZE);
}

static bool read_dm(dev_t device, char *value)
{
	if (!sysfs_read(device, "dm/uuid", value, VALUE_SIZE))
		return false;
	/*
	 * cryptsetup appends the name that the device was opened under; plain mode has only that.
	 */
	if (text_after(value, "CRYPT-LUKS"))
		value[LUKS_UUID_LENGTH] = '\0';
	return !text_after(value, "CRYPT-PLAIN-");
}

static bool read_partuuid(dev_t device, char *value)
{
	const char *uuid;
	blkid_probe probe;
	bool found;

	if (!sysfs_whole_disk(device))
		return false;
	probe = blkid_new_probe_from_filename(sysfs_node(device).text);
	if (!probe)
		return false;
	blkid_probe_enable_superblocks(probe, false);
	blkid_probe_enable_partitions(probe, true);
	blkid_probe_set_partitions_flags(probe, BLKID_PARTS_ENTRY_DETAILS);
	found = !blkid_do_fullprobe(probe) &&
		!blkid_probe_lookup_value(probe, "PART_ENTRY_UUID", &uuid, NULL);
	if (found)
		text_copy(value, VALUE_SIZE, uuid);
	blkid_free_probe(probe);
	return found;
}

static bool read_rbd(dev_t device, char *value)
{
	char cluster[64], pool[32], image[128], snapshot[32];

	if (!sysfs_read(device, "device/cluster_fsid", cluster, sizeof(cluster)) ||
	    !sysfs_read(device, "device/pool_id", pool, sizeof(pool)) ||
	    !sysfs_read(device, "device/image_id", image, sizeof(image)))
		return false;
	sysfs_read(device, "device/snap_id", snapshot, sizeof(snapshot));
	snprintf(value, VALUE_SIZE, "%s/%s/%s@%s", cluster, pool, image, snapshot);
	return true;
}

static bool read_nbd(dev_t device, char *value)
{
	return sysfs_read(device, "backend", value, VALUE_SIZE);
}

static bool read_wwid(dev_t device, char *value)
{
	return sysfs_read(device, "wwid", value, VALUE_SIZE) ||
	       sysfs_read(device, "device/wwid", value, VALUE_SIZE);
}

static bool read_serial(dev_t device, char *value)
{
	return sysfs_read(device, "serial", value, VALUE_SIZE) ||
	       sysfs_read(device, "device/serial", value, VALUE_SIZE);
}

static bool read_for_this_boot(dev_t device, char *value)
{
	uint64_t sequence = sysfs_number(device, "diskseq");
	char boot[40];

	if (!sequence || !sysfs_read_file("/proc/sys/kernel/random/boot_id", boot, sizeof(boot)))
		return false;
	snprintf(value, VALUE_SIZE, "%s/%" PRIu64, boot, sequence);
	return true;
}

static const struct {
	const char *prefix;
	bool (*read)(dev_t device, char *value);
} kinds[] = {
	{ "md:", read_md },
	{ "dm:", read_dm },
	{ "partuuid:", read_partuuid },
	{ "rbd:", read_rbd },
	{ "nbd:", read_nbd },
	{ "wwid:", read_wwid },
	{ "serial:", read_serial },
	{ "none:", read_for_this_boot },
};

static struct identity compose(const char *prefix, const char *value)
{
	struct identity identity;
	char *rest = stpcpy(identity.text, prefix);
	size_t room = sizeof(identity.text) - strlen(prefix);
	const size_t hash_length = 17;

	/* A long value may differ from another only at its end. */
	if (!text_escape(rest, room - hash_length, value))
		sprintf(rest + strlen(rest), "+%016" PRIx64,
			(uint64_t)XXH64(value, strlen(value), 0));
	return identity;
}

struct identity identity_of(dev_t device)
{
	char value[VALUE_SIZE];

	for (size_t i = 0; device && i < CLI_COUNT(kinds); i++)
		if (kinds[i].read(device, value))
			return compose(kinds[i].prefix, value);
	return (struct identity){ "none" };
}

bool identity_is_stable(const char *identity)
{
	return *identity && !text_after(identity, "none");
}

struct device_list identity_find(const char *identity)
{
	struct device_list list = sysfs_list("class/block");
	bool partition = text_after(identity, "partuuid:");
	size_t kept = 0;

	for (size_t i = 0; i < list.count; i++) {
		dev_t device = list.devices[i];

		/* Only a partition's identity takes a read, so no other search wakes a disk. */
		if (partition == !!sysfs_whole_disk(device) && sysfs_readable(device) &&
		    !strcmp(identity_of(device).text, identity))
			list.devices[kept++] = device;
	}
	list.count = kept;
	return list;
}

dev_t identity_twin(dev_t device)
{
	struct identity identity = identity_of(device);
	struct device_list found = {};
	dev_t twin = 0;

	if (identity_is_stable(identity.text))
		found = identity_find(identity.text);
	for (size_t i = 0; i < found.count; i++)
		if (found.devices[i] != device)
			twin = found.devices[i];
	free(found.devices);
	return twin;
}

static bool are_twins(dev_t a, dev_t b)
{
	struct identity identity;

	if (!a || !b || a == b)
		return false;
	identity = identity_of(a);
	return identity_is_stable(identity.text) && !strcmp(identity.text, identity_of(b).text);
}

bool identity_is_shared(dev_t a, dev_t b)
{
	return are_twins(a, b) || are_twins(sysfs_whole_disk(a), b) ||
	       are_twins(a, sysfs_whole_disk(b));
}
