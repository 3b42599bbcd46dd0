// SPDX-License-Identifier: GPL-2.0
/* --drain: writes dirty data back with no module. */
#include <unistd.h>

#include "blockdev/origin_lock.h"
#include "check.h"
#include "ops/conflicts.h"
#include "ops/drain.h"
#include "registry/discovery.h"
#include "registry/seen.h"

#define STEP_MS 50

static u64 dirty_bytes(const struct examination *examination)
{
	return examination->status.stat[GC_DIRTY_BYTES];
}

/* The kernel keeps a loaded cache's devices to itself, but not a second path to them. */
static int check_not_in_use(const struct examination *examination)
{
	return geteuid() ? 0 : conflicts_check_loaded(&examination->origin);
}

static int open_origin(struct examination *examination, struct rescue *rescue)
{
	const struct gc_super *super = &examination->report.super;
	struct device *origin = &examination->origin;

	/* An image is usually a copy, and must not lead to the live origin by itself. */
	if (!examination->ssd.number && !rescue->lookup.path &&
	    (identity_is_stable(super->origin_identity) || text_after(super->origin_path, "/dev/")))
		return cli_fail("%s is an image; name the origin, or an image of it, with --origin",
				examination->ssd.path);
	rescue->lookup.log_is_damaged = examination->salvaged;
	if (origin_lookup_find(&rescue->lookup, &examination->ssd, super, origin))
		return -1;
	origin_lock_preempt(origin->number);
	if (device_open(origin, DEVICE_WRITE | DEVICE_EXCLUSIVE))
		return -1;
	if (origin->number && check_not_in_use(examination))
		return -1;
	if (!origin->number)
		origin->sector_size = super->origin_sector_size;
	backend_set_origin(&examination->backend, origin);
	return 0;
}

static enum check_result refuse(struct examination *examination, enum gc_error err)
{
	examination->err = err;
	if (err == GC_ORIGIN_TOO_SMALL || err == GC_ORIGIN_UNREADABLE)
		cli_error("%s: %s", examination->origin.path, gc_error_text(err));
	else if (err == GC_ORIGIN_CHANGED && (examination->salvaged || examination->old_copy))
		cli_error(
			"%s does not begin as this log last says: it was written to since, by the cache or without it.\n"
			"If it is the right volume, add --accept-changed-origin.",
			examination->origin.path);
	else
		ssd_explain(&examination->ssd, &examination->report.super, err);
	return CHECK_FAILED;
}

static enum check_result conclude(const struct examination *examination)
{
	if (!dirty_bytes(examination))
		return CHECK_SOUND;
	cli_error(
		"%s of dirty data cannot be read from the SSD or is corrupt; the origin has older data there.\n"
		"--list-dirty shows where. Run fsck, and restore the files concerned.",
		text_size(dirty_bytes(examination)).text);
	return CHECK_DAMAGED;
}

/* Not so in a trial on copies, from which the host must conclude nothing. */
static bool is_the_hosts_origin(const struct examination *examination, struct origin_record *record)
{
	const u8 *uuid = examination->report.super.uuid;
	struct volume volume;

	return examination->origin.number && records_find(uuid, record) == 1 &&
	       records_match(record, examination->origin.number) &&
	       !records_cache_runs(uuid, &volume);
}

/* A drain leaves the volume as it is, so the device that an image was taken of stays as good. */
static void note_state(const struct examination *examination)
{
	struct origin_record record;

	if (examination->ssd.number && is_the_hosts_origin(examination, &record))
		seen_note_ssd(&examination->ssd, record.uuid);
}

/* The origin is now in a state that no copy of the cache knows, so all of them are retired. */
static enum check_result conclude_last_resort(struct examination *examination)
{
	struct origin_record record;

	if (is_the_hosts_origin(examination, &record) && !(record.flags & ORIGIN_RELEASED)) {
		bool retired = !records_retire(record.uuid, U64_MAX, NULL);

		examination->retired |= retired;
		if (retired)
			cli_note(
				"the cache is retired: 'gcache_load' starts its SSD empty, and 'gcache_release %s' goes on without it",
				record.name);
		else
			cli_warn(
				"no copy of this cache must be loaded again; run 'gcache_release --discard-dirty-data %s'",
				record.name);
	} else if (examination->ssd.number) {
		cli_note("no copy of this cache must be loaded with %s again; see gcache_destroy",
			 examination->origin.path);
	}
	cli_warn(
		"%s\nRun fsck on it before you mount it, and compare recent files with your backups.",
		examination->salvaged ?
			"the origin has all that could be saved. It lacks what only the missing records knew of,\n"
			"and unsure ranges may hold old or foreign data; --salvage --list-dirty shows them." :
			"the origin may now mix old data with newer.");
	return conclude(examination);
}

/* The SSD still calls the data dirty, so only the host's record can keep it from coming back. */
static enum check_result conclude_copy(struct examination *examination)
{
	const struct gc_super *super = &examination->report.super;
	struct origin_record record;

