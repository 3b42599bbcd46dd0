// SPDX-License-Identifier: GPL-2.0
/* What needs attention, in words. */
#include "stat.h"

#define SPARE_EXTENTS 8
#define EXTENTS_FULL_PERCENT 90
#define SPACE_LEFT_BELOW_PERCENT 70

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

	for (; finding > findings->list && finding[-1].health < health; finding--)
		*finding = finding[-1];
	finding->health = health;
	if (health > findings->worst)
		findings->worst = health;
	va_start(arguments, format);
	vsnprintf(finding->text, sizeof(finding->text), format, arguments);
	va_end(arguments);
}

static void find_critical(const struct volume *volume, struct findings *findings)
{
	const u64 *stat = volume->status.stat;
	const char *name = volume->info.name;
	bool failed = volume->status.state == GC_STATE_SSD_FAILED;

	if (failed && stat[GC_DIRTY_BYTES])
		add(findings, HEALTH_CRITICAL,
		    "The SSD has failed with %s of dirty data, and writes fail. Unmount, run "
		    "gcache_remove, and get the SSD back for gcache_load or gcache_check --drain.",
		    text_size(stat[GC_DIRTY_BYTES]).text);
	else if (failed)
		add(findings, HEALTH_CRITICAL,
		    "The SSD has failed. Nothing is dirty, but writes fail until "
		    "'gcache_ctl %s retire'.",
		    name);
	if (volume->status.state == GC_STATE_RETIRED && stat[GC_DIRTY_BYTES])
		add(findings, HEALTH_CRITICAL,
		    "%s of dirty data was given up with the SSD. Unmount, run "
		    "'gcache_ctl %s detach', and then fsck.",
		    text_size(stat[GC_DIRTY_BYTES]).text, name);
	if (stat[GC_LOST_BYTES])
		add(findings, HEALTH_CRITICAL,
		    "%s of dirty data is lost: the SSD cannot read it, or has corrupted it. See "
		    "'gcache_ctl %s list-lost --files'.",
		    text_size(stat[GC_LOST_BYTES]).text, name);
	if (stat[GC_ORIGIN_FAILING])
		add(findings, HEALTH_CRITICAL,
		    "The origin is failing writes. Dirty data stays on the SSD until it is repaired.");
}

static void find_warnings(const struct volume *volume, struct findings *findings)
{
	const u64 *stat = volume->status.stat;
	u64 ssd_errors = stat[GC_SSD_READ_ERRORS] + stat[GC_SSD_WRITE_ERRORS];
	u64 disk_errors = stat[GC_DISK_READ_ERRORS] + stat[GC_DISK_WRITE_ERRORS];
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
	if (disk_errors && !stat[GC_ORIGIN_FAILING])
		add(findings, HEALTH_WARNING,
		    "The origin has had %llu I/O error%s. Check it; 'gcache_ctl %s reset-stats' "
		    "clears the count.",
		    disk_errors, disk_errors == 1 ? "" : "s", name);
	if (stat[GC_WRITEBACK_PAUSED])
		add(findings, HEALTH_WARNING,
		    "Writeback is paused, as for a shutdown. "
		    "'dmsetup message %s 0 resume_writeback' lets it go on.",
		    name);
	if (volume->info.suspended)
		add(findings, HEALTH_WARNING,
		    "It is suspended, and all I/O waits for 'dmsetup resume %s'.", name);
}

static void find_corruption(const struct volume *volume, struct findings *findings)
{
	const u64 *stat = volume->status.stat;
	const char *name = volume->info.name;

	if (volume->detached || volume->status.state != GC_STATE_OK)
		return;
	if (stat[GC_CHECKSUM_ERRORS])
		add(findings, HEALTH_WARNING,
		    "The SSD has returned wrong data %llu time%s. Run 'gcache_ctl %s scrub', and "
		    "replace it; 'gcache_ctl %s reset-stats' clears the count.",
		    stat[GC_CHECKSUM_ERRORS], stat[GC_CHECKSUM_ERRORS] == 1 ? "" : "s", name, name);
	if (!stat[GC_CHECKSUMS])
		add(findings, HEALTH_OK,
		    "Cached data has no checksums. 'gcache_ctl %s upgrade' adds them.", name);
	else if (stat[GC_UNCHECKED_BYTES] > stat[GC_LOST_BYTES])
		add(findings, HEALTH_OK,
		    "%s has no checksums yet. 'gcache_ctl %s upgrade' adds them.",
		    text_size(stat[GC_UNCHECKED_BYTES]).text, name);
}

static bool rate_lifts_bound(const struct gc_status *status)
{
	u64 rate = status->settings.value[GC_SET_WRITEBACK_RATE_KB] * 1024ull;

	return rate && rate * status->settings.value[GC_SET_MAX_DIRTY_SECONDS] / 2 <
			       status->stat[GC_CACHE_BYTES];
}

