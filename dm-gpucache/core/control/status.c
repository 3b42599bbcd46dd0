// SPDX-License-Identifier: GPL-2.0
#include "control/status.h"
#include "control/cache.h"
#include "gpucache.h"
#include "writeback/cleaner.h"

const char *const gc_stat_name[GC_STAT_COUNT] = {
	[GC_CACHE_BYTES] = "cache_bytes",
	[GC_USED_BYTES] = "used_bytes",
	[GC_DIRTY_BYTES] = "dirty_bytes",
	[GC_DIRTY_BLOCKS] = "dirty_blocks",
	[GC_LOST_BYTES] = "lost_bytes",
	[GC_PINNED_BYTES] = "pinned_bytes",
	[GC_PIN_LIMIT_BYTES] = "pin_limit_bytes",
	[GC_FILLING_BYTES] = "filling_bytes",
	[GC_EXTENTS] = "extents",
	[GC_USED_EXTENTS] = "used_extents",
	[GC_BLOCK_BYTES] = "block_bytes",
	[GC_METADATA_BYTES] = "metadata_bytes",
	[GC_RAM_BYTES] = "ram_bytes",
	[GC_EPOCH] = "epoch",
	[GC_DRAINING] = "draining",
	[GC_ORIGIN_FAILING] = "origin_failing",
	[GC_LOG_SEQUENCE] = "log_sequence",
	[GC_SSD_WAIT_MS] = "ssd_wait_ms",
	[GC_DISK_WAIT_MS] = "disk_wait_ms",
	[GC_SSD_MIRRORED] = "ssd_mirrored",
	[GC_STRIPE_BYTES] = "stripe_bytes",
	[GC_STRIPE_OFFSET_BYTES] = "stripe_offset_bytes",
	[GC_PADDING] = "padding",
	[GC_WRITEBACK_PAUSED] = "writeback_paused",
	[GC_CHECKSUMS] = "checksums",
	[GC_UNCHECKED_BYTES] = "unchecked_bytes",
	[GC_OLDEST_DIRTY_SECONDS] = "oldest_dirty_seconds",
	[GC_COUNTED_SECONDS] = "counted_seconds",
	[GC_READS] = "reads",
	[GC_READ_BYTES] = "read_bytes",
	[GC_READ_HITS] = "read_hits",
	[GC_READ_HIT_BYTES] = "read_hit_bytes",
	[GC_WRITES] = "writes",
	[GC_WRITE_BYTES] = "write_bytes",
	[GC_WRITE_HITS] = "write_hits",
	[GC_WRITE_HIT_BYTES] = "write_hit_bytes",
	[GC_UNCACHED_READS] = "uncached_reads",
	[GC_UNCACHED_WRITES] = "uncached_writes",
	[GC_FLUSHES] = "flushes",
	[GC_DISCARDS] = "discards",
	[GC_FILLS] = "fills",
	[GC_FILL_BYTES] = "fill_bytes",
	[GC_READ_AROUND_BYTES] = "read_around_bytes",
	[GC_REPLACEMENTS] = "replacements",
	[GC_CLEANINGS] = "cleanings",
	[GC_CLEANED_BYTES] = "cleaned_bytes",
	[GC_COMMITS] = "commits",
	[GC_SSD_READS] = "ssd_reads",
	[GC_SSD_READ_BYTES] = "ssd_read_bytes",
	[GC_SSD_WRITES] = "ssd_writes",
	[GC_SSD_WRITE_BYTES] = "ssd_write_bytes",
	[GC_SSD_FLUSHES] = "ssd_flushes",
	[GC_SSD_READ_ERRORS] = "ssd_read_errors",
	[GC_SSD_WRITE_ERRORS] = "ssd_write_errors",
	[GC_DISK_READS] = "disk_reads",
	[GC_DISK_READ_BYTES] = "disk_read_bytes",
	[GC_DISK_WRITES] = "disk_writes",
	[GC_DISK_WRITE_BYTES] = "disk_write_bytes",
	[GC_DISK_FLUSHES] = "disk_flushes",
	[GC_DISK_READ_ERRORS] = "disk_read_errors",
	[GC_DISK_WRITE_ERRORS] = "disk_write_errors",
	[GC_TIMED_HITS] = "timed_hits",
	[GC_TIMED_HIT_NS] = "timed_hit_ns",
	[GC_TIMED_MISSES] = "timed_misses",
	[GC_TIMED_MISS_NS] = "timed_miss_ns",
	[GC_PADDED_BYTES] = "padded_bytes",
	[GC_FAILED_HITS] = "failed_hits",
	[GC_CHECKSUM_ERRORS] = "checksum_errors",
	[GC_EVICTED_BYTES] = "evicted_bytes",
	[GC_DISPLACED_BYTES] = "displaced_bytes",
};

