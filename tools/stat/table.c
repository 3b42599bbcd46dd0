// SPDX-License-Identifier: GPL-2.0
/* The view for people, within 80 columns. */
#include <libsmartcols.h>
#include <stdarg.h>

#include "stat.h"

#define INDENT "  "

static const char *const headings[] = {
	"NAME", "MODE", "STATE", "SSD SIZE", "USED", "DIRTY", "READ HIT", "WRITE HIT",
};

#define FIRST_NUMBER_COLUMN 3

static struct short_text percent_text(u64 part, u64 whole)
{
	struct short_text out = { "-" };

	if (whole)
		snprintf(out.text, sizeof(out.text), "%.1f%%", percent(part, whole));
	return out;
}

static void add_row(struct libscols_table *table, const struct volume *volume)
{
	struct libscols_line *line = cli_allocated(scols_table_new_line(table, NULL));
	const u64 *stat = volume->status.stat;
	const struct short_text numbers[] = {
		text_size(stat[GC_CACHE_BYTES]),
		percent_text(stat[GC_USED_BYTES], stat[GC_CACHE_BYTES]),
		text_size(stat[GC_DIRTY_BYTES]),
		percent_text(stat[GC_READ_HIT_BYTES], stat[GC_READ_BYTES]),
		percent_text(stat[GC_WRITE_HIT_BYTES], stat[GC_WRITE_BYTES]),
	};

	scols_line_set_data(line, 0, volume->info.name);
	scols_line_set_data(line, 1, volume->detached ? "-" : gc_mode_name(volume->status.mode));
	scols_line_set_data(line, 2, volume_state_name(volume));
	for (size_t i = 0; i < CLI_COUNT(numbers); i++)
		scols_line_set_data(line, FIRST_NUMBER_COLUMN + i,
				    volume->detached ? "-" : numbers[i].text);
}

static void print_rows(FILE *out, const struct cache_list *list)
{
	struct libscols_table *table = cli_allocated(scols_new_table());

	scols_table_set_stream(table, out);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_ALWAYS);
	scols_table_set_termwidth(table, LINE_WIDTH);
	for (size_t i = 0; i < CLI_COUNT(headings); i++) {
		int flags = i >= FIRST_NUMBER_COLUMN ? SCOLS_FL_RIGHT : i ? 0 : SCOLS_FL_WRAP;

		cli_allocated(scols_table_new_column(table, headings[i], 0, flags));
	}
	for (size_t i = 0; i < list->count; i++)
		add_row(table, &list->caches[i].volume);
	scols_print_table(table);
	scols_unref_table(table);
}

static void print_wrapped(FILE *out, const char *text)
{
	const char *indent = "";

	while (*text) {
		size_t room = LINE_WIDTH - strlen(indent), length = strlen(text);

		if (length > room) {
			const char *blank = memrchr(text, ' ', room + 1);

			length = blank ? (size_t)(blank - text) : room;
		}
		fprintf(out, "%s%.*s\n", indent, (int)length, text);
		text += length + strspn(text + length, " ");
		indent = INDENT;
	}
}

static void print_findings(FILE *out, const struct cache *cache)
{
	struct findings findings = health_examine(cache);

	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *finding = &findings.list[i];
		char text[sizeof(finding->text) + 160];

		snprintf(text, sizeof(text), "%s: %s: %s",
			 finding->health ? health_name(finding->health) : "NOTE",
			 cache->volume.info.name, finding->text);
		if (!i)
			fputc('\n', out);
		print_wrapped(out, text);
	}
}

static void print_lag(FILE *out, const struct volume *volume)
{
	const u64 *stat = volume->status.stat;
	u64 seconds = stat[GC_OLDEST_DIRTY_SECONDS];
	struct short_text age = text_duration(seconds);
	char text[400];

	if (volume->status.state == GC_STATE_RETIRED || stat[GC_DIRTY_BYTES] <= stat[GC_LOST_BYTES])
		return;
	if (seconds < 2 * 60)
		snprintf(age.text, sizeof(age.text), "%llu s", seconds);
	snprintf(text, sizeof(text), "%s: the array is %s behind.", volume->info.name, age.text);
	print_wrapped(out, text);
}

static void print_period(FILE *out, const struct volume *volume)
{
	char text[400];

	if (volume->detached)
		return;
	snprintf(text, sizeof(text), "%s: hit rates are by bytes, over the last %s.",
		 volume->info.name, text_duration(volume->status.stat[GC_COUNTED_SECONDS]).text);
	print_wrapped(out, text);
}

