// SPDX-License-Identifier: GPL-2.0
/* The view for people, within 80 columns. */
#include <libsmartcols.h>

#include "stat.h"

#define INDENT "  "

static const char *const headings[] = {
	"NAME", "MODE", "STATE", "SIZE", "USED", "DIRTY", "READ HIT", "WRITE HIT",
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

void table_print(FILE *out, const struct cache_list *list)
{
	if (!list->count) {
		fputs("No cache is loaded.\n", out);
		return;
	}
	print_rows(out, list);
	for (size_t i = 0; i < list->count; i++)
		print_lag(out, &list->caches[i].volume);
	for (size_t i = 0; i < list->count; i++)
		print_findings(out, &list->caches[i]);
}

static void print_traffic(FILE *out, const char *label, const u64 *stat, enum gc_stat reads,
			  enum gc_stat writes)
{
	/* Each count of requests is followed by its bytes. */
	fprintf(out, INDENT "%-14s%14llu%12s%14llu%12s\n", label, stat[reads],
		text_size(stat[reads + 1]).text, stat[writes], text_size(stat[writes + 1]).text);
}

static void print_counts(FILE *out, const char *label, u64 reads, u64 writes)
{
	fprintf(out, INDENT "%-14s%14llu%26llu\n", label, reads, writes);
}

void table_print_counters(FILE *out, const struct volume *volume)
{
	const u64 *stat = volume->status.stat;
	char text[800];

	if (volume->detached)
		return;
	fputc('\n', out);
	snprintf(text, sizeof(text), "%s: %s caches %s", volume->info.name,
		 sysfs_path(volume->ssd).text, sysfs_path(volume->origin).text);
	print_wrapped(out, text);
	fprintf(out, INDENT "%28s%12s%14s%12s\n", "READS", "BYTES", "WRITES", "BYTES");
	print_traffic(out, "Requests", stat, GC_READS, GC_WRITES);
	print_traffic(out, "Hits", stat, GC_READ_HITS, GC_WRITE_HITS);
	print_counts(out, "Uncached", stat[GC_UNCACHED_READS], stat[GC_UNCACHED_WRITES]);
	print_traffic(out, "SSD", stat, GC_SSD_READS, GC_SSD_WRITES);
	print_traffic(out, "Origin", stat, GC_DISK_READS, GC_DISK_WRITES);
	print_counts(out, "SSD errors", stat[GC_SSD_READ_ERRORS], stat[GC_SSD_WRITE_ERRORS]);
	print_counts(out, "Origin errors", stat[GC_DISK_READ_ERRORS], stat[GC_DISK_WRITE_ERRORS]);
	fprintf(out, INDENT "%llu replacements, %llu cleanings, %s pinned, %s of RAM\n",
		stat[GC_REPLACEMENTS], stat[GC_CLEANINGS], text_size(stat[GC_PINNED_BYTES]).text,
		text_size(stat[GC_RAM_BYTES]).text);
	fprintf(out, INDENT "%llu of %llu extents in use, %llu failed hits, %llu checksum errors\n",
		stat[GC_USED_EXTENTS], stat[GC_EXTENTS], stat[GC_FAILED_HITS],
		stat[GC_CHECKSUM_ERRORS]);
	if (stat[GC_STRIPE_BYTES])
		fprintf(out, INDENT "Stripes of %s, padding %s, %s padded\n",
			text_size(stat[GC_STRIPE_BYTES]).text, stat[GC_PADDING] ? "on" : "off",
			text_size(stat[GC_PADDED_BYTES]).text);
}
