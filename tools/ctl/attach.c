// SPDX-License-Identifier: GPL-2.0
/*
 * Puts an SSD under a mounted volume. What a power cut leaves after each step:
 *
 *         1. Format the SSD.      An empty cache, which is right with the origin whether it loads
 *     or not.
 * 	2. Record it.		An empty cache that the boot waits for.
 * 	3. Map through it.	A cache like any other.
 */
#include <sys/stat.h>

#include "blockdev/module.h"
#include "blockdev/topology.h"
#include "cache/ram.h"
#include "ops/activate.h"
#include "ops/conflicts.h"
#include "ops/warm_socket.h"
#include "registry/intent.h"
#include "registry/pinlist.h"
#include "registry/records.h"
#include "swap.h"

static void recall_settings(struct setup *setup, const struct origin_record *record)
{
	char text[ORIGIN_TEXT_SIZE];
	uint64_t bytes;

	gc_settings_complete(&setup->super.settings);
	for (int i = 0; i < GC_SETTING_COUNT; i++)
		if (origins_get(record, gc_setting_info[i].name, text))
			gc_setting_parse(i, text, &setup->super.settings.value[i]);
	if (!setup->block_bytes && origins_get(record, "block_bytes", text) &&
	    text_parse_number(text, &bytes) && setup_valid_block_size(bytes))
		setup->block_bytes = bytes;
}

/* The volume's own stale cache is nobody's data, and knows the settings. */
static void recall_own_cache(struct setup *setup, struct origin_record *record)
{
	struct gc_super old;

	if (ssd_read_super(&setup->ssd, &old) || memcmp(old.uuid, record->uuid, GC_UUID_SIZE))
		return;
	setup->wipe = true;
	if (record->flags & ORIGIN_DETACHED)
		return;
	setup->super.settings = old.settings;
	setup->block_bytes = setup->block_bytes ?: old.layout.extent_blocks * GC_BLOCK_SIZE;
	ctl_note_settings(record, &old.settings, setup->block_bytes);
}

static int describe_cache(struct control *control, struct origin_record *record)
{
	const struct mapper_info *info = &control->volume.info;
	struct setup *setup = &control->setup;
	u32 *mode = &setup->super.settings.value[GC_SET_MODE];

	TEXT_COPY(setup->super.name, *record->name ? record->name : info->name);
	setup->super.flags = (info->read_only ? GC_SUPER_READ_ONLY_ORIGIN : 0) |
			     (record->flags & ORIGIN_OPTIONAL_SSD ? GC_SUPER_OPTIONAL_SSD : 0);
	recall_settings(setup, record);
	recall_own_cache(setup, record);
	if (control->mode || info->read_only)
		*mode = ctl_expect_mode(control->mode ?: "around");
	return ctl_allow_mode(setup->super.flags, *mode);
}

static int plan(struct control *control, struct origin_record *record)
{
	const struct volume *volume = &control->volume;
	struct setup *setup = &control->setup;
	char version[ORIGIN_TEXT_SIZE];

	device_from_number(&setup->origin, volume->origin);
	if (setup_check_devices(setup) ||
	    device_open(&setup->ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE) ||
	    device_open(&setup->origin, 0) || conflicts_check_loaded(&setup->ssd))
		return -1;
	if (setup->origin.sectors < volume->sectors)
		return cli_fail("the origin %s has shrunk to %s; restore its size",
				setup->origin.path,
				text_size(setup->origin.sectors * GC_SECTOR_SIZE).text);
	setup->origin.sectors = volume->sectors;
	origins_get(record, "version", version);
	return describe_cache(control, record) ?: setup_plan(setup, version);
}

static int prepare(struct control *control, struct origin_record *record)
{
	struct setup *setup = &control->setup;
	const char *name = control->volume.info.name;

	if (plan(control, record) || conflicts_check_recorded(name, &setup->ssd, &setup->origin) ||
	    records_check_replaceable(&setup->super, setup->super.name, &setup->origin) ||
	    ram_check(&setup->super.layout) || module_require())
		return -1;
	setup_warn(setup);
	return 0;
}

/* A new SSD that would be refused must not cost the failed one its place. */
static int detach_failed_ssd(struct control *control)
{
	struct control trial = *control;
	struct origin_record record;
	struct device failed;
	int result = 0;

	device_from_number(&failed, control->volume.ssd);
	if (!topology_overlap(&trial.setup.ssd, &failed)) {
		records_find_origin(trial.volume.origin, &record);
		result = plan(&trial, &record);
		setup_close(&trial.setup);
	}
	return result ?: ctl_detach(control);
}

