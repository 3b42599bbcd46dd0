// SPDX-License-Identifier: GPL-2.0
#include "registry/origins.h"
#include "stat.h"
#include "util/json.h"

static void add_health(struct json_object *object, const struct cache *cache)
{
	static const char *const names[] = { "ok", "warning", "critical" };
	struct findings findings = health_examine(cache);
	struct json_object *problems = json_object_new_array();
	struct json_object *notes = json_object_new_array();

	for (size_t i = 0; i < findings.count; i++)
		json_object_array_add(findings.list[i].health ? problems : notes,
				      json_new_text(findings.list[i].text));
	json_add_text(object, "health", names[findings.worst]);
	json_object_object_add(object, "problems", problems);
	json_object_object_add(object, "notes", notes);
}

static void add_count(struct json_object *object, const char *key, bool known, u64 count)
{
	if (known)
		json_add_number(object, key, count);
	else
		json_add_text(object, key, NULL);
}

static struct json_object *describe_side(const struct cache *cache, enum side side)
{
	const struct inspection *seen = &cache->inspection;
	struct json_object *object = json_object_new_object();
	const bool *known = seen->known;

	json_add_flag(object, "stalled", stall_ms(&cache->volume, side) >= STALL_MS);
	add_count(object, "missing_members", known[TOPIC_ARRAYS], seen->redundancy[side].missing);
	if (known[TOPIC_ARRAYS])
		json_add_flag(object, "reshaping", seen->redundancy[side].reshaping);
	else
		json_add_text(object, "reshaping", NULL);
	add_count(object, "other_holders", known[TOPIC_HOLDERS], seen->holders[side].count);
	add_count(object, "unsafe_snapshots", known[TOPIC_HOLDERS], seen->snapshots[side].count);
	return object;
}

static void add_inspection(struct json_object *object, const struct cache *cache)
{
	const struct inspection *seen = &cache->inspection;
	struct json_object *devices = json_object_new_object(), *pins = json_object_new_object();

	json_add_number(object, "origin_bytes", seen->origin_bytes);
	json_add_flag(object, "extents_used_up", health_extents_used_up(&cache->volume.status));
	for (enum side side = 0; side < SIDES; side++)
		json_object_object_add(devices, side_key(side), describe_side(cache, side));
	json_object_object_add(object, "devices", devices);
	for (enum pin_state state = 0; state < PIN_STATES; state++)
		add_count(pins, stamps_state_name(state), seen->known[TOPIC_PINS],
			  seen->pins[state].count);
	json_object_object_add(object, "pinned_paths", pins);
}

static void add_identity(struct json_object *object, const struct volume *volume,
			 const struct origins *origins)
{
	const struct gc_status *status = &volume->status;
	const struct origin_record *record = origins_by_uuid(origins, status->uuid);
	char version[ORIGIN_TEXT_SIZE];
	bool cached = !volume->detached;

	json_add_text(object, "name", volume->info.name);
	json_add_text(object, "uuid", cached ? text_uuid(status->uuid).text : NULL);
	json_add_text(object, "state", volume_state_name(volume));
	json_add_text(object, "mode", cached ? gc_mode_name(status->mode) : NULL);
	json_add_text(object, "target_mode",
		      cached ? gc_mode_name(status->settings.value[GC_SET_MODE]) : NULL);
	json_add_text(object, "ssd", cached ? sysfs_path(volume->ssd).text : NULL);
	json_add_text(object, "origin", sysfs_path(volume->origin).text);
	json_add_text(object, "dataset_version",
		      record && origins_get(record, "version", version) ? version : NULL);
	json_add_flag(object, "read_only_origin", volume->info.read_only);
	json_add_flag(object, "optional_ssd", status->flags & GC_SUPER_OPTIONAL_SSD);
	json_add_flag(object, "suspended", volume->info.suspended);
	json_add_number(object, "volume_bytes", volume->sectors * GC_SECTOR_SIZE);
}

