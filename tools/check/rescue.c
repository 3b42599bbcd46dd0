// SPDX-License-Identifier: GPL-2.0
/* --drain: brings dirty data home with no module. */
#include "check.h"
#include "drain.h"
#include "guard.h"
#include "records.h"

#define STEP_MS 50

static u64 dirty_bytes(const struct examination *examination)
{
	return examination->status.figure[GC_DIRTY_BYTES];
}

static int open_origin(struct examination *examination, struct rescue *rescue)
{
	const struct gc_super *super = &examination->report.super;
	struct device *origin = &examination->origin;

	/* An image is usually a copy, and must not lead to the live origin by itself. */
	if (!examination->ssd.number && !rescue->pairing.path &&
	    (identity_is_stable(super->origin_identity) || text_after(super->origin_path, "/dev/")))
		return cli_fail("%s is an image; name the origin, or an image of it, with --origin",
				examination->ssd.path);
	if (pairing_find_origin(&rescue->pairing, &examination->ssd, super, origin))
		return -1;
	guard_yield(origin->number);
	if (device_open(origin, DEVICE_WRITE | DEVICE_EXCLUSIVE))
		return -1;
	if (!origin->number)
		origin->sector_size = super->origin_sector_size;
	backend_set_origin(&examination->backend, origin);
	return 0;
}

static enum verdict refuse(struct examination *examination, enum gc_refusal refusal)
{
	examination->refusal = refusal;
	if (refusal == GC_ORIGIN_TOO_SMALL || refusal == GC_ORIGIN_UNREADABLE)
		cli_error("%s: %s", examination->origin.path, gc_refusal_text(refusal));
	else
		ssd_explain(&examination->ssd, &examination->report.super, refusal);
	return VERDICT_FAILED;
}

static enum verdict conclude(const struct examination *examination)
{
	if (!dirty_bytes(examination))
		return VERDICT_SOUND;
	cli_error("%s of dirty data cannot be read from the SSD; the origin has older data there.\n"
		  "--list-dirty shows where. Run fsck, and restore the files concerned.",
		  text_size(dirty_bytes(examination)).text);
	return VERDICT_DAMAGED;
}

/* The SSD still calls the data dirty, so only the host's record can keep it from coming back. */
static enum verdict conclude_copy(struct examination *examination)
{
	const struct gc_super *super = &examination->report.super;
	struct origin_record record;

	if (dirty_bytes(examination))
		return conclude(examination);
	if (!examination->retired && examination->ssd.number && examination->origin.number &&
	    records_find(super->uuid, &record) == 1 &&
	    records_match(&record, examination->origin.number))
		examination->retired = !records_retire(super->uuid, super->epoch, NULL);
	cli_note(
		"the origin is whole, though the SSD still lists the data as dirty; do not load it again");
	return VERDICT_SOUND;
}

static enum verdict copy(struct examination *examination)
{
	cli_note("%s cannot be written, so the dirty data is only copied", examination->ssd.path);
	if (examination_open(examination))
		return refuse(examination, examination->refusal);
	if (copy_dirty_data(examination))
		return cli_interrupted() ? VERDICT_INTERRUPTED : VERDICT_FAILED;
	return conclude_copy(examination);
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

static enum verdict drain(struct examination *examination, bool accept_changed_origin)
{
	u64 damage = examination_damage(examination), before = dirty_bytes(examination);
	enum gc_refusal refusal = gc_start(examination->cache, accept_changed_origin);
	enum drain_outcome outcome;

	if (refusal == GC_SSD_UNWRITABLE)
		return copy(examination);
	if (refusal)
		return refuse(examination, refusal);
	outcome = drain_started(examination);
	/* What counts is what the SSD says now, not what was in memory. */
	if (examination_open(examination))
		return refuse(examination, examination->refusal);
	examination->repaired += damage - min_t(u64, damage, examination_damage(examination));
	examination->drained_bytes = before - min_t(u64, before, dirty_bytes(examination));
	if (outcome == DRAIN_INTERRUPTED) {
		cli_error("interrupted; run this again to finish");
		return VERDICT_INTERRUPTED;
	}
	if (outcome == DRAIN_SSD_FAILED)
		return copy(examination);
	if (dirty_bytes(examination) == examination->status.figure[GC_LOST_BYTES])
		return conclude(examination);
	cli_error("the origin %s fails writes; repair it, and run this again",
		  examination->origin.path);
	return VERDICT_FAILED;
}

static enum verdict refuse_retired(void)
{
	cli_error(
		"the origin went on without this cache, as %s says, so its dirty data is out of date.\n"
		"To lay it over the origin all the same, add --accept-changed-origin, then run fsck.",
		origins_path());
	return VERDICT_FAILED;
}

enum verdict rescue_drain(struct examination *examination, struct rescue *rescue, bool writable)
{
	enum gc_refusal refusal;

	/* After a crash, even a cache with nothing dirty has to be stopped in order to say so. */
	if (!dirty_bytes(examination) && (!writable || examination->retired ||
					  !gc_super_may_be_dirty(&examination->report.super)))
		return VERDICT_SOUND;
	if (open_origin(examination, rescue))
		return VERDICT_FAILED;
	refusal = gc_fits(examination->cache, examination->origin.sectors) ?
			  gc_check_origin(examination->cache) :
			  GC_ORIGIN_TOO_SMALL;
	if (refusal && refusal != GC_ORIGIN_CHANGED)
		return refuse(examination, refusal);
	if ((refusal || examination->retired) && !rescue->accept_changed_origin &&
	    dirty_bytes(examination)) {
		if (copy_is_needless(examination))
			return conclude_copy(examination);
		if (examination->retired)
			return refuse_retired();
		if (!copy_was_cut_short(examination))
			return refuse(examination, refusal);
		cli_note("finishing a drain that was cut short in its last write");
		rescue->accept_changed_origin = true;
	}
	cli_catch_interrupts();
	return writable ? drain(examination, rescue->accept_changed_origin) : copy(examination);
}
