// SPDX-License-Identifier: GPL-2.0
#include "blockdev/redundancy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "blockdev/layers.h"

static void add(struct redundancy *redundancy, dev_t array, unsigned int missing, bool reshaping)
{
	redundancy->missing += missing;
	if (missing && !redundancy->degraded)
		redundancy->degraded = array;
	if (reshaping && !redundancy->reshaping)
		redundancy->reshaping = array;
}

static void add_md(struct redundancy *redundancy, dev_t array)
{
	unsigned int missing = sysfs_number(array, "md/degraded");
	char state[32], position[32];

	/* RAID0 and linear arrays have no count. */
	if (sysfs_read(array, "md/array_state", state, sizeof(state)) && !strcmp(state, "broken"))
		missing = missing ?: 1;
	/* Unlike sync_action, this also shows a reshape that is frozen or waits for its turn. */
	add(redundancy, array, missing,
	    sysfs_read(array, "md/reshape_position", position, sizeof(position)) &&
		    strcmp(position, "none"));
}

static unsigned int count_other_than(const char *letters, const char *healthy)
{
	unsigned int count = 0;

	for (; *letters; letters++)
		count += !strchr(healthy, *letters);
	return count;
}

/* "raid1 2 Aa 96/128 recover ...": 'a' is not in sync, as all members are in a first resync. */
static void add_raid(struct redundancy *redundancy, dev_t array, const char *status)
{
	char letters[256], action[16];
	bool reshaping, rebuilding;

	if (sscanf(status, "%*s %*u %255s %*s %15s", letters, action) != 2)
		return;
	reshaping = !strcmp(action, "reshape");
	rebuilding = !reshaping && strchr(letters, 'A');
	add(redundancy, array, count_other_than(letters, rebuilding ? "A" : "Aa"), reshaping);
}

/* "2 253:1 253:2 128/128 1 AD ..." */
static void add_mirror(struct redundancy *redundancy, dev_t array, const char *status)
{
	const char *ratio = strchr(status, '/');
	char letters[256];

	if (ratio && sscanf(ratio, "%*s %*u %255s", letters) == 1)
		add(redundancy, array, count_other_than(letters, "A"), false);
}

void redundancy_add_target(struct redundancy *redundancy, dev_t array,
			   const struct mapper_target *target)
{
	if (!strcmp(target->type, "raid"))
		add_raid(redundancy, array, target->parameters);
	else if (!strcmp(target->type, "mirror"))
		add_mirror(redundancy, array, target->parameters);
}

struct reading {
	struct redundancy *redundancy;
	dev_t array;
	bool redundant;
};

static void read_table(const struct mapper_target *target, void *context)
{
	struct reading *reading = context;

	reading->redundant |= !strcmp(target->type, "raid") || !strcmp(target->type, "mirror");
}

static void read_status(const struct mapper_target *target, void *context)
{
	const struct reading *reading = context;

	redundancy_add_target(reading->redundancy, reading->array, target);
}

/* The table comes first, since the status of a thin pool or a dm-cache may wait for its disk. */
static void add_layer(struct redundancy *redundancy, dev_t layer)
{
	struct reading reading = { redundancy, layer, false };
	struct mapper_info info;
	char name[130];

	if (!sysfs_read(layer, "dm/name", name, sizeof(name)))
		add_md(redundancy, layer);
	else if (!mapper_table(layer, read_table, &reading) && reading.redundant)
		mapper_status(name, &info, read_status, &reading);
}

struct redundancy redundancy_of(dev_t device)
{
	struct device_list layers = layers_below(device);
	struct redundancy redundancy = {};

	for (size_t i = 0; i < layers.count; i++)
		add_layer(&redundancy, layers.devices[i]);
	free(layers.devices);
	return redundancy;
}
