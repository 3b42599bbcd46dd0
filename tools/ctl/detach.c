// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the SSD from under a mounted volume. What a power cut leaves after each step:
 *
 *	1. Drain, which may take hours.	The cache as it was.
 *	2. Note the settings.		The same.
 *	3. Empty the cache.		A cache that loads, in write-around and with write_only set.
 *	4. Record it as detached.	The bare origin under the same name. The SSD is kept out.
 *	5. Map to the origin alone.	The same. On another host the SSD is an empty cache.
 *	6. Erase the SSD.		The same.
 */
#include "blockdev/holder.h"
#include "blockdev/topology.h"
#include "ops/drain.h"
#include "ops/retire.h"
#include "ops/warm_socket.h"
#include "registry/intent.h"
#include "registry/pinlist.h"
#include "registry/records.h"
#include "swap.h"

#define EMPTYING_ROUNDS 50
#define EMPTYING_PAUSE 0.1
#define NOTED_MODE "mode_before_detach"
#define NOTED_WRITE_ONLY "write_only_before_detach"

static int stop_filling(struct volume *volume)
{
	if (volume_send(volume, "set write_only=1") || volume_send(volume, "mode around"))
		return -1;
	return drain_wait_for_mode(volume);
}

static int empty_cache(struct volume *volume)
{
	if (volume_send(volume, "unpin all"))
		return -1;
	/* Fills that were under way still arrive. */
	for (int round = 0; round < EMPTYING_ROUNDS && !cli_interrupted(); round++) {
		if (volume_send(volume, "drop_clean") || volume_send(volume, "commit") ||
		    volume_refresh(volume))
			return -1;
		if (!volume->status.stat[GC_USED_BYTES])
			return 0;
		cli_sleep(EMPTYING_PAUSE);
	}
	return cli_fail("%s", cli_interrupted() ?
				      "interrupted" :
				      "the cache keeps filling; is gcache_warm running?");
}

/* The two settings that stop_filling() changes. */
static void note_before(struct origin_record *record, const struct gc_settings *settings)
{
	origins_set(record, NOTED_MODE, settings ? gc_mode_name(settings->value[GC_SET_MODE]) : "");
	origins_set(record, NOTED_WRITE_ONLY,
		    settings ? text_number(settings->value[GC_SET_WRITE_ONLY]).text : "");
}

/* Where a detach that was cut short has changed them, and the administrator has not since. */
static void recall_before(const struct origin_record *record, struct gc_settings *settings)
{
	char text[ORIGIN_TEXT_SIZE];
	u32 *value = settings->value;

	if (value[GC_SET_MODE] == GC_MODE_AROUND && origins_get(record, NOTED_MODE, text))
		gc_setting_parse(GC_SET_MODE, text, &value[GC_SET_MODE]);
	if (value[GC_SET_WRITE_ONLY] && origins_get(record, NOTED_WRITE_ONLY, text))
		gc_setting_parse(GC_SET_WRITE_ONLY, text, &value[GC_SET_WRITE_ONLY]);
}

static void restore_settings(const struct volume *volume, struct origin_record record,
			     const struct gc_settings *settings)
{
	if (volume_send(volume, "mode %s", gc_mode_name(settings->value[GC_SET_MODE])) ||
	    volume_send(volume, "set write_only=%u", settings->value[GC_SET_WRITE_ONLY]))
		return;
	note_before(&record, NULL);
	records_put(&record);
}

void ctl_note_settings(struct origin_record *record, const struct gc_settings *settings,
		       u64 block_bytes)
{
	const u32 *value = settings->value;

	origins_set(record, "mode", gc_mode_name(value[GC_SET_MODE]));
	origins_set(record, "block_bytes", text_number(block_bytes).text);
	for (int i = GC_SET_MODE + 1; i < GC_SETTING_COUNT; i++)
		origins_set(record, gc_setting_info[i].name,
			    value[i] == gc_setting_info[i].initial ? "" :
								     text_number(value[i]).text);
}

static int record_detached(struct origin_record record, const struct gc_status *status)
{
	ctl_note_settings(&record, &status->settings, status->stat[GC_BLOCK_BYTES]);
	/*
	 * Should the cache still take dirty data, an epoch of 0 keeps that from counting as stale.
	 */
	if (!(record.flags & ORIGIN_RETIRED))
		origins_set(&record, "epoch",
			    text_number(status->state == GC_STATE_OK ? 0 : status->stat[GC_EPOCH])
				    .text);
	record.flags |= ORIGIN_RETIRED | ORIGIN_DETACHED;
	return records_put(&record);
}

