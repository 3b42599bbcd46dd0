// SPDX-License-Identifier: GPL-2.0
#include "origins.h"
#include "report.h"
#include "stat.h"

static void add_health(struct json_object *object, const struct volume *volume)
{
	static const char *const names[] = { "ok", "warning", "critical" };
	struct findings findings = health_examine(volume);
	struct json_object *problems = json_object_new_array();

	for (size_t i = 0; i < findings.count && findings.list[i].health; i++)
		json_object_array_add(problems, report_new_text(findings.list[i].text));
	report_text(object, "health", names[findings.worst]);
	json_object_object_add(object, "problems", problems);
}

static void add_identity(struct json_object *object, const struct volume *volume,
			 const struct origins *origins)
{
	const struct gc_status *status = &volume->status;
	const struct origin_record *record = origins_by_uuid(origins, status->uuid);
	char version[ORIGIN_TEXT_SIZE];
	bool cached = !volume->detached;

	report_text(object, "name", volume->info.name);
	report_text(object, "uuid", cached ? text_uuid(status->uuid).text : NULL);
	report_text(object, "state", volume_state_name(volume));
	report_text(object, "mode", cached ? gc_mode_name(status->mode) : NULL);
	report_text(object, "target_mode",
		    cached ? gc_mode_name(status->settings.value[GC_SET_MODE]) : NULL);
	report_text(object, "ssd", cached ? sysfs_path(volume->ssd).text : NULL);
	report_text(object, "origin", sysfs_path(volume->origin).text);
	report_text(object, "dataset_version",
		    record && origins_get(record, "version", version) ? version : NULL);
	report_flag(object, "read_only_origin", volume->info.read_only);
	report_flag(object, "optional_ssd", status->flags & GC_SUPER_OPTIONAL_SSD);
	report_flag(object, "suspended", volume->info.suspended);
	report_number(object, "volume_bytes", volume->sectors * GC_SECTOR_SIZE);
}

static struct json_object *describe(const struct volume *volume, const struct origins *origins)
{
	struct json_object *object = json_object_new_object();
	struct json_object *settings = json_object_new_object();
	const u64 *figure = volume->status.figure;

	add_identity(object, volume, origins);
	add_health(object, volume);
	report_real(object, "read_hit_percent",
		    percent(figure[GC_READ_HIT_BYTES], figure[GC_READ_BYTES]), 2);
	report_real(object, "write_hit_percent",
		    percent(figure[GC_WRITE_HIT_BYTES], figure[GC_WRITE_BYTES]), 2);
	for (int i = 0; i < GC_FIGURE_COUNT; i++) {
		if (i == GC_DRAINING || i == GC_ORIGIN_FAILING)
			report_flag(object, gc_figure_name[i], figure[i]);
		else
			report_number(object, gc_figure_name[i], figure[i]);
	}
	if (!volume->detached)
		report_settings(settings, &volume->status.settings);
	json_object_object_add(object, "settings", settings);
	return object;
}

void json_print(FILE *out, const struct volume_list *caches)
{
	struct json_object *array = json_object_new_array();
	struct origins origins;

	origins_read(&origins);
	for (size_t i = 0; i < caches->count; i++)
		json_object_array_add(array, describe(&caches->volumes[i], &origins));
	origins_close(&origins);
	report_print(out, array, !caches->count);
}

static struct json_object *describe_rates(const struct volume *volume, const struct rates *rates)
{
	struct json_object *object = json_object_new_object();

	report_text(object, "name", volume->info.name);
	report_real(object, "interval_seconds", rates->seconds, 3);
	report_real(object, "read_hit_percent", rates->read_hit_percent, 2);
	report_real(object, "ssd_read_bytes_per_second", rates->ssd_read, 0);
	report_real(object, "ssd_write_bytes_per_second", rates->ssd_write, 0);
	report_real(object, "disk_read_bytes_per_second", rates->disk_read, 0);
	report_real(object, "disk_write_bytes_per_second", rates->disk_write, 0);
	report_number(object, "dirty_bytes", volume->status.figure[GC_DIRTY_BYTES]);
	report_real(object, "drain_seconds", rates->drain_seconds, 1);
	report_real(object, "hit_latency_seconds", rates->hit_seconds, 6);
	report_real(object, "miss_latency_seconds", rates->miss_seconds, 6);
	return object;
}

void json_print_rates(FILE *out, const struct volume_list *caches, const struct rates *rates)
{
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < caches->count; i++)
		json_object_array_add(array, describe_rates(&caches->volumes[i], &rates[i]));
	report_print(out, array, true);
}
