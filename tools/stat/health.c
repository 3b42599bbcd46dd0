// SPDX-License-Identifier: GPL-2.0
/* What needs attention, in words. */
#include "stat.h"

const char *health_name(enum health health)
{
	static const char *const names[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

	return names[health];
}

CLI_PRINTF(3)
static void add(struct findings *findings, enum health health, const char *format, ...)
{
	struct finding *finding = &findings->list[findings->count++];
	va_list arguments;

	finding->health = health;
	if (health > findings->worst)
		findings->worst = health;
	va_start(arguments, format);
	vsnprintf(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
}

static void find_critical(const struct volume *volume, struct findings *findings)
{
	const u64 *figure = volume->status.figure;
	const char *name = volume->info.name;
	bool failed = volume->status.state == GC_STATE_SSD_FAILED;

	if (failed && figure[GC_DIRTY_BYTES])
		add(findings, HEALTH_CRITICAL,
		    "The SSD has failed with %s of dirty data, and writes fail. Unmount, run "
		    "gcache_remove, and get the SSD back for gcache_load or gcache_check --drain.",
		    text_size(figure[GC_DIRTY_BYTES]).text);
	else if (failed)
		add(findings, HEALTH_CRITICAL,
		    "The SSD has failed. Nothing is dirty, but writes fail until "
		    "'gcache_ctl %s retire'.",
		    name);
	if (volume->status.state == GC_STATE_RETIRED && figure[GC_DIRTY_BYTES])
		add(findings, HEALTH_CRITICAL,
		    "%s of dirty data was given up with the SSD. Unmount, run "
		    "'gcache_ctl %s detach', and then fsck.",
		    text_size(figure[GC_DIRTY_BYTES]).text, name);
	if (figure[GC_LOST_BYTES])
		add(findings, HEALTH_CRITICAL,
		    "%s of dirty data is lost: the SSD cannot read it. See 'gcache_ctl %s list-lost'.",
		    text_size(figure[GC_LOST_BYTES]).text, name);
	if (figure[GC_ORIGIN_FAILING])
		add(findings, HEALTH_CRITICAL,
		    "The origin is failing writes. Dirty data stays on the SSD until it is repaired.");
}

static void find_warnings(const struct volume *volume, struct findings *findings)
{
	const u64 *figure = volume->status.figure;
	u64 ssd_errors = figure[GC_SSD_READ_ERRORS] + figure[GC_SSD_WRITE_ERRORS];
	u64 disk_errors = figure[GC_DISK_READ_ERRORS] + figure[GC_DISK_WRITE_ERRORS];
	const char *name = volume->info.name;

	if (volume->detached || volume->status.state == GC_STATE_RETIRED)
		add(findings, HEALTH_WARNING,
		    "%s, and the origin does all the work. Add one with 'gcache_ctl %s attach SSD'.",
		    volume->detached ? "There is no SSD" : "The SSD has failed and is retired",
		    name);
	else if (ssd_errors && volume->status.state == GC_STATE_OK)
		add(findings, HEALTH_WARNING,
		    "The SSD has had %llu I/O error%s. Check it; 'gcache_ctl %s detach' takes it out.",
		    ssd_errors, ssd_errors == 1 ? "" : "s", name);
	if (disk_errors && !figure[GC_ORIGIN_FAILING])
		add(findings, HEALTH_WARNING,
		    "The origin has had %llu I/O error%s. Check it; 'gcache_ctl %s reset-stats' "
		    "clears the count.",
		    disk_errors, disk_errors == 1 ? "" : "s", name);
	if (volume->info.suspended)
		add(findings, HEALTH_WARNING,
		    "It is suspended, and all I/O waits for 'dmsetup resume %s'.", name);
}

static void find_remarks(const struct volume *volume, struct findings *findings)
{
	const struct gc_status *status = &volume->status;
	enum gc_mode target = status->settings.value[GC_SET_MODE];

	if (volume->detached || status->state != GC_STATE_OK)
		return;
	if (target != status->mode)
		add(findings, HEALTH_OK, "The mode becomes %s once nothing is dirty.",
		    gc_mode_name(target));
	else if (status->figure[GC_DRAINING])
		add(findings, HEALTH_OK, "A drain is running.");
	/* A power cut in a detach can leave it so. */
	if (target == GC_MODE_AROUND && status->settings.value[GC_SET_WRITE_ONLY])
		add(findings, HEALTH_OK,
		    "With write_only=1 in mode around, only gcache_warm caches anything. "
		    "gcache_ctl changes both.");
}

struct findings health_examine(const struct volume *volume)
{
	struct findings findings = {};

	find_critical(volume, &findings);
	find_warnings(volume, &findings);
	find_remarks(volume, &findings);
	return findings;
}
