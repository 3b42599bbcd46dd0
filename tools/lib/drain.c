// SPDX-License-Identifier: GPL-2.0
#include "drain.h"

#include "progress.h"

#define POLL_SECONDS 0.05
#define FAILING_PATIENCE_SECONDS 15

enum outcome {
	GOING_ON,
	DRAINED,
	INTERRUPTED,
	SSD_FAILED,
	ORIGIN_FAILED,
	DATA_LOST,
	VANISHED
};

static enum outcome judge(const struct gc_status *status, bool for_mode, double stalled_seconds)
{
	const u64 *figure = status->figure;
	bool leaving =
		status->mode == GC_MODE_BACK && status->settings.value[GC_SET_MODE] != GC_MODE_BACK;

	if (status->state != GC_STATE_OK)
		return figure[GC_DIRTY_BYTES] || for_mode ? SSD_FAILED : DRAINED;
	/* Writes that follow the end of a drain are dirty again; waiting for those has no end. */
	if (for_mode ? !leaving : !figure[GC_DRAINING])
		return figure[GC_LOST_BYTES] ? DATA_LOST : DRAINED;
	if (for_mode && figure[GC_LOST_BYTES] && figure[GC_LOST_BYTES] == figure[GC_DIRTY_BYTES])
		return DATA_LOST;
	if (figure[GC_ORIGIN_FAILING] && stalled_seconds > FAILING_PATIENCE_SECONDS)
		return ORIGIN_FAILED;
	return cli_interrupted() ? INTERRUPTED : GOING_ON;
}

static enum outcome follow(struct volume *volume, bool for_mode)
{
	const u64 *dirty = &volume->status.figure[GC_DIRTY_BYTES];
	double advanced = cli_seconds();
	enum outcome outcome = GOING_ON;
	struct progress progress;
	u64 least = *dirty;

	progress_start(&progress, "Draining", *dirty);
	while (outcome == GOING_ON) {
		if (volume_refresh(volume))
			return VANISHED;
		if (*dirty < least) {
			least = *dirty;
			advanced = cli_seconds();
		}
		outcome = judge(&volume->status, for_mode, cli_seconds() - advanced);
		progress_left(&progress, outcome == DRAINED ? 0 : *dirty);
		if (outcome == GOING_ON)
			cli_sleep(POLL_SECONDS);
	}
	progress_end(&progress);
	return outcome;
}

static int report(const struct volume *volume, enum outcome outcome)
{
	struct short_text dirty = text_size(volume->status.figure[GC_DIRTY_BYTES]);
	const char *name = volume->info.name;

	switch (outcome) {
	case INTERRUPTED:
		return cli_fail("interrupted; %s is still dirty, and safe on the SSD", dirty.text);
	case SSD_FAILED:
		return cli_fail(
			"the SSD of %s has failed, with %s dirty; gcache_stat says what to do",
			name, dirty.text);
	case ORIGIN_FAILED:
		return cli_fail(
			"the origin %s fails writes; %s stays dirty on the SSD. Repair it, and drain again.",
			sysfs_path(volume->origin).text, dirty.text);
	case DATA_LOST:
		return cli_fail(
			"%s of dirty data cannot be read from the SSD, so the origin lacks it.\n"
			"See 'gcache_ctl %s list-lost'; then try retry-lost, or overwrite those ranges.",
			text_size(volume->status.figure[GC_LOST_BYTES]).text, name);
	default:
		return outcome == DRAINED ? 0 : -1;
	}
}

int drain_volume(struct volume *volume)
{
	enum outcome outcome;

	if (volume->status.state != GC_STATE_OK)
		return report(volume, judge(&volume->status, false, 0));
	cli_catch_interrupts();
	if (volume_send(volume, "drain"))
		return -1;
	outcome = follow(volume, false);
	if (outcome == INTERRUPTED || outcome == ORIGIN_FAILED)
		volume_send(volume, "stop_drain");
	return report(volume, outcome);
}

int drain_wait_for_mode(struct volume *volume)
{
	cli_catch_interrupts();
	return report(volume, follow(volume, true));
}