	if (examination->salvaged || examination->old_copy)
		return conclude_last_resort(examination);
	note_state(examination);
	if (dirty_bytes(examination))
		return conclude(examination);
	if (!examination->retired && examination->ssd.number &&
	    is_the_hosts_origin(examination, &record))
		examination->retired = !records_retire(super->uuid, super->epoch, NULL);
	cli_note(
		"the origin is whole, though the SSD still lists the data as dirty; do not load it again");
	return CHECK_SOUND;
}

static enum check_result copy_as_examined(struct examination *examination)
{
	if (copy_dirty_data(examination))
		return cli_interrupted() ? CHECK_INTERRUPTED : CHECK_FAILED;
	return conclude_copy(examination);
}

static enum check_result copy(struct examination *examination)
{
	cli_note("%s cannot be written, so the dirty data is only copied", examination->ssd.path);
	if (examination_open(examination))
		return refuse(examination, examination->err);
	return copy_as_examined(examination);
}

static int run_core(void *context)
{
	struct examination *examination = context;

	gc_runtime_run_for(STEP_MS);
	gc_get_status(examination->cache, &examination->status);
	return 0;
}

static bool tell(struct gc_cache *cache, const char *message)
{
	char word[32], reply[256] = "", *words[] = { word };

	TEXT_COPY(word, message);
	if (!gc_message(cache, 1, words, reply, sizeof(reply)))
		return true;
	cli_detail("%s: %s", message, reply);
	return false;
}

static enum drain_outcome drain_started(struct examination *examination)
{
	enum drain_outcome outcome = DRAIN_SSD_FAILED;

	if (tell(examination->cache, "retry_lost") && tell(examination->cache, "drain"))
		outcome = drain_follow(&examination->status, run_core, examination, false);
	gc_stop(examination->cache);
	gc_get_status(examination->cache, &examination->status);
	return examination->status.state == GC_STATE_OK ? outcome : DRAIN_SSD_FAILED;
}

static enum check_result drain(struct examination *examination, bool accept_changed_origin)
{
	u64 damage = examination_damage(examination), before = dirty_bytes(examination);
	enum gc_error err = gc_start(examination->cache, accept_changed_origin);
	enum drain_outcome outcome;

	if (err == GC_SSD_UNWRITABLE)
		return copy(examination);
	if (err)
		return refuse(examination, err);
	note_state(examination);
	outcome = drain_started(examination);
	note_state(examination);
	/* What counts is what the SSD says now, not what was in memory. */
	if (examination_open(examination))
		return refuse(examination, examination->err);
	examination->repaired += damage - min_t(u64, damage, examination_damage(examination));
	examination->drained_bytes = before - min_t(u64, before, dirty_bytes(examination));
	if (outcome == DRAIN_INTERRUPTED) {
		cli_error("interrupted; run this again to finish");
		return CHECK_INTERRUPTED;
	}
	if (outcome == DRAIN_SSD_FAILED)
		return copy(examination);
	if (dirty_bytes(examination) == examination->status.stat[GC_LOST_BYTES])
		return conclude(examination);
	cli_error("the origin %s fails writes; repair it, and run this again",
		  examination->origin.path);
	return CHECK_FAILED;
}

static enum check_result refuse_retired(void)
{
	cli_error(
		"the origin went on without this cache, as %s says, so its dirty data is out of date.\n"
		"To lay it over the origin all the same, add --accept-changed-origin, then run fsck.",
		origins_path());
	return CHECK_FAILED;
}

static bool has_work(const struct examination *examination, bool writable)
{
	if (dirty_bytes(examination) || examination->retired)
		return dirty_bytes(examination);
	if (examination->salvaged || examination->old_copy)
		return true;
	/* After a crash, even a cache with nothing dirty has to be stopped in order to say so. */
	return writable && gc_super_may_be_dirty(&examination->report.super);
}

/* An old copy with nothing dirty must not pass for a drain either. */
static int check_age(const struct examination *examination, const struct rescue *rescue)
{
	const struct gc_super *super = &examination->report.super;

	if (examination->old_copy)
		return rescue->accept_old_copy ? 0 : seen_refuse(&examination->ssd, super);
	return examination->retired ? 0 : discovery_check_newest(&examination->ssd, super);
}

enum check_result rescue_drain(struct examination *examination, struct rescue *rescue,
			       bool writable)
{
	enum gc_error err;

	if (!has_work(examination, writable))
		return !examination->retired && check_age(examination, rescue) ? CHECK_FAILED :
										 CHECK_SOUND;
	if (check_age(examination, rescue) || open_origin(examination, rescue))
		return CHECK_FAILED;
	err = examination_check_origin(examination);
	if (err && err != GC_ORIGIN_CHANGED)
		return refuse(examination, err);
	if ((err || examination->retired) && !rescue->accept_changed_origin &&
	    dirty_bytes(examination)) {
		if (copy_is_needless(examination))
			return conclude_copy(examination);
		if (examination->retired)
			return refuse_retired();
		if (!copy_was_cut_short(examination))
			return refuse(examination, err);
		cli_note("finishing a drain that was cut short in its last write");
		rescue->accept_changed_origin = true;
	}
	cli_catch_interrupts();
	if (examination->salvaged || examination->old_copy)
		return copy_as_examined(examination);
	return writable ? drain(examination, rescue->accept_changed_origin) : copy(examination);
}
