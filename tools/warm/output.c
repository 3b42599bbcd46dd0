// SPDX-License-Identifier: GPL-2.0
/* The reports, as a table or as JSON. */
#include <libsmartcols.h>
#include <locale.h>
#include <math.h>
#include <pwd.h>
#include <time.h>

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
	const struct pin *pin; /* in the list of pins */
};

/* One of the two is set. */
struct output {
	struct json_object *rows;
	struct libscols_table *table;
	const struct volume *volume;
	uid_t user;
	uint64_t pins;
};

enum {
	OWNER_COLUMN = 5,
	UNTIL_COLUMN,
	PATH_COLUMN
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
	scols_table_new_column(output.table, "OWNER", 0, SCOLS_FL_HIDDEN);
	scols_table_new_column(output.table, "UNTIL", 0, SCOLS_FL_HIDDEN);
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

static struct short_text owner_text(const struct pin *pin)
{
	const struct passwd *user = getpwuid(pin->owner);
	struct short_text out = text_number(pin->owner);

	if (user)
		TEXT_COPY(out.text, user->pw_name);
	return out;
}

static struct short_text until_text(const struct pin *pin)
{
	struct short_text out = { "-" };
	time_t until = pin->until;

	if (*pin->process)
		snprintf(out.text, sizeof(out.text), "pid:%d", atoi(pin->process));
	else if (until)
		strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M", localtime(&until));
	return out;
}

/* The two columns appear once they have something to tell. */
static void add_terms(struct libscols_table *table, struct libscols_line *line,
		      const struct pin *pin)
{
	scols_line_set_data(line, OWNER_COLUMN, owner_text(pin).text);
	scols_line_set_data(line, UNTIL_COLUMN, until_text(pin).text);
	if (!pin->owner && !pin->until && !*pin->process)
		return;
	scols_column_set_flags(scols_table_get_column(table, OWNER_COLUMN), 0);
	scols_column_set_flags(scols_table_get_column(table, UNTIL_COLUMN), 0);
}

static void add_line(struct libscols_table *table, const struct row *row)
{
	struct libscols_line *line = cli_allocated(scols_table_new_line(table, NULL));

	scols_line_set_data(line, 0, row->cache ?: "-");
	scols_line_set_data(line, 1, text_size(row->residency->total).text);
	scols_line_set_data(line, 2, share(row, row->residency->cached).text);
	scols_line_set_data(line, 3, share(row, row->residency->dirty).text);
	scols_line_set_data(line, 4, share(row, row->residency->pinned).text);
	scols_line_set_data(line, PATH_COLUMN, row->path);
	if (row->pin)
		add_terms(table, line, row->pin);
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

/* @displaced may be NULL. */
static void end(const struct output *output, const char *key, const uint64_t *displaced)
{
	struct json_object *root;

	if (output->table) {
		scols_print_table(output->table);
		scols_unref_table(output->table);
		return;
	}
	root = cli_allocated(json_object_new_object());
	json_object_object_add(root, key, output->rows);
	if (displaced)
		json_add_number(root, "displaced_bytes", *displaced);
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

void output_trees(const struct tree *trees, size_t count, uint64_t displaced, bool json)
{
	struct output output = begin(json);

	for (const struct tree *tree = trees; tree < trees + count; tree++) {
		const struct mounted *mounted = tree->mounted;
		struct row row = {
			tree->pin.path,	  mounted->has_volume ? mounted->volume.info.name : NULL,
			&tree->residency, tree_is_mapped(tree),
			PIN_OK,		  NULL
		};
		struct json_object *object = add_row(&output, &row);

		if (object)
			add_counts(object, tree);
	}
	end(&output, "paths", &displaced);
}

static void add_optional(struct json_object *object, const char *key, uint64_t number)
{
	if (number)
		json_add_number(object, key, number);
	else
		json_add_text(object, key, NULL);
}

static void describe_pin(struct json_object *object, const struct row *row)
{
	json_add_text(object, "state", stamps_state_name(row->state));
	json_add_text(object, "owner", owner_text(row->pin).text);
	json_add_number(object, "uid", row->pin->owner);
	add_optional(object, "expires", row->pin->until);
	add_optional(object, "pid", atoi(row->pin->process));
}

static int add_pin(const struct pin *pin, const struct blockset *blocks, void *context)
{
	struct output *output = context;
	struct residency residency;
	struct row row = { pin->path, output->volume->info.name, &residency, true, PIN_OK, pin };
	struct json_object *object;

	output->pins++;
	if (output->user && pin->owner != output->user)
		return 0;
	row.state = stamps_check(output->volume, pin, INFINITY);
	if (ranges_residency(output->volume, blocks, &residency))
		return -1;
	object = add_row(output, &row);
	if (object)
		describe_pin(object, &row);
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
	if (pinned && !output->pins && !output->user)
		cli_note(
			"%s has %s pinned for no path that this host knows; 'gcache_warm --unpin-all %s' releases it",
			volume->info.name, text_size(pinned).text, volume->info.name);
	return 0;
}

int output_pins(uid_t user, bool json)
{
	struct output output = begin(json);
	struct volume_list list;
	int result = 0;

	output.user = user;
	if (volume_list(&list))
		return -1;
	for (size_t i = 0; i < list.count; i++)
		result |= add_pins_of(&output, &list.volumes[i]);
	end(&output, "pins", NULL);
	free(list.volumes);
	return result;
}