/* What a retired cache still counts as dirty has been given up. */
static bool can_do_without_ssd(const struct volume *volume)
{
	return volume->status.state == GC_STATE_RETIRED || !volume->status.stat[GC_DIRTY_BYTES];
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
	u64 dirty = volume->status.stat[GC_DIRTY_BYTES];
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

static int leave_working_ssd(struct volume *volume, struct origin_record record,
			     const struct gc_status *before)
{
	bool detached_before = record.flags & ORIGIN_WITHOUT_SSD;
	const char *name = volume->info.name;

	note_before(&record, &before->settings);
	if (records_put(&record))
		return cli_fail("%s keeps its SSD", name);
	if (!stop_filling(volume) && !empty_cache(volume) && !record_detached(record, before) &&
	    !map_to_origin(volume))
		return 0;
	pinlist_ask_to_restore(before->uuid);
	warm_socket_wake();
	/* Write-back must not come back while the record may say that there is no SSD. */
	if (detached_before || records_put(&record))
		return cli_fail("%s keeps its SSD, and stays in write-around", name);
	restore_settings(volume, record, &before->settings);
	return cli_fail("%s keeps its SSD", name);
}

static int switch_over(struct volume *volume, struct gc_status before)
{
	struct origin_record record;

	if (retire_get_record(volume, &record))
		return -1;
	recall_before(&record, &before.settings);
	if (before.state == GC_STATE_OK)
		return leave_working_ssd(volume, record, &before);
	return record_detached(record, &before) ?: map_to_origin(volume);
}

/* What is left to do once the volume maps to its origin. */
struct remainder {
	dev_t ssd;
	u8 uuid[GC_UUID_SIZE];
	u64 lost_bytes;
};

static void note_remainder(const char *name, const struct remainder *remainder)
{
	char text[INTENT_DETAIL_SIZE];

	snprintf(text, sizeof(text), "%u:%u %s %llu", major(remainder->ssd), minor(remainder->ssd),
		 text_uuid(remainder->uuid).text, remainder->lost_bytes);
	intent_end("attach", name);
	intent_begin("detach", name, text);
}

static bool recall_remainder(const char *name, struct remainder *remainder)
{
	char text[INTENT_DETAIL_SIZE], ssd[32], uuid[40];

	return intent_is_pending("detach", name, text) &&
	       sscanf(text, "%31s %39s %llu", ssd, uuid, &remainder->lost_bytes) == 3 &&
	       sysfs_parse_device(ssd, &remainder->ssd) && text_parse_uuid(uuid, remainder->uuid);
}

static void tell_of_pins(const u8 *uuid)
{
	struct pinlist list = pinlist_read(uuid);

	if (list.count)
		printf("The next SSD that is attached gets its pins (%zu).\n", list.count);
	free(list.pins);
}

static int conclude(const struct volume *volume, const struct remainder *remainder, bool resumed)
{
	const char *name = volume->info.name;
	struct device ssd;

	device_from_number(&ssd, remainder->ssd);
	if (erase(&ssd, remainder->uuid))
		records_clear_flags(remainder->uuid, ORIGIN_RETIRED);
	else
		cli_warn("the SSD %s; this host will not use its cache again, and no other must",
			 resumed ? "may not have been erased" : "was not erased");
	if (remainder->lost_bytes)
		cli_warn("%s lacks %s that was given up; run fsck before you mount it", name,
			 text_size(remainder->lost_bytes).text);
	records_announce();
	printf("%s now runs on %s alone. The SSD %s is free.\n", name,
	       sysfs_path(volume->origin).text, ssd.path);
	tell_of_pins(remainder->uuid);
	if (topology_encrypted(volume->origin) && !topology_encrypted(ssd.number))
		cli_warn(
			"%s still holds data of the encrypted origin as plain text; wipe it before it leaves your hands",
			ssd.path);
	else
		cli_note("cached data stays readable on %s until it is overwritten or trimmed",
			 ssd.path);
	fflush(stdout);
	intent_end("detach", name);
	return 0;
}

static int take_over_detached(struct volume *volume)
{
	struct origin_record record;
	struct remainder remainder;

	if (ctl_take_turn(volume, *volume))
		return -1;
	if (!recall_remainder(volume->info.name, &remainder) ||
	    records_find(remainder.uuid, &record) != 1 || !(record.flags & ORIGIN_DETACHED))
		return volume_require_cache(volume);
	return conclude(volume, &remainder, true);
}

int ctl_detach(struct control *control)
{
	struct volume *volume = &control->volume;
	const struct gc_status *status = &volume->status;
	struct volume seen = *volume;
	struct remainder remainder;

	if (ctl_recover(volume))
		return -1;
	if (volume->detached)
		return take_over_detached(volume);
	if (check_possible(volume) || drain_first(volume) || ctl_take_turn(volume, seen))
		return -1;
	if (cli_interrupted())
		return cli_fail("interrupted; %s keeps its SSD", volume->info.name);
	if (status->state == GC_STATE_SSD_FAILED &&
	    (retire_volume(volume, false) || volume_refresh(volume)))
		return -1;
	remainder = (struct remainder){
		.ssd = volume->ssd,
		.lost_bytes = status->state == GC_STATE_RETIRED ? status->stat[GC_DIRTY_BYTES] : 0,
	};
	memcpy(remainder.uuid, status->uuid, GC_UUID_SIZE);
	note_remainder(volume->info.name, &remainder);
	if (!switch_over(volume, *status))
		return conclude(volume, &remainder, false);
	intent_end("detach", volume->info.name);
	return -1;
}