static void find_exposure(const struct volume *volume, struct findings *findings)
{
	const struct gc_status *status = &volume->status;
	const u32 *setting = status->settings.value;
	u32 bound = setting[GC_SET_MAX_DIRTY_SECONDS];

	if (volume->detached || status->state != GC_STATE_OK || status->mode != GC_MODE_BACK ||
	    !bound)
		return;
	if (!setting[GC_SET_IDLE_DELAY_SECONDS])
		add(findings, HEALTH_OK,
		    "With idle_delay_seconds=0, max_dirty_seconds does not hold: dirty data may "
		    "stay on the SSD alone for ever.");
	else if (rate_lifts_bound(status))
		add(findings, HEALTH_OK,
		    "With writeback_rate_kb=%u, max_dirty_seconds=%u does not hold after large writes.",
		    setting[GC_SET_WRITEBACK_RATE_KB], bound);
	else if (status->stat[GC_OLDEST_DIRTY_SECONDS] > bound)
		add(findings, HEALTH_OK,
		    "The array has not kept up with max_dirty_seconds=%u. 'gcache_ctl %s drain' "
		    "holds writers to its speed until it has.",
		    bound, volume->info.name);
}

static void find_stall(const struct volume *volume, enum side side, struct findings *findings)
{
	/* A retired cache waits for its SSD no more. */
	if (stall_ms(volume, side) < STALL_MS ||
	    (side == SIDE_SSD && volume->status.state == GC_STATE_RETIRED))
		return;
	add(findings, HEALTH_CRITICAL,
	    "The %s %s has not answered for %s, and I/O waits for it. See dmesg, and "
	    "'dmsetup info' for a suspended device.",
	    side_name(side), sysfs_path(side_device(volume, side)).text,
	    text_duration(stall_ms(volume, side) / 1e3).text);
}

static struct short_text others(const struct tally *tally)
{
	struct short_text out = {};

	if (tally->count > 1)
		snprintf(out.text, sizeof(out.text), " (and %u more)", tally->count - 1);
	return out;
}

static void find_holders(const struct cache *cache, enum side side, struct findings *findings)
{
	const struct tally *holders = &cache->inspection.holders[side];

	if (holders->count)
		add(findings, HEALTH_CRITICAL,
		    "The %s %s has a second holder: %s%s. It bypasses the cache, so it reads stale "
		    "data, and its writes corrupt the volume. Remove it.",
		    side_name(side), sysfs_path(side_device(&cache->volume, side)).text,
		    holders->first, others(holders).text);
}

static void find_snapshots(const struct cache *cache, enum side side, struct findings *findings)
{
	const struct tally *snapshots = &cache->inspection.snapshots[side];

	if (snapshots->count && side == SIDE_SSD)
		add(findings, HEALTH_WARNING,
		    "The SSD has the snapshot %s%s, an old copy of the cache that must never be "
		    "loaded or merged. Remove it.",
		    snapshots->first, others(snapshots).text);
	else if (snapshots->count)
		add(findings, HEALTH_WARNING,
		    "The origin has the snapshot %s%s, which may lack data that only the SSD had. "
		    "Remove it, and take snapshots with 'gcache_ctl %s quiesce -- COMMAND'.",
		    snapshots->first, others(snapshots).text, cache->volume.info.name);
}

static void find_arrays(const struct cache *cache, enum side side, struct findings *findings)
{
	const struct redundancy *redundancy = &cache->inspection.redundancy[side];

	if (redundancy->degraded)
		add(findings, HEALTH_WARNING,
		    "The %s's array %s is degraded: %u member%s failed, missing or being rebuilt. "
		    "See /proc/mdstat, or 'lvs -a' for LVM.",
		    side_name(side), sysfs_path(redundancy->degraded).text, redundancy->missing,
		    redundancy->missing == 1 ? " is" : "s are");
	if (redundancy->reshaping)
		add(findings, HEALTH_WARNING,
		    "The %s's array %s is reshaping, and is slower until the reshape ends.",
		    side_name(side), sysfs_path(redundancy->reshaping).text);
}

/* Eviction keeps a few extents free, and a full cache some space. */
bool health_extents_used_up(const struct gc_status *status)
{
	const u64 *stat = status->stat;

	return status->state == GC_STATE_OK && stat[GC_BLOCK_BYTES] > GC_BLOCK_SIZE &&
	       percent(stat[GC_USED_EXTENTS] + SPARE_EXTENTS, stat[GC_EXTENTS]) >=
		       EXTENTS_FULL_PERCENT &&
	       percent(stat[GC_USED_BYTES], stat[GC_CACHE_BYTES]) < SPACE_LEFT_BELOW_PERCENT;
}

