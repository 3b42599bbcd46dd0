/* SPDX-License-Identifier: GPL-2.0 */
/* Plots as inline SVG, styled by the page. Labels are the program's own, and are not escaped. */
#ifndef GCACHE_BENCH_PLOT_H
#define GCACHE_BENCH_PLOT_H

#include <stdbool.h>
#include <stdio.h>

struct bar {
	const char *label;
	double value, hit_percent;
	bool cold;
};

struct point {
	double bytes, value; /* NAN is left out */
};

struct curve {
	const struct point *points; /* by rising size */
	size_t count;
	double cache_bytes;
	bool is_hit_rate; /* adds the best that any cache of this size could do */
};

void plot_bars(FILE *out, const char *title, const struct bar *bars, size_t count);
void plot_curve(FILE *out, const char *title, const struct curve *curve);

#endif
