// SPDX-License-Identifier: GPL-2.0
#include "blockdev/holder.h"

#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "blockdev/mapper.h"
#include "blockdev/sysfs.h"

#define DESCRIBE(holder, ...) (snprintf((holder)->text, sizeof((holder)->text), __VA_ARGS__) > 0)

static bool is_node_of(const char *path, dev_t device)
{
	struct stat status;

	return text_after(path, "/dev/") && !stat(path, &status) && S_ISBLK(status.st_mode) &&
	       status.st_rdev == device;
}

/* Both /proc/mounts and /proc/swaps begin each line with a device. */
static bool listed_in(const char *table, dev_t device, struct device_path *second_field)
{
	FILE *stream = setmntent(table, "re");
	const struct mntent *entry;

	if (!stream)
		return false;
	while ((entry = getmntent(stream)) && !is_node_of(entry->mnt_fsname, device))
		;
	if (entry)
		TEXT_COPY(second_field->text, entry->mnt_dir);
	endmntent(stream);
	return entry;
}

static bool describe_upper(dev_t upper, const char *subject, struct holder *holder)
{
	char uuid[130], name[130];

	sysfs_read(upper, "dm/uuid", uuid, sizeof(uuid));
	if (!sysfs_read(upper, "dm/name", name, sizeof(name)))
		return DESCRIBE(holder, "%s is a member of %s; use that device, or stop it first",
				subject, sysfs_path(upper).text);
	if (text_after(uuid, VOLUME_UUID_PREFIX))
		return DESCRIBE(
			holder,
			"%s belongs to the loaded cache %s; run 'gcache_remove %s' first.\nTo share an SSD between caches, give each a partition or logical volume of it.",
			subject, name, name);
	return DESCRIBE(holder, "%s lies under %s; use that device, or remove it first", subject,
			sysfs_path(upper).text);
}

static bool find_direct(dev_t device, const char *subject, struct holder *holder)
{
	struct device_list uppers = sysfs_related(device, "holders");
	dev_t upper = uppers.count ? uppers.devices[0] : 0;
	struct device_path place;

	free(uppers.devices);
	if (upper)
		return describe_upper(upper, subject, holder);
	if (listed_in("/proc/self/mounts", device, &place))
		return DESCRIBE(holder, "%s is mounted on %s; unmount it first", subject,
				place.text);
	if (listed_in("/proc/swaps", device, &place))
		return DESCRIBE(holder, "%s is swap space; run swapoff first", subject);
	return false;
}

static bool find_on_relative(const char *relation, dev_t relative, struct holder *holder)
{
	char subject[300];

	snprintf(subject, sizeof(subject), "its %s %s", relation, sysfs_path(relative).text);
	return find_direct(relative, subject, holder);
}

static bool find_on_partitions(dev_t device, struct holder *holder)
{
	struct device_list partitions = sysfs_related(device, ".");
	bool found = false;

	for (size_t i = 0; i < partitions.count && !found; i++)
		found = find_on_relative("partition", partitions.devices[i], holder);
	free(partitions.devices);
	return found;
}

bool holder_find(dev_t device, struct holder *holder)
{
	dev_t disk = device ? sysfs_whole_disk(device) : 0;

	TEXT_COPY(holder->text, "another program has it open; 'fuser -v' shows which");
	return device && (find_direct(device, "it", holder) || find_on_partitions(device, holder) ||
			  (disk && find_on_relative("disk", disk, holder)));
}