static const char *const state_names[] = {
	[GC_STATE_OK] = "ok",
	[GC_STATE_SSD_FAILED] = "ssd_failed",
	[GC_STATE_RETIRED] = "retired",
};

const char *gc_state_name(enum gc_state state)
{
	return state_names[state];
}

void gc_note_latency(struct gc_cache *cache, bool hit, u64 ns)
{
	atomic64_inc(&cache->timed[hit].reads);
	atomic64_add(ns, &cache->timed[hit].ns);
}

static void add_hits(struct gc_cache *cache, u64 *stat)
{
	struct gc_hits hits = gc_all_hits(&cache->readers);

	stat[GC_READ_HITS] += hits.reads;
	stat[GC_READ_HIT_BYTES] += hits.sectors * GC_SECTOR_SIZE;
	stat[GC_SSD_READS] += hits.remaps;
	stat[GC_SSD_READ_BYTES] += hits.remap_sectors * GC_SECTOR_SIZE;
	stat[GC_READS] += stat[GC_READ_HITS];
	stat[GC_READ_BYTES] += stat[GC_READ_HIT_BYTES];
}

/* Both devices have the SSD's statistics, in the same order. */
static void add_traffic(const struct gc_traffic *traffic, u64 *first)
{
	u64 *stat = first - GC_SSD_READS;

	stat[GC_SSD_READS] += atomic64_read(&traffic[GC_READ].ios);
	stat[GC_SSD_READ_BYTES] += atomic64_read(&traffic[GC_READ].sectors) * GC_SECTOR_SIZE;
	stat[GC_SSD_WRITES] += atomic64_read(&traffic[GC_WRITE].ios);
	stat[GC_SSD_WRITE_BYTES] += atomic64_read(&traffic[GC_WRITE].sectors) * GC_SECTOR_SIZE;
	stat[GC_SSD_FLUSHES] += atomic64_read(&traffic[GC_FLUSH].ios);
	stat[GC_SSD_READ_ERRORS] += atomic64_read(&traffic[GC_READ].errors);
	stat[GC_SSD_WRITE_ERRORS] +=
		atomic64_read(&traffic[GC_WRITE].errors) + atomic64_read(&traffic[GC_FLUSH].errors);
}

/* cache->counters has what happens under the cache's lock: of the reads, only the misses. */
static void add_unlocked_counters(struct gc_cache *cache, u64 *stat)
{
	add_hits(cache, stat);
	add_traffic(cache->disks->traffic[GC_SSD], &stat[GC_SSD_READS]);
	add_traffic(cache->disks->traffic[GC_ORIGIN], &stat[GC_DISK_READS]);
	stat[GC_TIMED_HITS] = atomic64_read(&cache->timed[true].reads);
	stat[GC_TIMED_HIT_NS] = atomic64_read(&cache->timed[true].ns);
	stat[GC_TIMED_MISSES] = atomic64_read(&cache->timed[false].reads);
	stat[GC_TIMED_MISS_NS] = atomic64_read(&cache->timed[false].ns);
}

static void get_levels(const struct gc_cache *cache, u64 *stat)
{
	const struct gc_layout *layout = &cache->meta.super.layout;
	const u64 block = GC_BLOCK_SIZE;

	lockdep_assert_held(&cache->lock);
	stat[GC_CACHE_BYTES] = cache->space.total * block;
	stat[GC_USED_BYTES] = cache->index.totals.used * block;
	stat[GC_DIRTY_BYTES] = cache->index.totals.dirty * block;
	stat[GC_DIRTY_BLOCKS] = cache->index.totals.dirty;
	stat[GC_LOST_BYTES] = cache->index.totals.lost * block;
	stat[GC_PINNED_BYTES] = cache->index.totals.pinned * block;
	stat[GC_PIN_LIMIT_BYTES] = cache->meta.reserve.limits.pinned * block;
	stat[GC_FILLING_BYTES] = gc_filling_blocks(&cache->meta) * block;
	stat[GC_EXTENTS] = cache->index.limit;
	stat[GC_USED_EXTENTS] = cache->index.used;
	stat[GC_BLOCK_BYTES] = layout->extent_blocks * block;
	stat[GC_METADATA_BYTES] = (layout->ssd_blocks - cache->space.total) * block;
	stat[GC_RAM_BYTES] = gc_memory_needed(layout) + gc_index_grown_bytes(&cache->index) +
			     gc_swap_bytes(&cache->policy.swap);
	stat[GC_EPOCH] = cache->meta.super.epoch;
	stat[GC_DRAINING] = cache->cleaner.draining;
	stat[GC_ORIGIN_FAILING] = cache->origin.writeback_failing || cache->origin.flush_failing;
	stat[GC_WRITEBACK_PAUSED] = cache->cleaner.paused;
	stat[GC_LOG_SEQUENCE] = READ_ONCE(cache->meta.log.verified);
	stat[GC_CHECKSUMS] = layout->checksums;
	stat[GC_UNCHECKED_BYTES] = cache->index.totals.unchecked * block;
	stat[GC_OLDEST_DIRTY_SECONDS] = gc_dirty_age_ms(&cache->cleaner, gc_env_now_ms()) / 1000;
	stat[GC_COUNTED_SECONDS] = (gc_env_now_ms() - cache->counted_since_ms) / 1000;
}