static int map_through_cache(struct volume *volume, struct setup *setup)
{
	struct volume_table table = volume_cache_table(setup->ssd.number, volume->origin,
						       volume->sectors, setup->super.uuid, false);
	int error = ctl_swap_table(volume, &table, NULL);

	return error ? activate_explain(&setup->super, &setup->ssd, &setup->origin, error) : 0;
}

static int find_ssd(struct device *ssd, const char *path, const struct volume *volume)
{
	if (device_find(ssd, path) || device_require_block(ssd))
		return -1;
	if (topology_contains(ssd->number, volume->info.number))
		return cli_fail("%s lies on %s itself; name a separate device", path,
				volume->info.name);
	return 0;
}

static bool holds_usr(const struct volume *volume)
{
	struct stat status;

	return !stat("/usr", &status) && topology_contains(status.st_dev, volume->info.number);
}

static int announce(const struct volume *volume)
{
	if (records_announce() || !(records_lie_on(volume->info.number) || holds_usr(volume)))
		return 0;
	return cli_fail(
		"%s stays without its SSD: an old initramfs could start the system from the bare origin",
		volume->info.name);
}

static int write_and_map(struct volume *volume, struct setup *setup,
			 const struct origin_record *record)
{
	bool listed = *record->name;

	/* The format erases the settings that were taken from the volume's own cache. */
	if (listed && setup->old.has_super && !(record->flags & ORIGIN_DETACHED) &&
	    records_put(record))
		cli_warn("if this is interrupted, the cache's settings go back to their defaults");
	if (setup_write(setup))
		return -1;
	setup_close(setup);
	if (!announce(volume) && !map_through_cache(volume, setup))
		return 0;
	if (listed)
		records_put(record);
	setup_undo(setup);
	records_announce();
	return -1;
}

static void restore_pins(const u8 *uuid)
{
	struct pinlist list = pinlist_read(uuid);

	if (list.count && warm_socket_wake())
		printf("Its pins (%zu) are being warmed again; 'gcache_warm --list' shows how far.\n",
		       list.count);
	else if (list.count)
		cli_warn("its pins are warmed again only once 'gcache_warm --serve' runs");
	free(list.pins);
}

static int conclude(const struct volume *volume, const struct setup *setup)
{
	const char *name = volume->info.name;

	activate_finish(name, &setup->super, volume->origin);
	activate_watcher(name);
	printf("%s now has %s of cache on %s, in mode %s.\n", name,
	       text_size(volume->status.stat[GC_CACHE_BYTES]).text, setup->ssd.path,
	       gc_mode_name(setup->super.settings.value[GC_SET_MODE]));
	restore_pins(setup->super.uuid);
	fflush(stdout);
	intent_end("attach", name);
	return 0;
}

static int take_over_attached(struct volume *volume, struct setup *setup)
{
	const char *name = volume->info.name;

	if (!setup->resumed || volume->ssd != setup->ssd.number)
		return cli_fail("%s has the SSD %s; run 'gcache_ctl %s detach' first", name,
				sysfs_path(volume->ssd).text, name);
	device_from_number(&setup->origin, volume->origin);
	if (setup_read_back(setup))
		return -1;
	setup_close(setup);
	return conclude(volume, setup);
}

int ctl_attach(struct control *control)
{
	struct volume *volume = &control->volume;
	struct setup *setup = &control->setup;
	const char *name = volume->info.name;
	char intent[INTENT_DETAIL_SIZE], earlier[INTENT_DETAIL_SIZE];
	struct origin_record record;

	if (ctl_recover(volume) || find_ssd(&setup->ssd, *control->operands, volume))
		return -1;
	snprintf(intent, sizeof(intent), "%jx %ju %ju %s", (uintmax_t)setup->ssd.number,
		 (uintmax_t)setup->size_bytes, (uintmax_t)setup->block_bytes, control->mode ?: "");
	setup->resumed = intent_is_pending("attach", name, earlier) && !strcmp(earlier, intent);
	if (!volume->detached && volume->status.state == GC_STATE_OK)
		return take_over_attached(volume, setup);
	if ((!volume->detached && detach_failed_ssd(control)) || ctl_take_turn(volume, *volume))
		return -1;
	records_find_origin(volume->origin, &record);
	if (prepare(control, &record))
		return -1;
	/* To stop half-way would leave the next boot waiting for an SSD that seems unused. */
	cli_catch_interrupts();
	intent_end("detach", name);
	intent_begin("attach", name, intent);
	if (!write_and_map(volume, setup, &record))
		return conclude(volume, setup);
	pinlist_hand_over(setup->super.uuid, record.uuid);
	intent_end("attach", name);
	return -1;
}
