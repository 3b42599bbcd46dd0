// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the SSD from under a mounted volume. What a power cut leaves after each step:
 *
 *	1. Drain, which may take hours.	The cache as it was.
 *	2. Empty the cache.		A cache that loads, in write-around.
 *	3. Record it as detached.	The bare origin under the same name. The SSD is kept out.
 *	4. Map to the origin alone.	The same. On another host the SSD is an empty cache.
 *	5. Erase the SSD.		The same.
 */
#include "ctl.h"
#include "drain.h"
#include "holder.h"
#include "records.h"
#include "retire.h"

#define EMPTYING_ROUNDS 50
#define EMPTYING_PAUSE 0.1

static int empty_cache(struct volume *volume)
{
	if (volume_send(volume, "mode around") || drain_wait_for_mode(volume) ||
	    volume_send(volume, "set write_only=1") || volume_send(volume, "unpin all"))
		return -1;
	/* Fills that were under way still arrive. */
	for (int round = 0; round < EMPTYING_ROUNDS && !cli_interrupted(); round++) {
		if (volume_send(volume, "drop_clean") || volume_send(volume, "commit") ||
		    volume_refresh(volume))
			return -1;
		if (!volume->status.figure[GC_USED_BYTES])
			return 0;
		cli_sleep(EMPTYING_PAUSE);
	}
	return cli_fail("%s", cli_interrupted() ?
				      "interrupted" :
				      "the cache keeps filling; is gcache_warm running?");
}

static void restore_settings(const struct volume *volume, const struct gc_settings *settings)
{
	volume_send(volume, "set write_only=%u", settings->value[GC_SET_WRITE_ONLY]);
	volume_send(volume, "mode %s", gc_mode_name(settings->value[GC_SET_MODE]));
}

/* The settings wait in the record for the next attach. */
static int record_detached(struct origin_record record, const struct gc_status *status)
{
	const u32 *value = status->settings.value;

	origins_set(&record, "mode", gc_mode_name(value[GC_SET_MODE]));
	origins_set(&record, "block_bytes", text_number(status->figure[GC_BLOCK_BYTES]).text);
	for (int i = GC_SET_MODE + 1; i < GC_SETTING_COUNT; i++)
		origins_set(&record, gc_setting_info[i].name,
			    value[i] == gc_setting_info[i].initial ? "" :
								     text_number(value[i]).text);
	/* Should the cache still take dirty data, an epoch of 0 keeps that from counting as stale. */
	if (!(record.flags & ORIGIN_RETIRED))
		origins_set(&record, "epoch",
			    text_number(status->state == GC_STATE_OK ? 0 : status->figure[GC_EPOCH])
				    .text);
	record.flags |= ORIGIN_RETIRED | ORIGIN_DETACHED;
	return records_put(&record);
}

/* What a retired cache still counts as dirty has been given up. */
static bool can_do_without_ssd(const struct volume *volume)
{
	return volume->status.state == GC_STATE_RETIRED || !volume->status.figure[GC_DIRTY_BYTES];
}

static int map_to_origin(struct volume *volume)
{
	struct volume_table table = volume_bare_table(volume->origin, volume->sectors);
	int error = ctl_swap_table(volume, &table, can_do_without_ssd);

	if (error)
		return cli_fail("cannot map %s to its origin: %s", volume->info.name,
				error == -ECANCELED ? "it has dirty data again" : strerror(-error));
	return 0;
}

/* A device that has failed may have gone, and another taken its number. */
static bool erase(struct device *ssd, const u8 *uuid)
{
	struct gc_super super;
	bool erased = !device_open(ssd, DEVICE_WRITE | DEVICE_EXCLUSIVE | DEVICE_QUIET) &&
		      !ssd_read_super(ssd, &super) && !memcmp(super.uuid, uuid, GC_UUID_SIZE) &&
		      !ssd_erase(ssd);

	device_close(ssd);
	return erased;
}

/* The SSD may still serve what was given up, and older data is about to take its place. */
static int check_given_up_data(const struct volume *volume)
{
	u64 dirty = volume->status.figure[GC_DIRTY_BYTES];
	struct holder holder;

	if (volume->status.state != GC_STATE_RETIRED || !dirty || !volume->info.open_count ||
	    !holder_find(volume->info.number, &holder))
		return 0;
	return cli_fail(
		"without its SSD, %s of %s would go back to older data while it is in use: %s",
		text_size(dirty).text, volume->info.name, holder.text);
}

static int check_possible(const struct volume *volume)
{
	const char *name = volume->info.name;

	if (!text_after(volume->info.uuid, VOLUME_UUID_PREFIX))
		return cli_fail("%s was made with dmsetup; load it with gcache_load to detach it",
				name);
	if (records_lie_on(volume->info.number))
		return cli_fail(
			"%s lies on %s, so the boot could not learn that the SSD is gone; do this from a rescue system",
			origins_path(), name);
	if (records_lie_in_ram())
		return cli_fail("%s is in RAM, so the next boot would wait for the SSD",
				origins_path());
	if (records_check_writable())
		return cli_fail("%s keeps its SSD, because the next boot would wait for it", name);
	return check_given_up_data(volume);
}

/* Nothing here outlasts an interrupt or a power cut, and other tools need not wait for it. */
static int drain_first(struct volume *volume)
{
	if (volume->status.state == GC_STATE_OK && volume->status.mode == GC_MODE_BACK &&
	    drain_volume(volume))
		return cli_fail("%s keeps its SSD", volume->info.name);
	return 0;
}

static int switch_over(struct volume *volume, const struct gc_status *before)
{
	bool working = before->state == GC_STATE_OK;
	struct origin_record record;

	if (retire_get_record(volume, &record))
		return -1;
	if (!working)
		return record_detached(record, before) ?: map_to_origin(volume);
	if (!empty_cache(volume)) {
		if (!record_detached(record, before) && !map_to_origin(volume))
			return 0;
		/* Write-back must not come back while the record may say that there is no SSD. */
		if (records_put(&record))
			return cli_fail("%s keeps its SSD, and stays in write-around",
					volume->info.name);
	}
	restore_settings(volume, &before->settings);
	return cli_fail("%s keeps its SSD", volume->info.name);
}

int ctl_detach(struct control *control)
{
	struct volume *volume = &control->volume;
	struct volume seen = *volume;
	struct gc_status before;
	struct device ssd;

	if (check_possible(volume) || drain_first(volume) || ctl_take_turn(volume, seen))
		return -1;
	if (cli_interrupted())
		return cli_fail("interrupted; %s keeps its SSD", volume->info.name);
	if (volume->status.state == GC_STATE_SSD_FAILED &&
	    (retire_volume(volume, false) || volume_refresh(volume)))
		return -1;
	before = volume->status;
	device_from_number(&ssd, volume->ssd);
	if (switch_over(volume, &before))
		return -1;
	if (erase(&ssd, before.uuid))
		records_clear_flags(before.uuid, ORIGIN_RETIRED);
	else
		cli_warn(
			"the SSD was not erased; this host will not use its cache again, and no other must");
	if (before.state == GC_STATE_RETIRED && before.figure[GC_DIRTY_BYTES])
		cli_warn("%s lacks %s that was given up; run fsck before you mount it",
			 volume->info.name, text_size(before.figure[GC_DIRTY_BYTES]).text);
	records_announce();
	printf("%s now runs on %s alone. The SSD %s is free.\n", volume->info.name,
	       sysfs_path(volume->origin).text, ssd.path);
	return 0;
}
