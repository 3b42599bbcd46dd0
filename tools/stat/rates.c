// SPDX-License-Identifier: GPL-2.0
/* What happened between two readings. */
#include <math.h>

#include "stat.h"

#define ROW "%-12s %5s %6s %6s %6s %6s %10s %6s %7s %7s\n"
#define NAME_WIDTH 12

static double ratio(double part, double whole)
{
	return whole ? part / whole : NAN;
}

static bool counters_restarted(const struct gc_status *before, const struct gc_status *after)
{
	for (int i = GC_FIRST_COUNTER; i < GC_STAT_COUNT; i++)
		if (after->stat[i] < before->stat[i])
			return true;
	return memcmp(before->uuid, after->uuid, GC_UUID_SIZE);
}

struct rates rates_between(const struct gc_status *before, const struct gc_status *after,
			   double seconds)
{
	bool restarted = counters_restarted(before, after);
	double dirty = after->stat[GC_DIRTY_BYTES];
	double fall = before->stat[GC_DIRTY_BYTES] - dirty;
	u64 more[GC_STAT_COUNT];

	for (int i = GC_FIRST_COUNTER; i < GC_STAT_COUNT; i++)
		more[i] = after->stat[i] - (restarted ? 0 : before->stat[i]);
	return (struct rates){
		.seconds = seconds,
		.read_hit_percent = more[GC_READ_BYTES] ?
					    percent(more[GC_READ_HIT_BYTES], more[GC_READ_BYTES]) :
					    NAN,
		.ssd_read = more[GC_SSD_READ_BYTES] / seconds,
		.ssd_write = more[GC_SSD_WRITE_BYTES] / seconds,
		.disk_read = more[GC_DISK_READ_BYTES] / seconds,
		.disk_write = more[GC_DISK_WRITE_BYTES] / seconds,
		.drain_seconds = dirty ? ratio(dirty * seconds, fmax(fall, 0)) : 0,
		.hit_seconds = ratio(more[GC_TIMED_HIT_NS] / 1e9, more[GC_TIMED_HITS]),
		.miss_seconds = ratio(more[GC_TIMED_MISS_NS] / 1e9, more[GC_TIMED_MISSES]),
	};
}

static struct short_text number_text(double value, int decimals)
{
	struct short_text out = { "-" };

	if (!isnan(value))
		snprintf(out.text, sizeof(out.text), "%.*f", value < 999.9 ? decimals : 0, value);
	return out;
}

void rates_print_heading(FILE *out)
{
	fprintf(out, "%-12s %5s %13s %13s %10s %6s %15s\n", "", "READ", "SSD MB/s", "ORIGIN MB/s",
		"", "DRAIN", "LATENCY ms");
	fprintf(out, ROW, "NAME", "HIT%", "READ", "WRITE", "READ", "WRITE", "DIRTY", "TIME", "HIT",
		"MISS");
}

void rates_print(FILE *out, const struct volume *volume, const struct rates *rates)
{
	bool long_name = strlen(volume->info.name) > NAME_WIDTH;

	if (long_name)
		fprintf(out, "%s\n", volume->info.name);
	fprintf(out, ROW, long_name ? "" : volume->info.name,
		number_text(rates->read_hit_percent, 1).text,
		number_text(rates->ssd_read / 1e6, 1).text,
		number_text(rates->ssd_write / 1e6, 1).text,
		number_text(rates->disk_read / 1e6, 1).text,
		number_text(rates->disk_write / 1e6, 1).text,
		text_size(volume->status.stat[GC_DIRTY_BYTES]).text,
		isnan(rates->drain_seconds) ? "-" : text_duration(rates->drain_seconds).text,
		number_text(rates->hit_seconds * 1e3, 3).text,
		number_text(rates->miss_seconds * 1e3, 2).text);
}