static void find_extents(const struct volume *volume, struct findings *findings)
{
	const u64 *stat = volume->status.stat;
	u64 block = stat[GC_BLOCK_BYTES] / 2;

	if (!health_extents_used_up(&volume->status))
		return;
	while (block > GC_BLOCK_SIZE && block > stat[GC_USED_BYTES] / stat[GC_USED_EXTENTS])
		block /= 2;
	add(findings, HEALTH_WARNING,
	    "The extents are used up (%llu of %llu), so the cache evicts at %.0f%% full. A smaller "
	    "-b gives it more: 'gcache_ctl %s detach', then 'gcache_ctl %s attach -b %lluk SSD'.",
	    stat[GC_USED_EXTENTS], stat[GC_EXTENTS],
	    percent(stat[GC_USED_BYTES], stat[GC_CACHE_BYTES]), volume->info.name,
	    volume->info.name, block >> 10);
}

static void find_pins(const struct inspection *inspection, struct findings *findings)
{
	const struct tally *changed = &inspection->pins[PIN_CHANGED];
	const struct tally *missing = &inspection->pins[PIN_MISSING];

	if (changed->count)
		add(findings, HEALTH_WARNING,
		    "The pinned path %s%s has changed, and its pin holds the old blocks. "
		    "Run 'gcache_warm --pin' on it again.",
		    changed->first, others(changed).text);
	if (missing->count)
		add(findings, HEALTH_WARNING,
		    "The pinned path %s%s is missing. 'gcache_warm --unpin' frees its space.",
		    missing->first, others(missing).text);
}

static void find_kernels(const struct bare_kernels *kernels, struct findings *findings)
{
	if (kernels->count)
		add(findings, HEALTH_WARNING, "%s", kernels_advice(kernels).text);
}

static void find_size(const struct cache *cache, struct findings *findings)
{
	u64 origin = cache->inspection.origin_bytes, own = cache->volume.sectors * GC_SECTOR_SIZE;

	if (origin > own)
		add(findings, HEALTH_OK,
		    "The origin has grown by %s. 'gcache_ctl %s grow' extends the volume.",
		    text_size(origin - own).text, cache->volume.info.name);
	else if (origin && origin < own)
		add(findings, HEALTH_CRITICAL,
		    "The origin has shrunk, and lacks the last %s of the volume. Restore its size.",
		    text_size(own - origin).text);
}

static void find_unknown(const struct inspection *inspection, struct findings *findings)
{
	static const char *const topics[TOPICS] = {
		[TOPIC_ARRAYS] = "The arrays",
		[TOPIC_HOLDERS] = "Holders and snapshots",
		[TOPIC_KERNELS] = "The installed kernels",
		[TOPIC_PINS] = "Pinned paths",
	};

	for (enum topic topic = 0; topic < TOPICS; topic++)
		if (!inspection->known[topic] && inspect_is_allowed(topic))
			add(findings, HEALTH_OK, "%s could not be checked in time.", topics[topic]);
	if (!inspection->known[TOPIC_ARRAYS] && !inspect_is_allowed(TOPIC_ARRAYS))
		add(findings, HEALTH_OK,
		    "Arrays, second holders and pins are checked only for root.");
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
	else if (status->stat[GC_DRAINING])
		add(findings, HEALTH_OK, "A drain is running.");
	/* A power cut in a detach can leave it so. */
	if (target == GC_MODE_AROUND && status->settings.value[GC_SET_WRITE_ONLY])
		add(findings, HEALTH_OK,
		    "With write_only=1 in mode around, only gcache_warm caches anything. "
		    "gcache_ctl changes both.");
	else if (status->settings.value[GC_SET_WRITE_ONLY])
		add(findings, HEALTH_OK,
		    "With write_only=1, reads are not cached. 'gcache_ctl %s set write_only=0' "
		    "ends that.",
		    volume->info.name);
}

struct findings health_examine(const struct cache *cache)
{
	const struct volume *volume = &cache->volume;
	struct findings findings = {};

	find_critical(volume, &findings);
	find_warnings(volume, &findings);
	find_corruption(volume, &findings);
	find_exposure(volume, &findings);
	for (enum side side = 0; side < SIDES; side++) {
		find_stall(volume, side, &findings);
		find_holders(cache, side, &findings);
		find_arrays(cache, side, &findings);
		find_snapshots(cache, side, &findings);
	}
	find_kernels(&cache->inspection.kernels, &findings);
	find_extents(volume, &findings);
	find_pins(&cache->inspection, &findings);
	find_size(cache, &findings);
	find_remarks(volume, &findings);
	find_unknown(&cache->inspection, &findings);
	return findings;
}
