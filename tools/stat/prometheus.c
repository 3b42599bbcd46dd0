// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. docs/monitoring.md lists the metrics. */
#include "stat.h"

/* Rows that follow one with the same name add to its family, and need no help text. */
static const struct metric {
	enum gc_stat stat;
	const char *name, *labels, *help;
} metrics[] = {
	{ GC_CACHE_BYTES, "size_bytes", "", "Room for data on the SSD." },
	{ GC_USED_BYTES, "used_bytes", "", "Cached data." },
	{ GC_DIRTY_BYTES, "dirty_bytes", "", "Data that the origin lacks." },
	{ GC_LOST_BYTES, "lost_bytes", "", "Dirty data that is unreadable or corrupt." },
	{ GC_OLDEST_DIRTY_SECONDS, "oldest_dirty_seconds", "", "How far the origin is behind." },
	{ GC_COUNTED_SECONDS, "counted_seconds", "", "The time that the counters cover." },
	{ GC_CHECKSUMS, "checksums", "", "1 if cached data has checksums." },
	{ GC_UNCHECKED_BYTES, "unchecked_bytes", "", "Cached data that has none yet." },
	{ GC_PINNED_BYTES, "pinned_bytes", "", "Data kept against eviction." },
	{ GC_RAM_BYTES, "ram_bytes", "", "RAM that the cache takes." },
	{ GC_EXTENTS, "extents", "", "Extents that the cache has room for." },
	{ GC_USED_EXTENTS, "used_extents", "", "Extents in use." },
	{ GC_DRAINING, "draining", "", "1 while a drain runs." },
	{ GC_ORIGIN_FAILING, "origin_failing", "", "1 while the origin fails writeback." },
	{ GC_WRITEBACK_PAUSED, "writeback_paused", "", "1 while writeback is held back." },
	{ GC_SSD_MIRRORED, "ssd_mirrored", "", "1 if the SSD is or may be a mirror." },
	{ GC_STRIPE_BYTES, "stripe_bytes", "", "The origin's RAID stripe." },
	{ GC_STRIPE_OFFSET_BYTES, "stripe_offset_bytes", "", "Where in one the volume begins." },
	{ GC_PADDING, "padding", "", "1 while writeback completes stripes." },
	{ GC_SSD_WAIT_MS, "device_wait_seconds", ",device=\"ssd\"", "Age of the oldest I/O." },
	{ GC_DISK_WAIT_MS, "device_wait_seconds", ",device=\"origin\"", NULL },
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
	{ GC_FAILED_HITS, "failed_hits_total", "", "Read hits that the SSD then failed." },
	{ GC_CHECKSUM_ERRORS, "checksum_errors_total", "", "Blocks that the SSD returned wrong." },
	{ GC_UNCACHED_READS, "uncached_total", OP("read"), "Requests that left no copy." },
	{ GC_UNCACHED_WRITES, "uncached_total", OP("write"), NULL },
	{ GC_FILL_BYTES, "fill_bytes_total", "", "Clean data stored on the SSD." },
	{ GC_READ_AROUND_BYTES, "read_around_bytes_total", "",
	  "Data read around misses, or prefetched." },
	{ GC_REPLACEMENTS, "evictions_total", "", "Extents evicted." },
	{ GC_EVICTED_BYTES, "evicted_bytes_total", "", "Data evicted." },
	{ GC_DISPLACED_BYTES, "displaced_bytes_total", "",
	  "Data in use that gave way to writes or warms." },
	{ GC_CLEANED_BYTES, "writeback_bytes_total", "", "Dirty data written to the origin." },
	{ GC_PADDED_BYTES, "padded_bytes_total", "", "Data written only to complete stripes." },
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
	u64 value = volume->status.stat[metric->stat];

	begin_sample(out, metric->name, volume);
	if (metric->stat == GC_SSD_WAIT_MS || metric->stat == GC_DISK_WAIT_MS)
		fprintf(out, "%s} %llu.%03llu\n", metric->labels, value / 1000, value % 1000);
	else if (strstr(metric->name, "_seconds_total"))
		fprintf(out, "%s} %llu.%09llu\n", metric->labels, value / 1000000000,
			value % 1000000000);
	else
		fprintf(out, "%s} %llu\n", metric->labels, value);
}

