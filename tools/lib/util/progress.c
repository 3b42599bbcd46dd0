// SPDX-License-Identifier: GPL-2.0
#include "util/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/text.h"

#define BAR "################"
#define TERMINAL_INTERVAL 0.2
#define LOG_INTERVAL 5.0
#define SAMPLE_INTERVAL 0.5
#define NEW_SAMPLE_WEIGHT 0.2

bool progress_to_terminal;

bool progress_can_redraw(void)
{
	return progress_to_terminal ||
	       (isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb"));
}

static void show(struct progress *progress, const char *ending)
{
	double part = progress->total ? (double)progress->done / progress->total : 1;
	int width = sizeof(BAR) - 1;

	fprintf(stderr, "%s%s [%-*.*s] %3d%% of %s, %s%s", progress->terminal ? "\r" : "",
		progress->label, width, (int)(part * width), BAR, (int)(part * 100),
		text_size(progress->total).text, ending, progress->terminal ? "\033[K" : "\n");
	progress->shown_at = cli_seconds();
}

static void show_time_left(struct progress *progress)
{
	char text[100] = "time left unknown";

	if (progress->rate >= 1)
		snprintf(text, sizeof(text), "%.1f MB/s, %s left", progress->rate / 1e6,
			 text_duration((progress->total - progress->done) / progress->rate).text);
	show(progress, text);
}

void progress_start(struct progress *progress, const char *label, uint64_t total)
{
	*progress = (struct progress){ .label = label, .total = total };
	progress->terminal = progress_can_redraw();
	progress->started = progress->sampled_at = cli_seconds();
	if (total)
		show_time_left(progress);
}

static void sample_rate(struct progress *progress, double now)
{
	double rate = ((double)progress->done - progress->sampled) / (now - progress->sampled_at);

	progress->rate += (rate - progress->rate) * (progress->rate ? NEW_SAMPLE_WEIGHT : 1);
	progress->sampled = progress->done;
	progress->sampled_at = now;
}

void progress_update(struct progress *progress, uint64_t done)
{
	double now = cli_seconds();

	progress->done = done < progress->total ? done : progress->total;
	if (now - progress->sampled_at >= SAMPLE_INTERVAL)
		sample_rate(progress, now);
	if (progress->total &&
	    now - progress->shown_at >= (progress->terminal ? TERMINAL_INTERVAL : LOG_INTERVAL))
		show_time_left(progress);
}

void progress_left(struct progress *progress, uint64_t left)
{
	if (left > progress->total)
		progress->total = left;
	progress_update(progress, progress->total - left);
}

void progress_end(struct progress *progress)
{
	char text[60];

	if (!progress->total)
		return;
	snprintf(text, sizeof(text), "took %s",
		 text_duration(cli_seconds() - progress->started).text);
	show(progress, text);
	if (progress->terminal)
		fputc('\n', stderr);
}
