// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. docs/monitoring.md lists the metrics. */
#include "stat.h"

/* Rows that follow one with the same name add to its family, and need no help text. */
static const struct metric {
	enum gc_figure figure;
	const char *name, *labels, *help;
} metrics[] = {
	{ GC_CACHE_BYTES, "size_bytes", "", "Room for data on the SSD." },
	{ GC_USED_BYTES, "used_bytes", "", "Cached data." },
	{ GC_DIRTY_BYTES, "dirty_bytes", "", "Data that the origin lacks." },
	{ GC_LOST_BYTES, "lost_bytes", "", "Dirty data that the SSD failed to read." },
	{ GC_PINNED_BYTES, "pinned_bytes", "", "Data kept against eviction." },
	{ GC_RAM_BYTES, "ram_bytes", "", "RAM that the cache takes." },
	{ GC_EXTENTS, "extents", "", "Extents that the cache has room for." },
	{ GC_USED_EXTENTS, "used_extents", "", "Extents in use." },
	{ GC_DRAINING, "draining", "", "1 while a drain runs." },
	{ GC_ORIGIN_FAILING, "origin_failing", "", "1 while the origin fails writeback." },
#define OP(op) ",op=\"" op "\""
#define ON(device, op) ",device=\"" device "\"" OP(op)
	{ GC_READS, "requests_total", OP("read"), "Requests to the volume." },
	{ GC_WRITES, "requests_total", OP("write"), NULL },
	{ GC_FLUSHES, "requests_total", OP("flush"), NULL },
	{ GC_DISCARDS, "requests_total", OP("discard"), NULL },
	{ GC_READ_BYTES, "request_bytes_total", OP("read"), "Data asked of the volume." },
	{ GC_WRITE_BYTES, "request_bytes_total", OP("write"), NULL },
	{ GC_READ_HITS, "hits_total", OP("read"), "Requests that the SSD alone served." },
	{ GC_WRITE_HITS, "hits_total", OP("write"), NULL },
	{ GC_READ_HIT_BYTES, "hit_bytes_total", OP("read"), "Data that the SSD alone served." },
	{ GC_WRITE_HIT_BYTES, "hit_bytes_total", OP("write"), NULL },
	{ GC_UNCACHED_READS, "uncached_total", OP("read"), "Requests that left no copy." },
	{ GC_UNCACHED_WRITES, "uncached_total", OP("write"), NULL },
	{ GC_FILL_BYTES, "fill_bytes_total", "", "Clean data stored on the SSD." },
	{ GC_READ_AROUND_BYTES, "read_around_bytes_total", "", "Data read around misses." },
	{ GC_REPLACEMENTS, "evictions_total", "", "Extents evicted." },
	{ GC_CLEANED_BYTES, "writeback_bytes_total", "", "Dirty data written to the origin." },
	{ GC_COMMITS, "commits_total", "", "Metadata commits." },
	{ GC_SSD_READS, "device_requests_total", ON("ssd", "read"), "I/O to each device." },
	{ GC_SSD_WRITES, "device_requests_total", ON("ssd", "write"), NULL },
	{ GC_SSD_FLUSHES, "device_requests_total", ON("ssd", "flush"), NULL },
	{ GC_DISK_READS, "device_requests_total", ON("origin", "read"), NULL },
	{ GC_DISK_WRITES, "device_requests_total", ON("origin", "write"), NULL },
	{ GC_DISK_FLUSHES, "device_requests_total", ON("origin", "flush"), NULL },
	{ GC_SSD_READ_BYTES, "device_bytes_total", ON("ssd", "read"), "Data of each device." },
	{ GC_SSD_WRITE_BYTES, "device_bytes_total", ON("ssd", "write"), NULL },
	{ GC_DISK_READ_BYTES, "device_bytes_total", ON("origin", "read"), NULL },
	{ GC_DISK_WRITE_BYTES, "device_bytes_total", ON("origin", "write"), NULL },
	{ GC_SSD_READ_ERRORS, "device_errors_total", ON("ssd", "read"), "Failed I/O." },
	{ GC_SSD_WRITE_ERRORS, "device_errors_total", ON("ssd", "write"), NULL },
	{ GC_DISK_READ_ERRORS, "device_errors_total", ON("origin", "read"), NULL },
	{ GC_DISK_WRITE_ERRORS, "device_errors_total", ON("origin", "write"), NULL },
	{ GC_TIMED_HITS, "timed_reads_total", ",result=\"hit\"", "Reads that were timed." },
	{ GC_TIMED_MISSES, "timed_reads_total", ",result=\"miss\"", NULL },
	{ GC_TIMED_HIT_NS, "timed_read_seconds_total", ",result=\"hit\"", "What they took." },
	{ GC_TIMED_MISS_NS, "timed_read_seconds_total", ",result=\"miss\"", NULL },
};

