// SPDX-License-Identifier: GPL-2.0
#include "curve.h"

#include <math.h>

#include "util/cli.h"
#include "util/json.h"
#include "util/text.h"

#define ROW "%10s %10s %10s %11s %8s"

static const char bar[] = "#########################";

static double hit_percent(const struct replay_result *result)
{
	return result->read ? 100.0 * result->read_hit / result->read : NAN;
}

static void print_row(const struct replay_result *result)
{
	int length = result->read ? lround(hit_percent(result) * strlen(bar) / 100) : 0;
	struct short_text percent = { "-" };

	if (result->read)
		snprintf(percent.text, sizeof(percent.text), "%.1f%%", hit_percent(result));
	printf(ROW "%s%.*s\n", text_size(result->size).text, text_size(result->ssd).text,
	       text_size(result->ram).text, text_size(result->ssd_data_written).text, percent.text,
	       length ? " " : "", length, bar);
}

void curve_print_table(const struct replay_result *results, size_t count)
{
	printf("The trace reads %s and writes %s.\n\n", text_size(results->read).text,
	       text_size(results->written).text);
	printf(ROW "\n", "SIZE", "SSD", "RAM", "SSD WRITES", "READ HIT");
	for (size_t i = 0; i < count; i++)
		print_row(&results[i]);
}

void curve_print_json(const struct replay_result *results, size_t count)
{
	struct json_object *array = cli_allocated(json_object_new_array());

	for (const struct replay_result *result = results; result < results + count; result++) {
		struct json_object *object = cli_allocated(json_object_new_object());

		json_add_number(object, "size_bytes", result->size);
		json_add_real(object, "read_hit_percent", hit_percent(result), 2);
		json_add_number(object, "read_bytes", result->read);
		json_add_number(object, "read_hit_bytes", result->read_hit);
		json_add_number(object, "write_bytes", result->written);
		json_add_number(object, "disk_read_bytes", result->origin_read);
		json_add_number(object, "ssd_data_write_bytes", result->ssd_data_written);
		json_add_number(object, "ssd_bytes", result->ssd);
		json_add_number(object, "ram_bytes", result->ram);
		json_object_array_add(array, object);
	}
	json_write(stdout, array, false);
}