static void print_info(FILE *out, const char *name, const struct cache *cache)
{
	const struct volume *volume = &cache->volume;

	begin_sample(out, name, volume);
	print_label(out, ",mode", volume->detached ? "" : gc_mode_name(volume->status.mode));
	print_label(out, ",ssd", volume->detached ? "" : sysfs_path(volume->ssd).text);
	print_label(out, ",origin", sysfs_path(volume->origin).text);
	fputs("} 1\n", out);
}

static void print_plain(FILE *out, const char *name, const struct cache *cache, u64 value)
{
	begin_sample(out, name, &cache->volume);
	fprintf(out, "} %llu\n", value);
}

static void print_labelled(FILE *out, const char *name, const struct cache *cache,
			   const char *label, const char *text, u64 value)
{
	begin_sample(out, name, &cache->volume);
	fprintf(out, ",%s=\"%s\"} %llu\n", label, text, value);
}

static void print_state(FILE *out, const char *name, const struct cache *cache)
{
	static const char *const states[] = { "ok", "ssd_failed", "retired", "detached" };

	for (size_t i = 0; i < CLI_COUNT(states); i++)
		print_labelled(out, name, cache, "state", states[i],
			       !strcmp(states[i], volume_state_name(&cache->volume)));
}

static void print_health(FILE *out, const char *name, const struct cache *cache)
{
	print_plain(out, name, cache, health_examine(cache).worst);
}

static void print_idle_delay(FILE *out, const char *name, const struct cache *cache)
{
	print_plain(out, name, cache,
		    cache->volume.status.settings.value[GC_SET_IDLE_DELAY_SECONDS]);
}

static void print_max_dirty(FILE *out, const char *name, const struct cache *cache)
{
	print_plain(out, name, cache,
		    cache->volume.status.settings.value[GC_SET_MAX_DIRTY_SECONDS]);
}

static void print_write_only(FILE *out, const char *name, const struct cache *cache)
{
	print_plain(out, name, cache, cache->volume.status.settings.value[GC_SET_WRITE_ONLY]);
}

static void print_volume_size(FILE *out, const char *name, const struct cache *cache)
{
	print_plain(out, name, cache, cache->volume.sectors * GC_SECTOR_SIZE);
}

static void print_origin_size(FILE *out, const char *name, const struct cache *cache)
{
	print_plain(out, name, cache, cache->inspection.origin_bytes);
}

static void print_extents_used_up(FILE *out, const char *name, const struct cache *cache)
{
	print_plain(out, name, cache, health_extents_used_up(&cache->volume.status));
}

/* What could not be found out has no sample. */
static void print_sides(FILE *out, const char *name, const struct cache *cache, enum topic topic,
			u64 ssd, u64 origin)
{
	if (!cache->inspection.known[topic])
		return;
	print_labelled(out, name, cache, "device", side_key(SIDE_SSD), ssd);
	print_labelled(out, name, cache, "device", side_key(SIDE_ORIGIN), origin);
}

static void print_missing(FILE *out, const char *name, const struct cache *cache)
{
	const struct redundancy *of = cache->inspection.redundancy;

	print_sides(out, name, cache, TOPIC_ARRAYS, of[SIDE_SSD].missing, of[SIDE_ORIGIN].missing);
}

static void print_reshaping(FILE *out, const char *name, const struct cache *cache)
{
	const struct redundancy *of = cache->inspection.redundancy;

	print_sides(out, name, cache, TOPIC_ARRAYS, !!of[SIDE_SSD].reshaping,
		    !!of[SIDE_ORIGIN].reshaping);
}

static void print_holders(FILE *out, const char *name, const struct cache *cache)
{
	const struct tally *of = cache->inspection.holders;

	print_sides(out, name, cache, TOPIC_HOLDERS, of[SIDE_SSD].count, of[SIDE_ORIGIN].count);
}

static void print_snapshots(FILE *out, const char *name, const struct cache *cache)
{
	const struct tally *of = cache->inspection.snapshots;

	print_sides(out, name, cache, TOPIC_HOLDERS, of[SIDE_SSD].count, of[SIDE_ORIGIN].count);
}

static void print_pins(FILE *out, const char *name, const struct cache *cache)
{
	if (!cache->inspection.known[TOPIC_PINS])
		return;
	for (enum pin_state state = 0; state < PIN_STATES; state++)
		print_labelled(out, name, cache, "state", stamps_state_name(state),
			       cache->inspection.pins[state].count);
}

