// SPDX-License-Identifier: GPL-2.0
#include "plot.h"

#include <math.h>

#include "util/text.h"

#define WIDTH 460
#define HEIGHT 270
#define LEFT 62
#define RIGHT (WIDTH - 36)
#define TOP 24
#define BOTTOM (HEIGHT - 42)
#define BAR_WIDTH 64
#define DIVISIONS 4
#define IDEAL_STEPS 96

static double y_of(double value, double top)
{
	return BOTTOM - (BOTTOM - TOP) * value / top;
}

static double x_of(double value, double right)
{
	return LEFT + (RIGHT - LEFT) * value / right;
}

/* The least top of an axis that holds @value and has round divisions. */
static double round_top(double value)
{
	static const double steps[] = { 1, 1.5, 2, 2.5, 5, 7.5, 10 };
	double step = fmax(value, 1e-3) / DIVISIONS, power = pow(10, floor(log10(step)));
	size_t i = 0;

	while (steps[i] < 10 && steps[i] * power < step)
		i++;
	return steps[i] * power * DIVISIONS;
}

static void label(FILE *out, const char *class, double x, double y, const char *text)
{
	fprintf(out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">%s</text>\n", class, x, y, text);
}

static struct short_text number(double value, const char *suffix)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), value < 1000 ? "%.4g%s" : "%.0f%s", value, suffix);
	return out;
}

static void begin(FILE *out, const char *title, double top)
{
	fprintf(out, "<figure><figcaption>%s</figcaption>\n", title);
	fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, HEIGHT,
		title);
	for (int i = 0; i <= DIVISIONS; i++) {
		double y = y_of(i, DIVISIONS);

		fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>\n", LEFT, y, RIGHT);
		label(out, "axis end", LEFT - 8, y + 4, number(top * i / DIVISIONS, "").text);
	}
}

static void end(FILE *out)
{
	fputs("</svg></figure>\n", out);
}

void plot_bars(FILE *out, const char *title, const struct bar *bars, size_t count)
{
	double top = 0;

	for (size_t i = 0; i < count; i++)
		top = fmax(top, bars[i].value);
	top = round_top(top);
	begin(out, title, top);
	for (size_t i = 0; i < count; i++) {
		double x = x_of(i + 0.5, count), y = y_of(bars[i].value, top);

		fprintf(out,
			"<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%d\" height=\"%.1f\"/>\n",
			bars[i].cold ? "cold" : "warm", x - BAR_WIDTH / 2, y, BAR_WIDTH,
			BOTTOM - y);
		label(out, "value", x, y - 6, number(round(bars[i].value * 10) / 10, "").text);
		label(out, "name", x, BOTTOM + 18, bars[i].label);
		if (!isnan(bars[i].hit_percent))
			label(out, "axis", x, BOTTOM + 34,
			      number(round(bars[i].hit_percent), "% hits").text);
	}
	end(out);
}

static void draw_cache_size(FILE *out, const struct curve *curve, double right)
{
	double x = x_of(curve->cache_bytes, right);

	if (curve->cache_bytes > right)
		return;
	fprintf(out, "<path class=\"mark\" d=\"M%.1f %dV%d\"/>\n", x, TOP - 6, BOTTOM);
	label(out, "axis", x, TOP - 11, "cache size");
}

static void draw_ideal(FILE *out, const struct curve *curve, double right)
{
	fprintf(out, "<path class=\"ideal\" d=\"M%d %d", LEFT, TOP);
	for (int i = 1; i <= IDEAL_STEPS; i++)
		fprintf(out, "L%.1f %.1f", x_of(i, IDEAL_STEPS),
			y_of(fmin(1, curve->cache_bytes * IDEAL_STEPS / (right * i)), 1));
	fputs("\"/>\n", out);
}

static void draw_points(FILE *out, const struct curve *curve, double right, double top)
{
	const struct point *last = NULL;

	for (const struct point *point = curve->points; point < curve->points + curve->count;
	     point++) {
		double x = x_of(point->bytes, right), y = y_of(point->value, top);

		if (isnan(point->value))
			continue;
		if (last)
			fprintf(out, "<path class=\"line\" d=\"M%.1f %.1fL%.1f %.1f\"/>\n",
				x_of(last->bytes, right), y_of(last->value, top), x, y);
		fprintf(out,
			"<circle class=\"warm\" cx=\"%.1f\" cy=\"%.1f\" r=\"4\"><title>%s: %.1f</title></circle>\n",
			x, y, text_size(point->bytes).text, point->value);
		last = point;
	}
}

void plot_curve(FILE *out, const char *title, const struct curve *curve)
{
	double right = curve->points[curve->count - 1].bytes, top = 0;

	for (size_t i = 0; i < curve->count; i++)
		top = fmax(top, curve->points[i].value);
	top = curve->is_hit_rate ? 100 : round_top(top);
	begin(out, title, top);
	for (int i = 0; i <= DIVISIONS; i++)
		label(out, "axis", x_of(i, DIVISIONS), BOTTOM + 18,
		      i ? text_size(right * i / DIVISIONS).text : "0");
	label(out, "name", x_of(1, 2), BOTTOM + 36, "Working set");
	draw_cache_size(out, curve, right);
	if (curve->is_hit_rate)
		draw_ideal(out, curve, right);
	draw_points(out, curve, right, top);
	end(out);
}
