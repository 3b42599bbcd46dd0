// SPDX-License-Identifier: GPL-2.0
#include "ops/drain.h"

#include "registry/records.h"
#include "registry/seen.h"
#include "util/progress.h"

#define POLL_SECONDS 0.05
#define FAILING_PATIENCE_SECONDS 15

static enum drain_outcome judge(const struct gc_status *status, bool for_mode,
				double stalled_seconds)
{
	const u64 *stat = status->stat;
	bool leaving =
		status->mode == GC_MODE_BACK && status->settings.value[GC_SET_MODE] != GC_MODE_BACK;

	if (status->state != GC_STATE_OK)
		return stat[GC_DIRTY_BYTES] || for_mode ? DRAIN_SSD_FAILED : DRAIN_DONE;
	/* Writes that follow the end of a drain are dirty again; waiting for those has no end. */
	if (for_mode ? !leaving : !stat[GC_DRAINING])
		return stat[GC_LOST_BYTES] ? DRAIN_DATA_LOST : DRAIN_DONE;
	if (for_mode && stat[GC_LOST_BYTES] && stat[GC_LOST_BYTES] == stat[GC_DIRTY_BYTES])
		return DRAIN_DATA_LOST;
	if (stat[GC_ORIGIN_FAILING] && stalled_seconds > FAILING_PATIENCE_SECONDS)
		return DRAIN_ORIGIN_FAILED;
	return cli_interrupted() ? DRAIN_INTERRUPTED : DRAIN_GOING_ON;
}

enum drain_outcome drain_follow(const struct gc_status *status, int (*advance)(void *context),
				void *context, bool for_mode)
{
	const u64 *dirty = &status->stat[GC_DIRTY_BYTES];
	double advanced = cli_seconds();
	enum drain_outcome outcome = DRAIN_GOING_ON;
	struct progress progress;
	u64 least = *dirty;

	progress_start(&progress, "Draining", *dirty);
	while (outcome == DRAIN_GOING_ON) {
		if (advance(context))
			return DRAIN_VANISHED;
		if (*dirty < least) {
			least = *dirty;
			advanced = cli_seconds();
		}
		outcome = judge(status, for_mode, cli_seconds() - advanced);
		progress_left(&progress, outcome == DRAIN_DONE ? 0 : *dirty);
	}
	progress_end(&progress);
	return outcome;
}

static int poll_volume(void *volume)
{
	cli_sleep(POLL_SECONDS);
	return volume_refresh(volume);
}

bool drain_was_stopped(const struct gc_status *before, const struct gc_status *after)
{
	const u64 *then = before->stat, *now = after->stat;
	bool reset = now[GC_WRITES] < then[GC_WRITES] || now[GC_WRITE_BYTES] < then[GC_WRITE_BYTES];
	u64 writes = now[GC_WRITES] - (reset ? 0 : then[GC_WRITES]);
	u64 bytes = now[GC_WRITE_BYTES] - (reset ? 0 : then[GC_WRITE_BYTES]);

	/* A write can make a partial block dirty at each of its ends. */
	return after->state == GC_STATE_OK && !now[GC_DRAINING] &&
	       now[GC_DIRTY_BYTES] > now[GC_LOST_BYTES] + bytes + writes * 2 * GC_BLOCK_SIZE;
}

/* The cache has one drain for all who wait for it, and any of them may be interrupted. */
static int poll_drain(void *context)
{
	struct volume *volume = context;
	struct gc_status before = volume->status;

	if (poll_volume(volume))
		return -1;
	if (!drain_was_stopped(&before, &volume->status))
		return 0;
	if (volume_send(volume, "drain"))
		return -1;
	volume->status.stat[GC_DRAINING] = 1;
	return 0;
}

static int report(const struct volume *volume, enum drain_outcome outcome)
{
	struct short_text dirty = text_size(volume->status.stat[GC_DIRTY_BYTES]);
	const char *name = volume->info.name;

	switch (outcome) {
	case DRAIN_INTERRUPTED:
		return cli_fail("interrupted; %s is still dirty, and safe on the SSD", dirty.text);
	case DRAIN_SSD_FAILED:
		return cli_fail(
			"the SSD of %s has failed, with %s dirty; gcache_stat says what to do",
			name, dirty.text);
	case DRAIN_ORIGIN_FAILED:
		return cli_fail(
			"the origin %s fails writes; %s stays dirty on the SSD. Repair it, and drain again.",
			sysfs_path(volume->origin).text, dirty.text);
	case DRAIN_DATA_LOST:
		return cli_fail(
			"%s of dirty data cannot be read from the SSD or is corrupt, so the origin lacks it.\n"
			"See 'gcache_ctl %s list-lost --files'; then try retry-lost, or overwrite those ranges.",
			text_size(volume->status.stat[GC_LOST_BYTES]).text, name);
	default:
		return outcome == DRAIN_DONE ? 0 : -1;
	}
}

/* From now on an older copy of the cache would undo the drain. */
static void note_drained(const struct volume *volume)
{
	if (!records_lie_on(volume->info.number))
		seen_note_volume(volume);
}

int drain_volume(struct volume *volume)
{
	enum drain_outcome outcome;

	if (volume->status.state != GC_STATE_OK)
		return report(volume, judge(&volume->status, false, 0));
	cli_catch_interrupts();
	if (volume_refresh(volume) || volume_send(volume, "drain"))
		return -1;
	outcome = drain_follow(&volume->status, poll_drain, volume, false);
	if (outcome == DRAIN_INTERRUPTED || outcome == DRAIN_ORIGIN_FAILED)
		volume_send(volume, "stop_drain");
	note_drained(volume);
	return report(volume, outcome);
}

int drain_wait_for_mode(struct volume *volume)
{
	cli_catch_interrupts();
	if (report(volume, drain_follow(&volume->status, poll_volume, volume, true)))
		return -1;
	note_drained(volume);
	if (!volume->detached && volume->status.mode == GC_MODE_BACK)
		return cli_fail("another command has put %s back into write-back",
				volume->info.name);
	return 0;
}
