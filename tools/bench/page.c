// SPDX-License-Identifier: GPL-2.0
/* The results as one HTML page, with no script and nothing to fetch. */
#include <math.h>
#include <sys/utsname.h>
#include <time.h>

#include "bench.h"
#include "plot.h"

#define WORKING_SETS (TEST_COUNT - TEST_FIRST_WORKING_SET)

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<style>\n"
	":root { color-scheme: light dark; --ink: #1d2530; --dim: #5b6673; --rule: #dde2e8; --warm: #1f6fc4; --cold: #98a3b0 }\n"
	"@media (prefers-color-scheme: dark) { :root { --ink: #e6eaef; --dim: #a0aab6; --rule: #353c45; --warm: #5ea8f5; --cold: #6b7683 } }\n"
	"body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); max-width: 980px; margin: 2em auto; padding: 0 1em }\n"
	"h1 { font-size: 1.6em; margin: 0 } h2 { font-size: 1.2em; margin: 1.6em 0 .2em }\n"
	"h1, p { overflow-wrap: anywhere } p { color: var(--dim); margin: .3em 0 .8em }\n"
	"section { display: grid; gap: 1em 2em; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); overflow-x: auto }\n"
	"figure { margin: 0 } figcaption { font-weight: 600 }\n"
	"text { font-size: 12px; text-anchor: middle; fill: var(--ink) }\n"
	".axis { fill: var(--dim) } .end { text-anchor: end } .value { font-weight: 600 }\n"
	".warm { fill: var(--warm) } .cold { fill: var(--cold) } path { fill: none }\n"
	".grid { stroke: var(--rule) } .mark { stroke: var(--cold) }\n"
	".line { stroke: var(--warm); stroke-width: 2 } .ideal { stroke: var(--dim); stroke-dasharray: 4 4 }\n"
	"table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }\n"
	"th, td { padding: .3em .6em; text-align: right; border-bottom: 1px solid var(--rule) }\n"
	"th:first-child, td:first-child { text-align: left; padding-left: 0 }\n"
	"</style>\n";

static void print_text(FILE *out, const char *before, const char *text)
{
	char *copy = cli_allocated(strdup(text));

	fputs(before, out);
	text_make_utf8(copy);
	for (const char *c = copy; *c; c++) {
		if (strchr("<>&\"'", *c))
			fprintf(out, "&#%d;", *c);
		else
			fputc((unsigned char)*c < ' ' ? '?' : *c, out);
	}
	free(copy);
}

static void print_heading(FILE *out, const struct bench *bench)
{
	const struct volume *volume = &bench->volume;
	time_t now = time(NULL);
	struct utsname host;
	char date[40];

	uname(&host);
	strftime(date, sizeof(date), "%Y-%m-%d %H:%M %Z", localtime(&now));
	print_text(out, "<title>gcache_bench: ", volume->info.name);
	print_text(out, "</title></head>\n<body><h1>Cache benchmark: ", volume->info.name);
	print_text(out, "</h1>\n<p>", bench->directory);
	fprintf(out, ", with %s of cache in mode %s", text_size(bench->unpinned).text,
		gc_mode_name(volume->status.mode));
	print_text(out, " on ", sysfs_path(volume->ssd).text);
	print_text(out, ", in front of ", sysfs_path(volume->origin).text);
	print_text(out, ".<br>Linux ", host.release);
	print_text(out, ", dm-gpucache " GC_VERSION ", ", date);
	fputs(".</p>\n", out);
}

static struct bar bar_of(const struct bench *bench, enum test test, const char *label, bool cold)
{
	const struct measurement *result = &bench->results[test];
	bool in_iops = test == TEST_RANDOM_COLD || test == TEST_RANDOM_WARM;

	return (struct bar){ label, in_iops ? result->fio.iops : result->fio.bytes_per_second / 1e6,
			     result->hit_percent, cold };
}

static struct bar bare_bar(const struct bench *bench, enum bare_test test)
{
	const struct fio_result *result = &bench->bare[test].fio;