static void print_family(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP gpucache_%s %s\n# TYPE gpucache_%s %s\n", name, help, name,
		strstr(name, "_total") ? "counter" : "gauge");
}

static void print_label(FILE *out, const char *prefix, const char *value)
{
	struct device_path copy;

	TEXT_COPY(copy.text, value);
	text_make_utf8(copy.text);
	fprintf(out, "%s=\"", prefix);
	for (const char *c = copy.text; *c; c++) {
		if (strchr("\\\"\n", *c))
			fputc('\\', out);
		fputc(*c == '\n' ? 'n' : *c, out);
	}
	fputc('"', out);
}

static void begin_sample(FILE *out, const char *name, const struct volume *volume)
{
	fprintf(out, "gpucache_%s", name);
	print_label(out, "{cache", volume->info.name);
}

static void print_metric(FILE *out, const struct metric *metric, const struct volume *volume)
{
	u64 value = volume->status.figure[metric->figure];

	begin_sample(out, metric->name, volume);
	if (strstr(metric->name, "_seconds"))
		fprintf(out, "%s} %llu.%09llu\n", metric->labels, value / 1000000000,
			value % 1000000000);
	else
		fprintf(out, "%s} %llu\n", metric->labels, value);
}

static void print_info(FILE *out, const char *name, const struct volume *volume)
{
	begin_sample(out, name, volume);
	print_label(out, ",mode", volume->detached ? "" : gc_mode_name(volume->status.mode));
	print_label(out, ",ssd", volume->detached ? "" : sysfs_path(volume->ssd).text);
	print_label(out, ",origin", sysfs_path(volume->origin).text);
	fputs("} 1\n", out);
}

static void print_state(FILE *out, const char *name, const struct volume *volume)
{
	static const char *const states[] = { "ok", "ssd_failed", "retired", "detached" };

	for (size_t i = 0; i < CLI_COUNT(states); i++) {
		begin_sample(out, name, volume);
		print_label(out, ",state", states[i]);
		fprintf(out, "} %d\n", !strcmp(states[i], volume_state_name(volume)));
	}
}

static void print_health(FILE *out, const char *name, const struct volume *volume)
{
	begin_sample(out, name, volume);
	fprintf(out, "} %d\n", health_examine(volume).worst);
}

static void print_idle_delay(FILE *out, const char *name, const struct volume *volume)
{
	begin_sample(out, name, volume);
	fprintf(out, "} %u\n", volume->status.settings.value[GC_SET_IDLE_DELAY_SECONDS]);
}

static const struct {
	const char *name, *help;
	void (*print)(FILE *out, const char *name, const struct volume *volume);
} descriptions[] = {
	{ "info", "The mode and the devices of a cache.", print_info },
	{ "state", "1 for the state that the cache is in.", print_state },
	{ "health", "0 is well, 1 a warning and 2 critical.", print_health },
	{ "idle_delay_seconds", "Idle time before writeback; 0 is never.", print_idle_delay },
};

void prometheus_print(FILE *out, const struct volume_list *caches)
{
	print_family(out, "caches", "Caches that are loaded.");
	fprintf(out, "gpucache_caches %zu\n", caches->count);
	for (size_t d = 0; caches->count && d < CLI_COUNT(descriptions); d++) {
		print_family(out, descriptions[d].name, descriptions[d].help);
		for (size_t i = 0; i < caches->count; i++)
			descriptions[d].print(out, descriptions[d].name, &caches->volumes[i]);
	}
	for (size_t m = 0; caches->count && m < CLI_COUNT(metrics); m++) {
		if (metrics[m].help)
			print_family(out, metrics[m].name, metrics[m].help);
		for (size_t i = 0; i < caches->count; i++)
			print_metric(out, &metrics[m], &caches->volumes[i]);
	}
}
