// SPDX-License-Identifier: GPL-2.0
/* The output of a monitoring plug-in: one line, with performance data after the bar. */
#include "stat.h"

/* The bar, the quote and the equals sign are syntax, and there is no way to escape them all. */
static void print_plain(FILE *out, const char *text, const char *forbidden)
{
	for (; *text; text++)
		fputc((unsigned char)*text < ' ' || strchr(forbidden, *text) ? '_' : *text, out);
}

static void print_summary(FILE *out, const struct cache *cache)
{
	struct findings findings = health_examine(cache);
	const struct volume *volume = &cache->volume;

	print_plain(out, volume->info.name, "|");
	fputc(':', out);
	if (!findings.worst)
		fprintf(out, " mode %s, %s dirty%s", gc_mode_name(volume->status.mode),
			text_size(volume->status.stat[GC_DIRTY_BYTES]).text,
			findings.count ? "." : "");
	for (size_t i = 0; i < findings.count; i++) {
		fputc(' ', out);
		print_plain(out, findings.list[i].text, "|");
	}
}

static void print_label(FILE *out, const struct volume *volume, const char *what)
{
	fputs(" '", out);
	print_plain(out, volume->info.name, "|'=");
	fprintf(out, "_%s'=", what);
}

static void print_performance(FILE *out, const struct volume *volume)
{
	const u64 *stat = volume->status.stat;

	print_label(out, volume, "read_hits");
	fprintf(out, "%.1f%%", percent(stat[GC_READ_HIT_BYTES], stat[GC_READ_BYTES]));
	print_label(out, volume, "dirty");
	fprintf(out, "%lluB;;;0;%llu", stat[GC_DIRTY_BYTES], stat[GC_CACHE_BYTES]);
	print_label(out, volume, "lost");
	fprintf(out, "%lluB", stat[GC_LOST_BYTES]);
}

enum health check_print(FILE *out, const struct cache_list *list)
{
	enum health worst = list->count ? HEALTH_OK : HEALTH_UNKNOWN;
	const char *separator = "";

	for (size_t i = 0; i < list->count; i++)
		worst = max_t(int, worst, health_examine(&list->caches[i]).worst);
	fprintf(out, "GPUCACHE %s - %s", health_name(worst),
		list->count ? "" : "no cache is loaded");
	for (int health = HEALTH_CRITICAL; health >= HEALTH_OK; health--) {
		for (size_t i = 0; i < list->count; i++) {
			if ((int)health_examine(&list->caches[i]).worst != health)
				continue;
			fputs(separator, out);
			print_summary(out, &list->caches[i]);
			separator = "; ";
		}
	}
	fputs(list->count ? " |" : "", out);
	for (size_t i = 0; i < list->count; i++)
		print_performance(out, &list->caches[i].volume);
	fputc('\n', out);
	return worst;
}