static void print_misses(FILE *out, const char *name, const struct cache *cache)
{
	const u64 *stat = cache->volume.status.stat;

	print_labelled(out, name, cache, "op", "read", misses(stat, GC_READS, GC_READ_HITS));
	print_labelled(out, name, cache, "op", "write", misses(stat, GC_WRITES, GC_WRITE_HITS));
}

static void print_miss_bytes(FILE *out, const char *name, const struct cache *cache)
{
	const u64 *stat = cache->volume.status.stat;

	print_labelled(out, name, cache, "op", "read",
		       misses(stat, GC_READ_BYTES, GC_READ_HIT_BYTES));
	print_labelled(out, name, cache, "op", "write",
		       misses(stat, GC_WRITE_BYTES, GC_WRITE_HIT_BYTES));
}

static const struct {
	const char *name, *help;
	void (*print)(FILE *out, const char *name, const struct cache *cache);
} descriptions[] = {
	{ "info", "The mode and the devices of a cache.", print_info },
	{ "state", "1 for the state that the cache is in.", print_state },
	{ "health", "0 is well, 1 a warning and 2 critical.", print_health },
	{ "idle_delay_seconds", "The age at which writeback begins; 0 is never.",
	  print_idle_delay },
	{ "max_dirty_seconds", "The age that dirty data is not to pass; 0 is none.",
	  print_max_dirty },
	{ "write_only", "1 while read misses are not cached.", print_write_only },
	{ "volume_bytes", "The size of the volume.", print_volume_size },
	{ "origin_bytes", "The size of the origin.", print_origin_size },
	{ "extents_used_up", "1 while extents are short and space is not.", print_extents_used_up },
	{ "missing_members", "Members that the underlying arrays lack.", print_missing },
	{ "reshaping", "1 while an underlying array is being reshaped.", print_reshaping },
	{ "other_holders", "Users of a device that bypass the cache.", print_holders },
	{ "unsafe_snapshots", "Snapshots that were taken without quiesce.", print_snapshots },
	{ "pinned_paths", "Pinned paths in each state.", print_pins },
	{ "misses_total", "Requests that waited for the origin.", print_misses },
	{ "miss_bytes_total", "Data that waited for the origin.", print_miss_bytes },
};

void prometheus_print(FILE *out, const struct cache_list *list)
{
	print_family(out, "caches", "Caches that are loaded.");
	fprintf(out, "gpucache_caches %zu\n", list->count);
	for (size_t d = 0; list->count && d < CLI_COUNT(descriptions); d++) {
		print_family(out, descriptions[d].name, descriptions[d].help);
		for (size_t i = 0; i < list->count; i++)
			descriptions[d].print(out, descriptions[d].name, &list->caches[i]);
	}
	for (size_t m = 0; list->count && m < CLI_COUNT(metrics); m++) {
		if (metrics[m].help)
			print_family(out, metrics[m].name, metrics[m].help);
		for (size_t i = 0; i < list->count; i++)
			print_metric(out, &metrics[m], &list->caches[i].volume);
	}
}

/* The module keeps at most 129 jobs for each cache, which bounds the labels. */
void prometheus_print_jobs(FILE *out, const struct jobs *jobs)
{
	static const char *const families[JOB_COUNTS][2] = {
		[JOB_READS] = { "job_reads_total", "Reads of each cgroup." },
		[JOB_READ_HITS] = { "job_hits_total", "Those that the SSD alone served." },
		[JOB_READ_BYTES] = { "job_read_bytes_total", "Data that each cgroup has read." },
		[JOB_READ_HIT_BYTES] = { "job_hit_bytes_total", "The part that the SSD served." },
		[JOB_WRITES] = { "job_writes_total", "Writes of each cgroup." },
		[JOB_WRITE_BYTES] = { "job_write_bytes_total",
				      "Data that each cgroup has written." },
	};

	for (int kind = 0; jobs->count && kind < JOB_COUNTS; kind++) {
		print_family(out, families[kind][0], families[kind][1]);
		for (const struct job *job = jobs->list; job < jobs->list + jobs->count; job++) {
			fprintf(out, "gpucache_%s", families[kind][0]);
			print_label(out, "{cache", job->cache);
			print_label(out, ",cgroup", job->name);
			fprintf(out, "} %llu\n", job->count[kind]);
		}
	}
}
