/* SPDX-License-Identifier: GPL-2.0 */
/* Progress on standard error: a bar on a terminal, and elsewhere a line every few seconds. */
#ifndef GCACHE_PROGRESS_H
#define GCACHE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *label;
	bool terminal;
	uint64_t done, total; /* bytes */
	double started, shown_at;
	double sampled_at, rate; /* bytes a second, smoothed */
	uint64_t sampled;
};

/* Set where stderr is passed on to one. */
extern bool progress_to_terminal;

/* Whether stderr is a terminal that takes escapes. */
bool progress_can_redraw(void);
void progress_start(struct progress *progress, const char *label, uint64_t total);
/* Cheap enough to call often. */
void progress_update(struct progress *progress, uint64_t done);
/* For work that is known by what is left of it, which may grow. */
void progress_left(struct progress *progress, uint64_t left);
/* Shows where it ended, and ends the line. */
void progress_end(struct progress *progress);

#endif
