// SPDX-License-Identifier: GPL-2.0
#include "cache/md.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "blockdev/redundancy.h"
#include "blockdev/sysfs.h"
#include "blockdev/topology.h"
#include "cache/volume.h"
#include "util/cli.h"

#define STRIPE_CACHE "md/stripe_cache_size"
#define DEFAULT_PAGES 256
/*
 * For each member. With less than a batch of writeback, md breaks stripes and reads for the rest.
 */
#define WANTED_PAGES "4096"

static void enlarge_stripe_cache(dev_t array)
{
	struct short_text name = sysfs_kernel_name(array);
	int error;

	/* The more stripes a reshape has under way, the likelier md is to spoil one. */
	if (redundancy_of(array).reshaping == array) {
		cli_detail("%s: stripe_cache_size stays, as the array is reshaping", name.text);
		return;
	}
	error = sysfs_write(array, STRIPE_CACHE, WANTED_PAGES);
	if (error)
		cli_warn("cannot set /sys/block/%s/" STRIPE_CACHE " to " WANTED_PAGES
			 ": %s; writeback may be slow until it is",
			 name.text, strerror(-error));
	else
		cli_detail("%s: stripe_cache_size is now " WANTED_PAGES, name.text);
}

static bool is_md(dev_t device)
{
	char level[32];

	return sysfs_read(device, "md/level", level, sizeof(level));
}

/* An older module refuses the message, and all that is lost without it is speed. */
void md_tell_start(const struct volume *volume)
{
	struct device_list all = sysfs_list("class/block");
	char message[64] = "array_start unknown";
	uint64_t sector;

	for (size_t i = 0; i < all.count; i++)
		if (is_md(all.devices[i]) &&
		    topology_locate(volume->origin, all.devices[i], &sector))
			snprintf(message, sizeof(message), "array_start %" PRIu64, sector);
	free(all.devices);
	if (!volume->detached && !mapper_message(volume->info.name, message, NULL))
		cli_detail("%s: %s", volume->info.name, message);
}

void md_prepare(dev_t origin, const struct gc_super *super)
{
	struct device_list all;
	struct volume volume;

	if (super->flags & GC_SUPER_READ_ONLY_ORIGIN)
		return;
	all = sysfs_list("class/block");
	for (size_t i = 0; i < all.count; i++)
		if (sysfs_number(all.devices[i], STRIPE_CACHE) == DEFAULT_PAGES &&
		    topology_contains(origin, all.devices[i]))
			enlarge_stripe_cache(all.devices[i]);
	free(all.devices);
	if (!is_md(origin) && volume_find_uuid(super->uuid, &volume))
		md_tell_start(&volume);
}
