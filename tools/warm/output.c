// SPDX-License-Identifier: GPL-2.0
/* The reports, as a table or as JSON. */
#include <libsmartcols.h>
#include <locale.h>
#include <math.h>

#include "cache/stall.h"
#include "pinfile.h"
#include "registry/stamps.h"
#include "util/json.h"
#include "warm.h"

struct row {
	const char *path, *cache;
	const struct residency *residency;
	bool measured;
	enum pin_state state;
};

/* One of the two is set. */
struct output {
	struct json_object *rows;
	struct libscols_table *table;
	const struct volume *volume;
	uint64_t pins;
};

static struct output begin(bool json)
{
	static const char *const headings[] = { "SIZE", "ON SSD", "DIRTY", "PINNED" };
	struct output output = {};

	if (json) {
		output.rows = cli_allocated(json_object_new_array());
		return output;
	}
	/* The library escapes what the locale cannot print. */
	setlocale(LC_CTYPE, "");
	output.table = cli_allocated(scols_new_table());
	scols_table_set_termforce(output.table, SCOLS_TERMFORCE_NEVER);
	scols_table_new_column(output.table, "CACHE", 0, 0);
	for (size_t i = 0; i < CLI_COUNT(headings); i++)
		scols_table_new_column(output.table, headings[i], 0, SCOLS_FL_RIGHT);
	scols_table_new_column(output.table, "PATH", 0, 0);
	return output;
}

/* Rounded towards the middle, so that 0% and 100% mean just that. */
static struct short_text share(const struct row *row, uint64_t bytes)
{
	uint64_t total = row->residency->total;
	struct short_text out = { "-" };

	/* The sizes are those of blocks that the path no longer has. */
	if (row->state == PIN_CHANGED || row->state == PIN_MISSING)
		TEXT_COPY(out.text, stamps_state_name(row->state));
	else if (row->measured && total)
		snprintf(out.text, sizeof(out.text), "%.1f%%",
			 ((uint64_t)(1000.0 * bytes / total) ?: !!bytes) / 10.0);
	return out;
}

static void add_line(struct libscols_table *table, const struct row *row)
{
	struct libscols_line *line = cli_allocated(scols_table_new_line(table, NULL));

	scols_line_set_data(line, 0, row->cache ?: "-");
	scols_line_set_data(line, 1, text_size(row->residency->total).text);
	scols_line_set_data(line, 2, share(row, row->residency->cached).text);
	scols_line_set_data(line, 3, share(row, row->residency->dirty).text);
	scols_line_set_data(line, 4, share(row, row->residency->pinned).text);
	scols_line_set_data(line, 5, row->path);
}

static void add_measure(struct json_object *object, const struct row *row, const char *key,
			uint64_t bytes)
{
	if (row->measured)
		json_add_number(object, key, bytes);
	else
		json_add_text(object, key, NULL);
}

/* Returns the JSON object, or NULL for a table. */
static struct json_object *add_row(const struct output *output, const struct row *row)
{
	struct json_object *object;

	if (output->table) {
		add_line(output->table, row);
		return NULL;
	}
	object = cli_allocated(json_object_new_object());
	json_add_text(object, "path", row->path);
	json_add_text(object, "cache", row->cache);
	json_add_number(object, "bytes", row->residency->total);
	add_measure(object, row, "cached_bytes", row->residency->cached);
	add_measure(object, row, "dirty_bytes", row->residency->dirty);
	add_measure(object, row, "pinned_bytes", row->residency->pinned);
	json_object_array_add(output->rows, object);
	return object;
}

static void end(const struct output *output, const char *key)
{
	struct json_object *root;

	if (output->table) {
		scols_print_table(output->table);
		scols_unref_table(output->table);
		return;
	}
	root = cli_allocated(json_object_new_object());
	json_object_object_add(root, key, output->rows);
	json_write(stdout, root, false);
}

static void add_counts(struct json_object *object, const struct tree *tree)
{
	json_add_text(object, "method", tree_is_mapped(tree) ? "extents" : "reading");
	json_add_number(object, "files", tree->counts.files);
	json_add_number(object, "directories", tree->counts.directories);
	json_add_number(object, "vanished", tree->counts.vanished);
	json_add_number(object, "unreadable", tree->counts.unreadable);
	json_add_number(object, "not_followed", tree->counts.not_followed);
}

void output_trees(const struct tree *trees, size_t count, bool json)
{
	struct output output = begin(json);

	for (const struct tree *tree = trees; tree < trees + count; tree++) {
		const struct mounted *mounted = tree->mounted;
		struct row row = { tree->path,
				   mounted->has_volume ? mounted->volume.info.name : NULL,
				   &tree->residency, tree_is_mapped(tree), PIN_OK };
		struct json_object *object = add_row(&output, &row);

		if (object)
			add_counts(object, tree);
	}
	end(&output, "paths");
}

static int add_pin(const char *path, const struct blockset *blocks, void *context)
{
	struct output *output = context;
	struct residency residency;
	struct row row = { path, output->volume->info.name, &residency, true,
			   stamps_check(output->volume, path, INFINITY) };
	struct json_object *object;

	if (ranges_residency(output->volume, blocks, &residency))
		return -1;
	object = add_row(output, &row);
	if (object)
		json_add_text(object, "state", stamps_state_name(row.state));
	output->pins++;
	return 0;
}

static int add_pins_of(struct output *output, const struct volume *volume)
{
	uint64_t pinned = volume->status.stat[GC_PINNED_BYTES];

	output->volume = volume;
	output->pins = 0;
	if (volume->detached || volume->status.state != GC_STATE_OK)
		return 0;
	if (stall_refuse(volume) || pinfile_each(volume, add_pin, output))
		return -1;
	if (pinned && !output->pins)
		cli_note(
			"%s has %s pinned for no path that this host knows; 'gcache_warm --unpin-all %s' releases it",
			volume->info.name, text_size(pinned).text, volume->info.name);
	return 0;
}

int output_pins(bool json)
{
	struct output output = begin(json);
	struct volume_list list;
	int result = 0;

	if (volume_list(&list))
		return -1;
	for (size_t i = 0; i < list.count; i++)
		result |= add_pins_of(&output, &list.volumes[i]);
	end(&output, "pins");
	free(list.volumes);
	return result;
}