	return (struct bar){ "Bare origin",
			     test == BARE_RANDOM ? result->iops : result->bytes_per_second / 1e6,
			     NAN, true };
}

static void print_fitting_set(FILE *out, const struct bench *bench)
{
	const struct bar random[] = { bare_bar(bench, BARE_RANDOM),
				      bar_of(bench, TEST_RANDOM_COLD, "Cold", true),
				      bar_of(bench, TEST_RANDOM_WARM, "Warm", false) };
	const struct bar sequential[] = { bare_bar(bench, BARE_SEQUENTIAL),
					  bar_of(bench, TEST_SEQUENTIAL_COLD, "Cold read", true),
					  bar_of(bench, TEST_SEQUENTIAL_WARM, "Warm read", false),
					  bar_of(bench, TEST_CHECKPOINT, "Checkpoint", false) };
	const struct bar epochs[] = { bare_bar(bench, BARE_EPOCH),
				      bar_of(bench, TEST_FIRST_EPOCH, "Epoch 1", true),
				      bar_of(bench, TEST_FIRST_EPOCH + 1, "Epoch 2", false),
				      bar_of(bench, TEST_FIRST_EPOCH + 2, "Epoch 3", false) };
	size_t skip = !bench->bare_count;

	fprintf(out,
		"<h2>A set that fits: %s</h2>\n<p>Grey bars are reads past the cache, or with an empty one. The checkpoint is a write, and its time includes the fsync. Each bar is a single run, so bars with the same hit rate can differ by chance.</p>\n<section>\n",
		text_size(bench->results[TEST_CHECKPOINT].set_bytes).text);
	plot_bars(out, "Shuffled 128 KiB samples, MB/s", epochs + skip, CLI_COUNT(epochs) - skip);
	plot_bars(out, "Sequential, MB/s", sequential + skip, CLI_COUNT(sequential) - skip);
	plot_bars(out, "Random 4 KiB reads, IOPS", random + skip, CLI_COUNT(random) - skip);
	fputs("</section>\n", out);
}

static void print_working_sets(FILE *out, const struct bench *bench)
{
	struct point hits[WORKING_SETS], rates[WORKING_SETS];

	for (int i = 0; i < WORKING_SETS; i++) {
		const struct measurement *result = &bench->results[TEST_FIRST_WORKING_SET + i];

		hits[i] = (struct point){ result->set_bytes, result->hit_percent };
		rates[i] = (struct point){ result->set_bytes, result->fio.bytes_per_second / 1e6 };
	}
	fputs("<h2>As the set grows</h2>\n<p>Shuffled 128 KiB samples of a set that was read once before. The dashed line is the most that a cache of this size can hit.</p>\n<section>\n",
	      out);
	plot_curve(out, "Hit rate, %",
		   &(struct curve){ hits, WORKING_SETS, bench->unpinned, true });
	plot_curve(out, "Throughput, MB/s",
		   &(struct curve){ rates, WORKING_SETS, bench->unpinned, false });
	fputs("</section>\n", out);
}

static void print_table(FILE *out, const struct bench *bench)
{
	fputs("<h2>All results</h2>\n<p>Rates and mean latencies are fio's, with direct I/O. Hit rates count bytes and come from the cache, so they include other programs' I/O.</p>\n<section><table>\n<tr>",
	      out);
	for (int column = 0; column < COLUMN_COUNT; column++)
		fprintf(out, "<th>%s</th>", column_titles[column]);
	for (int test = 0; test < TEST_COUNT + bench->bare_count; test++) {
		fputs("</tr>\n<tr>", out);
		for (int column = 0; column < COLUMN_COUNT; column++)
			fprintf(out, "<td>%s</td>", table_cell(bench, test, column).text);
	}
	fputs("</tr>\n</table></section>\n", out);
}

void page_print(FILE *out, const struct bench *bench)
{
	fputs(head, out);
	print_heading(out, bench);
	print_fitting_set(out, bench);
	print_working_sets(out, bench);
	print_table(out, bench);
	fputs("</body></html>\n", out);
}
