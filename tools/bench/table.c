// SPDX-License-Identifier: GPL-2.0
/* The results as a table and as JSON. */
#include <math.h>

#include "bench.h"
#include "util/json.h"

const char *const column_titles[COLUMN_COUNT] = { "TEST", "SET",	"MB/s",
						  "IOPS", "LATENCY ms", "HIT%" };

struct short_text table_cell(const struct bench *bench, int row, int column)
{
	bool bare = row >= TEST_COUNT;
	const struct measurement *result =
		bare ? &bench->bare[row - TEST_COUNT] : &bench->results[row];
	const struct {
		double value;
		int decimals;
	} values[] = {
		{ result->fio.bytes_per_second / 1e6, 1 },
		{ result->fio.iops, 0 },
		{ result->fio.latency_seconds * 1e3, 2 },
		{ result->hit_percent, 1 },
	};
	struct short_text out = { "-" };

	if (column == 0)
		TEXT_COPY(out.text,
			  (bare ? bare_test_name(row - TEST_COUNT) : test_name(row)).title);
	else if (column == 1)
		out = text_size(result->set_bytes);
	else if (!isnan(values[column - 2].value))
		snprintf(out.text, sizeof(out.text), "%.*f", values[column - 2].decimals,
			 values[column - 2].value);
	return out;
}

void table_print(const struct bench *bench)
{
	static const int widths[COLUMN_COUNT] = { -20, 11, 10, 10, 12, 7 };

	printf("%s: %s of cache, mode %s\n\n", bench->volume.info.name,
	       text_size(bench->unpinned).text, gc_mode_name(bench->volume.status.mode));
	for (int test = -1; test < TEST_COUNT + bench->bare_count; test++) {
		for (int column = 0; column < COLUMN_COUNT; column++)
			printf("%*s", widths[column],
			       test < 0 ? column_titles[column] :
					  table_cell(bench, test, column).text);
		putchar('\n');
	}
}

static struct json_object *describe(const struct measurement *result, const char *key)
{
	struct json_object *object = cli_allocated(json_object_new_object());

	json_add_text(object, "test", key);
	json_add_number(object, "set_bytes", result->set_bytes);
	json_add_real(object, "bytes_per_second", result->fio.bytes_per_second, 0);
	json_add_real(object, "iops", result->fio.iops, 1);
	json_add_real(object, "latency_seconds", result->fio.latency_seconds, 7);
	json_add_real(object, "hit_percent", result->hit_percent, 1);
	return object;
}

void table_print_json(const struct bench *bench)
{
	struct json_object *root = cli_allocated(json_object_new_object());
	struct json_object *results = cli_allocated(json_object_new_array());
	struct json_object *bare = cli_allocated(json_object_new_array());

	json_add_text(root, "directory", bench->directory);
	json_add_text(root, "cache", bench->volume.info.name);
	json_add_text(root, "mode", gc_mode_name(bench->volume.status.mode));
	json_add_number(root, "cache_bytes", bench->volume.status.stat[GC_CACHE_BYTES]);
	json_add_number(root, "unpinned_bytes", bench->unpinned);
	for (int test = 0; test < TEST_COUNT; test++)
		json_object_array_add(results,
				      describe(&bench->results[test], test_name(test).key));
	json_object_object_add(root, "results", results);
	for (int test = 0; test < bench->bare_count; test++)
		json_object_array_add(bare, describe(&bench->bare[test], bare_test_name(test).key));
	json_object_object_add(root, "bare_origin", bare);
	json_write(stdout, root, false);
}
