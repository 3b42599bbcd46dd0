// SPDX-License-Identifier: GPL-2.0
#include "ops/setup.h"

#include <unistd.h>

#include "blockdev/lvm.h"
#include "blockdev/module.h"
#include "blockdev/topology.h"
#include "cache/volume.h"
#include "format/layout.h"
#include "registry/discovery.h"
#include "registry/origin_lookup.h"
#include "registry/records.h"

bool setup_valid_block_size(uint64_t bytes)
{
	return is_power_of_2(bytes) && bytes >= GC_BLOCK_SIZE &&
	       bytes <= GC_REGION_BLOCKS * GC_BLOCK_SIZE;
}

static uint64_t size_argument(int option)
{
	uint64_t bytes;

	if (!text_parse_size(optarg, &bytes) || !bytes)
		cli_usage_error("-%c '%s' is not a size; give " TEXT_SIZE_HINT, option, optarg);
	return bytes;
}

static bool switch_argument(const char *name)
{
	if (strcasecmp(optarg, "on") && strcasecmp(optarg, "off"))
		cli_usage_error("%s takes on or off, not '%s'", name, optarg);
	return !strcasecmp(optarg, "on");
}

void setup_option(struct setup *setup, int option)
{
	if (option == OPTION_CHECKSUMS)
		setup->without_checksums = !switch_argument("--checksums");
	setup->wipe |= option == OPTION_WIPE;
	setup->discard_dirty_data |= option == OPTION_DISCARD_DIRTY_DATA;
	if (option == 's')
		setup->size_bytes = size_argument(option);
	if (option != 'b')
		return;
	setup->block_bytes = size_argument(option);
	if (!setup_valid_block_size(setup->block_bytes))
		cli_usage_error(
			"-b %s is %s, and must be a power of two from 4k to 256k (a bare number counts sectors)",
			optarg, text_size(setup->block_bytes).text);
}

/* dm passes zones up. A host-aware disk takes any write, and so does dm-zoned. */
static int refuse_zoned(const struct device *device, const char *role)
{
	char model[32];

	sysfs_read(sysfs_whole_disk(device->number) ?: device->number, "queue/zoned", model,
		   sizeof(model));
	if (strcmp(model, "host-managed"))
		return 0;
	return cli_fail("the %s %s is a zoned device, which takes writes only in order.\n"
			"Use another device, or put dm-zoned on top of this one.",
			role, device->path);
}

/*
 * A volume's identity changes with its SSD, udev does not hide it as an origin, and at shutdown
 * the lower cache may stop making room before the upper one has finished.
 */
static int refuse_stacked(const struct device *device, const char *role)
{
	struct volume_list list;
	int result = volume_list(&list);

	for (size_t i = 0; i < list.count && !result; i++) {
		const struct mapper_info *info = &list.volumes[i].info;
		struct device volume;

		device_from_number(&volume, info->number);
		if (topology_contains(device->number, info->number) &&
		    topology_overlap(device, &volume))
			result = cli_fail(
				"the %s %s is, or lies on, the cache %s, and caches cannot be stacked.\n"
				"Choose another device, or give %s a better SSD with gcache_ctl.",
				role, device->path, info->name, info->name);
	}
	free(list.volumes);
	return result;
}

static int check_device(const struct device *device, const char *role, bool written)
{
	if (!device->number)
		return 0;
	if (written && sysfs_number(device->number, "ro"))
		return cli_fail("%s is read-only, and has to be written", device->path);
	return refuse_zoned(device, role) ?: geteuid() ? 0 : refuse_stacked(device, role);
}

static int refuse_partial_sector(const struct device *origin)
{
	dev_t disk = sysfs_whole_disk(origin->number) ?: origin->number;
	unsigned int bytes = sysfs_number(disk, "queue/logical_block_size") ?: GC_SECTOR_SIZE;

	if (!(sysfs_number(origin->number, "size") * GC_SECTOR_SIZE % bytes))
		return 0;
	return cli_fail(
		"the origin %s ends within a sector, which device-mapper cannot map; make its size a multiple of %u bytes",
		origin->path, bytes);
}

int setup_check_devices(const struct setup *setup)
{
	if (origin_lookup_check_apart(&setup->ssd, &setup->origin) ||
	    refuse_partial_sector(&setup->origin))
		return -1;
	return check_device(&setup->ssd, "SSD", true) ?:
							check_device(&setup->origin, "origin", false);
}

/* What the module does with the origin as a cache starts. */
static int try_origin(const struct device *origin, bool written)
{
	size_t bytes = min_t(u64, GC_FINGERPRINT_SECTORS, origin->sectors) * GC_SECTOR_SIZE;
	void *area = device_buffer(bytes);
	int error = device_read(origin, area, bytes, 0) ?: written ? device_flush(origin) : 0;

	free(area);
	return error ? cli_fail("%s: %s", origin->path, gc_error_text(GC_ORIGIN_UNREADABLE)) : 0;
}

static int check_origin(const struct setup *setup)
{
	const struct device *origin = &setup->origin;
	bool written = !(setup->super.flags & GC_SUPER_READ_ONLY_ORIGIN);

	if (!origin->number)
		return 0;
	if (written && sysfs_number(origin->number, "ro"))
		return cli_fail("the origin %s is read-only, and has to be written", origin->path);
	return try_origin(origin, written);
}

/* It has never run, so it holds nothing. */
static bool is_own_leftover(const struct setup *setup)
{
	const struct ssd_content *old = &setup->old;

	return setup->resumed && old->has_super && !old->super.epoch &&
	       !strcmp(old->super.name, setup->super.name);
}