static void get_device_levels(const struct gc_cache *cache, u64 *stat)
{
	const struct gc_disks *disks = cache->disks;
	struct gc_stripe stripe = gc_get_stripe(disks);

	lockdep_assert_held(&cache->lock);
	stat[GC_SSD_WAIT_MS] = READ_ONCE(disks->wait_ms[GC_SSD]);
	stat[GC_DISK_WAIT_MS] = READ_ONCE(disks->wait_ms[GC_ORIGIN]);
	stat[GC_SSD_MIRRORED] = READ_ONCE(disks->ssd_mirrored);
	stat[GC_STRIPE_BYTES] = (u64)stripe.blocks * GC_BLOCK_SIZE;
	stat[GC_STRIPE_OFFSET_BYTES] = (u64)stripe.offset * GC_BLOCK_SIZE;
	stat[GC_PADDING] = !!gc_stripe_to_pad(&cache->cleaner).blocks;
}

static enum gc_mode shown_mode(const struct gc_cache *cache)
{
	bool back = cache->ssd.state == GC_STATE_RETIRED ? cache->index.totals.dirty :
							   cache->meta.committer.shows_back;

	lockdep_assert_held(&cache->lock);
	if (back)
		return GC_MODE_BACK;
	if (cache->ssd.state == GC_STATE_RETIRED)
		return GC_MODE_AROUND;
	return gc_setting(&cache->settings, GC_SET_MODE);
}

void gc_get_status(struct gc_cache *cache, struct gc_status *status)
{
	u64 *stat;

	memset(status, 0, sizeof(*status));
	stat = status->stat;
	spin_lock_irq(&cache->lock);
	status->state = cache->ssd.state;
	status->mode = shown_mode(cache);
	status->flags = READ_ONCE(cache->meta.super.flags);
	status->settings = cache->settings;
	memcpy(status->uuid, cache->meta.super.uuid, GC_UUID_SIZE);
	memcpy(stat, cache->counters, sizeof(cache->counters));
	get_levels(cache, stat);
	get_device_levels(cache, stat);
	spin_unlock_irq(&cache->lock);

	add_unlocked_counters(cache, stat);
	/* A reset since the copy was made leaves a base above its counter. */
	for (int i = GC_FIRST_COUNTER; i < GC_STAT_COUNT; i++)
		stat[i] -= min_t(u64, stat[i], READ_ONCE(cache->counter_base[i]));
}

void gc_reset_counters(struct gc_cache *cache)
{
	u64 stat[GC_STAT_COUNT];

	spin_lock_irq(&cache->lock);
	memcpy(stat, cache->counters, sizeof(stat));
	cache->counted_since_ms = gc_env_now_ms();
	spin_unlock_irq(&cache->lock);
	add_unlocked_counters(cache, stat);
	for (int i = GC_FIRST_COUNTER; i < GC_STAT_COUNT; i++)
		WRITE_ONCE(cache->counter_base[i], stat[i]);
}

void gc_status_format(const struct gc_status *status, char *line, size_t size)
{
	struct gc_text text = gc_text_in(line, size);

	gc_print(&text, "state=%s mode=%s target_mode=%s uuid=", gc_state_name(status->state),
		 gc_mode_name(status->mode), gc_mode_name(status->settings.value[GC_SET_MODE]));
	for (int i = 0; i < GC_UUID_SIZE; i++)
		gc_print(&text, "%02x", status->uuid[i]);
	gc_print(&text, " read_only_origin=%d optional_ssd=%d",
		 !!(status->flags & GC_SUPER_READ_ONLY_ORIGIN),
		 !!(status->flags & GC_SUPER_OPTIONAL_SSD));
	for (int i = 0; i < GC_STAT_COUNT; i++)
		gc_print(&text, " %s=%llu", gc_stat_name[i], status->stat[i]);
	gc_print_settings(&text, &status->settings);
}
