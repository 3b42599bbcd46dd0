// SPDX-License-Identifier: GPL-2.0
/*
 * The cache claims its devices, which keeps mounts and md away. It does not keep away other dm
 * devices, which all count as one claimant, nor loop devices and programs, which claim nothing.
 */
#include "blockdev/layers.h"
#include "blockdev/topology.h"
#include "blockdev/writers.h"
#include "inspect.h"

static bool has_target(dev_t device, const char *type)
{
	return !strcmp(layers_target_type(device).text, type);
}

static bool is_in_container(dev_t device)
{
	char version[64];

	return sysfs_read(device, "md/metadata_version", version, sizeof(version)) &&
	       text_after(version, "external:");
}

/* Whether two holders of one device share it by design, though their tables do not show how. */
static bool share_by_design(dev_t ours, dev_t other)
{
	/* The arrays of an IMSM or DDF container, and the container itself */
	if (is_in_container(ours))
		return is_in_container(other);
	/* LVM shows a pool as a linear device on top of it. */
	if (has_target(ours, "thin"))
		return !has_target(other, "thin");
	return has_target(ours, "snapshot") && has_target(other, "snapshot-origin");
}

static void add_holders(struct device_list *suspects, dev_t layer, const struct device_list *own)
{
	struct device_list holders = sysfs_related(layer, "holders");
	dev_t ours = 0;

	for (size_t i = 0; i < holders.count; i++)
		if (layers_include(own, holders.devices[i]))
			ours = holders.devices[i];
	for (size_t i = 0; i < holders.count; i++)
		if (!layers_include(own, holders.devices[i]) &&
		    !(ours && share_by_design(ours, holders.devices[i])))
			layers_add(suspects, holders.devices[i]);
	free(holders.devices);
}

static void add_loops(struct device_list *suspects, const struct device_list *own)
{
	struct device_list all = sysfs_list("class/block");
	char file[2];

	for (size_t i = 0; i < all.count; i++)
		if (!layers_include(own, all.devices[i]) &&
		    sysfs_read(all.devices[i], "loop/backing_file", file, sizeof(file)))
			layers_add(suspects, all.devices[i]);
	free(all.devices);
}

/* The devices that hold a layer or a partition of one, and all loop devices. */
static struct device_list find_suspects(dev_t device, const struct device_list *own)
{
	struct device_list layers = layers_below(device), suspects = {};

	for (size_t i = 0; i < layers.count; i++) {
		struct device_list partitions = sysfs_related(layers.devices[i], ".");

		add_holders(&suspects, layers.devices[i], own);
		for (size_t p = 0; p < partitions.count; p++)
			add_holders(&suspects, partitions.devices[p], own);
		free(partitions.devices);
	}
	free(layers.devices);
	add_loops(&suspects, own);
	return suspects;
}

/* Snapshots are counted apart. */
static bool goes_through_volume_or_snapshot(dev_t suspect, dev_t volume,
					    const struct device_list *own)
{
	struct device_list layers = layers_below(suspect);
	bool found = layers_include(&layers, volume);

	for (size_t i = 0; i < layers.count && !found; i++)
		found = !layers_include(own, layers.devices[i]) &&
			has_target(layers.devices[i], "snapshot");
	free(layers.devices);
	return found;
}

static bool overlaps(dev_t a, dev_t b)
{
	struct device first, second;

	device_from_number(&first, a);
	device_from_number(&second, b);
	return topology_overlap(&first, &second);
}

/* A merge rewrites its LV from beneath. */
static void count_merges(dev_t device, struct tally *tally)
{
	struct device_list layers = layers_below(device);

	for (size_t i = 0; i < layers.count; i++)
		if (has_target(layers.devices[i], "snapshot-merge"))
			tally_add(tally, "a snapshot that is being merged");
	free(layers.devices);
}

static void count_writer(dev_t device, struct tally *tally)
{
	struct device_list nodes;
	struct writer writer;

	/* NBD's client keeps its device open. */
	if (text_after(sysfs_kernel_name(device).text, "nbd"))
		return;
	nodes = sysfs_related(device, ".");
	layers_add(&nodes, device);
	if (writers_find(&nodes, &writer))
		tally_add(tally, writer.text);
	free(nodes.devices);
}

void holders_count(const struct volume *volume, dev_t device, struct tally *tally)
{
	struct device_list own = layers_below(volume->info.number);
	struct device_list suspects = find_suspects(device, &own);
	bool never_written = volume->info.read_only && device == volume->origin;

	for (size_t i = 0; i < suspects.count; i++) {
		dev_t suspect = suspects.devices[i];

		if (!(never_written && sysfs_number(suspect, "ro")) && overlaps(suspect, device) &&
		    !goes_through_volume_or_snapshot(suspect, volume->info.number, &own))
			tally_add(tally, sysfs_path(suspect).text);
	}
	free(suspects.devices);
	free(own.devices);
	count_merges(device, tally);
	count_writer(device, tally);
}