static int check_old_content(struct setup *setup)
{
	const struct signature *found = &setup->old.signature;
	const char *hint = "If it is the origin, swap the operands: the SSD comes first.";

	if (ssd_content_read(&setup->ssd, &setup->old))
		return -1;
	if (!setup->discard_dirty_data && ssd_content_refuse_dirty(&setup->ssd, &setup->old))
		return -1;
	if (!*found->description || setup->wipe || is_own_leftover(setup))
		return 0;
	if (found->cache)
		hint = setup->old.ours ? "gcache_load starts that cache again." :
					 "Make sure that no boot script still loads it.";
	return cli_fail("the SSD %s holds %s.\n%s To overwrite it, add --wipe.", setup->ssd.path,
			found->description, hint);
}

static bool gets_checksums(const struct setup *setup)
{
	if (setup->without_checksums || !setup->ssd.number || !module_lacks_checksums())
		return !setup->without_checksums;
	cli_warn(
		"the loaded module is too old for checksums; after a reboot, run 'gcache_ctl %s upgrade'",
		setup->super.name);
	return false;
}

static int plan_layout(struct setup *setup)
{
	u32 extent_blocks = setup->block_bytes / GC_BLOCK_SIZE ?: GC_DEFAULT_EXTENT_BLOCKS;
	u64 room = setup->ssd.sectors * GC_SECTOR_SIZE, bytes = setup->size_bytes ?: room;

	if (bytes > room)
		return cli_fail("-s asks for %s (%llu bytes), but %s has only %s (%llu)",
				text_size(bytes).text, bytes, setup->ssd.path, text_size(room).text,
				room);
	if (gc_layout_plan(bytes / GC_BLOCK_SIZE, extent_blocks, &setup->super.layout))
		return cli_fail(
			"%s is too small: it gives %s, and a cache needs at least %s",
			setup->size_bytes ? "-s (a bare number counts sectors)" : setup->ssd.path,
			text_size(bytes).text,
			text_size(gc_layout_min_blocks(extent_blocks) * GC_BLOCK_SIZE).text);
	setup->super.layout.checksums = gets_checksums(setup);
	return 0;
}

void setup_warn_of_ram(dev_t ssd)
{
	dev_t ram = topology_ram_disk(ssd);
	char below[300] = "";

	if (!ram)
		return;
	if (ram != ssd)
		snprintf(below, sizeof(below), " (on %s)", sysfs_path(ram).text);
	cli_warn(
		"the SSD %s keeps its data in RAM%s. In write-back, each reboot or power cut\n"
		"loses what was not written back, even after fsync. The modes thru and around lose nothing.",
		sysfs_path(ssd).text, below);
}

void setup_warn(const struct setup *setup)
{
	const struct device *ssd = &setup->ssd, *origin = &setup->origin;

	if (!identity_is_stable(setup->super.origin_identity))
		cli_warn(
			"%s has no stable identity (md or dm UUID, partition UUID, WWID or serial).\n"
			"It is known only by its path, size and first 128 KiB: under another name it needs\n"
			"'gcache_load --origin', and nothing keeps it from being mounted without its cache.",
			origin->path);
	if (topology_encrypted(origin->number) && !topology_encrypted(ssd->number))
		cli_warn("%s is encrypted, but the SSD %s will hold its data as plain text.\n"
			 "Put the encryption on top of the cache, or encrypt the SSD too.",
			 origin->path, ssd->path);
	if (setup->super.layout.area[GC_AREA_DATA].blocks * GC_BLOCK_SECTORS > origin->sectors)
		cli_warn("the SSD %s is larger than the origin %s; are they the right way round?",
			 ssd->path, origin->path);
	if (setup->super.settings.value[GC_SET_MODE] == GC_MODE_BACK)
		setup_warn_of_ram(ssd->number);
	if (!(setup->super.flags & GC_SUPER_READ_ONLY_ORIGIN))
		lvm_warn_of_snapshots(setup->super.name, origin);
}

int setup_plan(struct setup *setup, const char *dataset_version)
{
	const struct device *coarser =
		setup->ssd.sector_size > setup->origin.sector_size ? &setup->ssd : &setup->origin;

	if (coarser->sector_size > GC_BLOCK_SIZE)
		return cli_fail("%s: %s", coarser->path, gc_error_text(GC_BAD_SECTOR_SIZE));
	if (check_origin(setup) || check_old_content(setup) || plan_layout(setup))
		return -1;
	ssd_set_origin(&setup->super, &setup->origin, dataset_version);
	return 0;
}

int setup_write(struct setup *setup)
{
	const u8 *old = setup->old.has_super && !setup->old.older ? setup->old.super.uuid : NULL;

	if (*setup->old.signature.description)
		cli_note("overwriting %s on %s", setup->old.signature.description, setup->ssd.path);
	if (ssd_format(&setup->ssd, &setup->super))
		return -1;
	if (!setup->ssd.number || !setup->origin.number)
		return 0;
	if (!records_enter(&setup->super, setup->super.name, &setup->ssd, &setup->origin,
			   old && !discovery_finds_copy(old) ? old : NULL))
		return 0;
	ssd_erase(&setup->ssd);
	return -1;
}

int setup_read_back(struct setup *setup)
{
	enum gc_error err;

	if (device_open(&setup->ssd, 0) || device_open(&setup->origin, 0))
		return -1;
	err = ssd_read_super(&setup->ssd, &setup->super);
	return err ? ssd_explain(&setup->ssd, &setup->super, err) : 0;
}

void setup_close(struct setup *setup)
{
	device_close(&setup->ssd);
	device_close(&setup->origin);
}

void setup_undo(struct setup *setup)
{
	if (!device_open(&setup->ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE) && !ssd_erase(&setup->ssd))
		records_forget(setup->super.uuid);
	device_close(&setup->ssd);
}