void table_print(FILE *out, const struct cache_list *list)
{
	if (!list->count) {
		fputs("No cache is loaded.\n", out);
		return;
	}
	print_rows(out, list);
	for (size_t i = 0; i < list->count; i++) {
		print_period(out, &list->caches[i].volume);
		print_lag(out, &list->caches[i].volume);
	}
	for (size_t i = 0; i < list->count; i++)
		print_findings(out, &list->caches[i]);
}

static void print_row(FILE *out, const char *label, u64 reads, u64 read_bytes, u64 writes,
		      u64 write_bytes)
{
	fprintf(out, INDENT "%-14s%14llu%12s%14llu%12s\n", label, reads, text_size(read_bytes).text,
		writes, text_size(write_bytes).text);
}

/* Each count of requests is followed by its bytes. */
static void print_traffic(FILE *out, const char *label, const u64 *stat, enum gc_stat reads,
			  enum gc_stat writes)
{
	print_row(out, label, stat[reads], stat[reads + 1], stat[writes], stat[writes + 1]);
}

static void print_requests(FILE *out, const u64 *stat)
{
	fprintf(out, INDENT "%-14s%14s%12s%14s%12s\n", "", "READS", "BYTES", "WRITES", "BYTES");
	print_traffic(out, "Requests", stat, GC_READS, GC_WRITES);
	print_traffic(out, "Hits", stat, GC_READ_HITS, GC_WRITE_HITS);
	print_row(out, "Misses", misses(stat, GC_READS, GC_READ_HITS),
		  misses(stat, GC_READ_BYTES, GC_READ_HIT_BYTES),
		  misses(stat, GC_WRITES, GC_WRITE_HITS),
		  misses(stat, GC_WRITE_BYTES, GC_WRITE_HIT_BYTES));
	print_traffic(out, "SSD", stat, GC_SSD_READS, GC_SSD_WRITES);
	print_traffic(out, "Origin", stat, GC_DISK_READS, GC_DISK_WRITES);
}

CLI_PRINTF(2) static void print_sentence(FILE *out, const char *format, ...)
{
	va_list arguments;
	char text[800];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	print_wrapped(out, text);
}

static void print_errors(FILE *out, const u64 *stat)
{
	u64 ssd = stat[GC_SSD_READ_ERRORS] + stat[GC_SSD_WRITE_ERRORS];
	u64 origin = stat[GC_DISK_READ_ERRORS] + stat[GC_DISK_WRITE_ERRORS];

	if (!ssd && !origin && !stat[GC_FAILED_HITS] && !stat[GC_CHECKSUM_ERRORS])
		fputs("Errors:  none\n", out);
	else
		print_sentence(
			out,
			"Errors:  %llu of the SSD, %llu of the origin, %llu failed hits, %llu checksum errors",
			ssd, origin, stat[GC_FAILED_HITS], stat[GC_CHECKSUM_ERRORS]);
}

void table_print_counters(FILE *out, const struct volume *volume)
{
	const u64 *stat = volume->status.stat;

	if (volume->detached)
		return;
	fputc('\n', out);
	print_sentence(out, "%s: %s caches %s, of %s.", volume->info.name,
		       sysfs_path(volume->ssd).text, sysfs_path(volume->origin).text,
		       text_size(volume->sectors * GC_SECTOR_SIZE).text);
	fputs("A hit is served by the SSD alone. Dirty data is not on the origin yet.\n\n", out);
	print_requests(out, stat);
	fputc('\n', out);
	print_sentence(out, "Moved:   %s filled, %s evicted, %s written back",
		       text_size(stat[GC_FILL_BYTES]).text, text_size(stat[GC_EVICTED_BYTES]).text,
		       text_size(stat[GC_CLEANED_BYTES]).text);
	print_sentence(out, "Now:     %s pinned, %s of RAM, %llu of %llu extents in use",
		       text_size(stat[GC_PINNED_BYTES]).text, text_size(stat[GC_RAM_BYTES]).text,
		       stat[GC_USED_EXTENTS], stat[GC_EXTENTS]);
	if (stat[GC_STRIPE_BYTES])
		print_sentence(out, "Stripes: %s each, padding %s, %s padded",
			       text_size(stat[GC_STRIPE_BYTES]).text,
			       stat[GC_PADDING] ? "on" : "off",
			       text_size(stat[GC_PADDED_BYTES]).text);
	print_errors(out, stat);
}
