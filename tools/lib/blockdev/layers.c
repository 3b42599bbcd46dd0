// SPDX-License-Identifier: GPL-2.0
#include "blockdev/layers.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "blockdev/mapper.h"
#include "util/cli.h"

bool layers_include(const struct device_list *list, dev_t device)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->devices[i] == device)
			return true;
	return false;
}

void layers_add(struct device_list *list, dev_t device)
{
	if (!device || layers_include(list, device))
		return;
	list->devices = cli_grow(list->devices, list->count, sizeof(device));
	list->devices[list->count++] = device;
}

/* What a loop device reads: a block device, or the one with the filesystem of its file. */
static dev_t under_loop(dev_t device)
{
	char path[PATH_MAX];
	struct stat status;

	if (!sysfs_read(device, "loop/backing_file", path, sizeof(path)) || stat(path, &status))
		return 0;
	if (S_ISBLK(status.st_mode))
		return status.st_rdev;
	return major(status.st_dev) ? status.st_dev : 0;
}

struct device_list layers_below(dev_t device)
{
	struct device_list list = {};

	layers_add(&list, device);
	for (size_t next = 0; next < list.count; next++) {
		dev_t layer = list.devices[next];
		struct device_list slaves = sysfs_related(layer, "slaves");

		for (size_t i = 0; i < slaves.count; i++)
			layers_add(&list, slaves.devices[i]);
		free(slaves.devices);
		layers_add(&list, sysfs_whole_disk(layer) ?: under_loop(layer));
	}
	return list;
}

static size_t count_below(dev_t device)
{
	struct device_list list = layers_below(device);

	free(list.devices);
	return list.count;
}

/* A device has more layers beneath it than any of those has. */
static int compare_upper_first(const void *a, const void *b)
{
	return (int)count_below(*(const dev_t *)b) - (int)count_below(*(const dev_t *)a);
}

void layers_sort(struct device_list *list)
{
	if (list->count)
		qsort(list->devices, list->count, sizeof(dev_t), compare_upper_first);
}

/* Asked from above, since a loop device is no holder of what it reads. */
struct device_list layers_above(dev_t device)
{
	struct device_list all = sysfs_list("class/block"), above = {};

	for (size_t i = 0; i < all.count; i++) {
		struct device_list below = layers_below(all.devices[i]);

		if (layers_include(&below, device))
			layers_add(&above, all.devices[i]);
		free(below.devices);
	}
	free(all.devices);
	layers_sort(&above);
	return above;
}

static void note_type(const struct mapper_target *target, void *context)
{
	struct short_text *type = context;

	if (!target->start)
		TEXT_COPY(type->text, target->type);
}

struct short_text layers_target_type(dev_t device)
{
	struct short_text type = {};
	char name[130];

	if (sysfs_read(device, "dm/name", name, sizeof(name)))
		mapper_table(device, note_type, &type);
	return type;
}