static bool is_flag(enum gc_stat stat)
{
	return stat == GC_DRAINING || stat == GC_ORIGIN_FAILING || stat == GC_SSD_MIRRORED ||
	       stat == GC_PADDING || stat == GC_WRITEBACK_PAUSED || stat == GC_CHECKSUMS;
}

/* In the words of the table and the metrics. The status has older names for some. */
static void add_common_names(struct json_object *object, const u64 *stat)
{
	json_add_number(object, "read_misses", misses(stat, GC_READS, GC_READ_HITS));
	json_add_number(object, "read_miss_bytes", misses(stat, GC_READ_BYTES, GC_READ_HIT_BYTES));
	json_add_number(object, "write_misses", misses(stat, GC_WRITES, GC_WRITE_HITS));
	json_add_number(object, "write_miss_bytes",
			misses(stat, GC_WRITE_BYTES, GC_WRITE_HIT_BYTES));
	json_add_number(object, "evictions", stat[GC_REPLACEMENTS]);
	json_add_number(object, "writeback_bytes", stat[GC_CLEANED_BYTES]);
	for (int i = GC_DISK_READS; i <= GC_DISK_WRITE_ERRORS; i++) {
		char key[64];

		snprintf(key, sizeof(key), "origin%s", text_after(gc_stat_name[i], "disk"));
		json_add_number(object, key, stat[i]);
	}
}

static struct json_object *describe(const struct cache *cache, const struct origins *origins)
{
	const struct volume *volume = &cache->volume;
	struct json_object *object = json_object_new_object();
	struct json_object *settings = json_object_new_object();
	const u64 *stat = volume->status.stat;

	add_identity(object, volume, origins);
	add_health(object, cache);
	add_inspection(object, cache);
	json_add_real(object, "read_hit_percent",
		      percent(stat[GC_READ_HIT_BYTES], stat[GC_READ_BYTES]), 2);
	json_add_real(object, "write_hit_percent",
		      percent(stat[GC_WRITE_HIT_BYTES], stat[GC_WRITE_BYTES]), 2);
	for (int i = 0; i < GC_STAT_COUNT; i++) {
		if (is_flag(i))
			json_add_flag(object, gc_stat_name[i], stat[i]);
		else
			json_add_number(object, gc_stat_name[i], stat[i]);
	}
	add_common_names(object, stat);
	if (!volume->detached)
		json_add_settings(settings, &volume->status.settings);
	json_object_object_add(object, "settings", settings);
	return object;
}

void json_print(FILE *out, const struct cache_list *list)
{
	struct json_object *array = json_object_new_array();
	struct origins origins;

	origins_read(&origins);
	for (size_t i = 0; i < list->count; i++)
		json_object_array_add(array, describe(&list->caches[i], &origins));
	origins_close(&origins);
	json_write(out, array, !list->count);
}

static struct json_object *describe_rates(const struct volume *volume, const struct rates *rates)
{
	struct json_object *object = json_object_new_object();

	json_add_text(object, "name", volume->info.name);
	json_add_real(object, "interval_seconds", rates->seconds, 3);
	json_add_real(object, "read_hit_percent", rates->read_hit_percent, 2);
	json_add_real(object, "ssd_read_bytes_per_second", rates->ssd_read, 0);
	json_add_real(object, "ssd_write_bytes_per_second", rates->ssd_write, 0);
	json_add_real(object, "disk_read_bytes_per_second", rates->disk_read, 0);
	json_add_real(object, "disk_write_bytes_per_second", rates->disk_write, 0);
	json_add_number(object, "dirty_bytes", volume->status.stat[GC_DIRTY_BYTES]);
	json_add_real(object, "drain_seconds", rates->drain_seconds, 1);
	json_add_real(object, "hit_latency_seconds", rates->hit_seconds, 6);
	json_add_real(object, "miss_latency_seconds", rates->miss_seconds, 6);
	return object;
}

void json_print_rates(FILE *out, const struct volume_list *caches, const struct rates *rates)
{
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < caches->count; i++)
		json_object_array_add(array, describe_rates(&caches->volumes[i], &rates[i]));
	json_write(out, array, true);
}
