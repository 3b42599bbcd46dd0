// SPDX-License-Identifier: GPL-2.0
/*
 * A line of a fio I/O log is "[TIME] FILE ACTION [OFFSET LENGTH]", with TIME in version 3. fio does
 * not quote FILE, so the action is the last word that is one.
 */
#include <search.h>

#include "parser.h"

enum effect {
	NONE,
	NONE_WITH_NUMBERS,
	TRANSFER,
};

struct action {
	const char *name;
	enum effect effect;
	enum gc_op op;
};

static const struct action actions[] = {
	{ "read", TRANSFER, GC_READ },
	{ "write", TRANSFER, GC_WRITE },
	{ "trim", TRANSFER, GC_DISCARD },
	{ .name = "add" },
	{ .name = "open" },
	{ .name = "close" },
	{ .name = "unlink" },
	{ .name = "wait", .effect = NONE_WITH_NUMBERS },
	{ .name = "sync", .effect = NONE_WITH_NUMBERS },
	{ .name = "datasync", .effect = NONE_WITH_NUMBERS },
	{ .name = "sync_file_range", .effect = NONE_WITH_NUMBERS },
};

/* A line, as pointers into it. */
struct log_entry {
	char *name, *name_end; /* all between the time and the action, less one blank at each end */
	const struct action *action;
	char *arguments;
};

bool fio_is_header(const struct parser *parser)
{
	return !strcmp(parser->word[0], "fio") && !strcmp(parser->word[1], "version");
}

/* fio appends to a log that exists, header and all. */
static int take_header(struct parser *parser)
{
	parser->timestamped = !strcmp(parser->word[2], "3");
	if (!parser->timestamped && strcmp(parser->word[2], "2"))
		return parser_fail(parser, "only versions 2 and 3 of fio's I/O log can be read");
	if (parser->words != 4 || strcmp(parser->word[3], "iolog"))
		return parser_fail(parser, "the header must end with 'iolog'");
	return 0;
}

static const struct action *action_at(const char *word)
{
	size_t length = strcspn(word, PARSER_BLANKS);

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (length == strlen(actions[i].name) && !strncmp(word, actions[i].name, length))
			return &actions[i];
	return NULL;
}

static char *skip_blanks(char *text)
{
	return text + strspn(text, PARSER_BLANKS);
}

static char *skip_word(char *text)
{
	return text + strcspn(text, PARSER_BLANKS);
}

static struct log_entry find_entry(const struct parser *parser)
{
	struct log_entry entry = { .name = parser->text };

	if (parser->timestamped) {
		entry.name = skip_word(skip_blanks(entry.name));
		entry.name += !!*entry.name;
	}
	for (char *word = skip_blanks(entry.name); *(word = skip_blanks(skip_word(word)));) {
		const struct action *action = action_at(word);

		if (action)
			entry = (struct log_entry){ entry.name, word - 1, action, skip_word(word) };
	}
	return entry;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool was_added(const struct parser *parser, const char *name)
{
	return tfind(name, &parser->added, compare_names);
}

static void add_name(struct parser *parser, const char *name)
{
	if (!was_added(parser, name))
		cli_allocated(tsearch(cli_allocated(strdup(name)), &parser->added, compare_names));
}

/* Blanks around a name are part of it only if it was added so. Otherwise they are an editor's. */
static const char *take_name(struct parser *parser, struct log_entry entry)
{
	bool adds = !strcmp(entry.action->name, "add");

	*entry.name_end = '\0';
	if (was_added(parser, entry.name))
		return entry.name;
	if (adds)
		add_name(parser, entry.name);
	while (strchr(PARSER_BLANKS, entry.name_end[-1]))
		*--entry.name_end = '\0';
	entry.name = skip_blanks(entry.name);
	if (adds)
		add_name(parser, entry.name);
	return entry.name;
}

static int take_io(struct parser *parser, const char *name, enum gc_op op, uint64_t offset,
		   uint64_t length)
{
	if (length > U64_MAX - 2 * GC_SECTOR_SIZE)
		return parser_fail(parser, "the length is out of range");
	return parser_add(
		parser, name, (struct trace_request){ .sector = offset / GC_SECTOR_SIZE, .op = op },
		length ? DIV_ROUND_UP(offset % GC_SECTOR_SIZE + length, GC_SECTOR_SIZE) : 0);
}

static int take_entry(struct parser *parser, struct log_entry entry)
{
	static const char *const labels[] = { "offset", "length" };
	const char *name = take_name(parser, entry), *word;
	enum effect effect = entry.action->effect;
	uint64_t number[ARRAY_SIZE(labels)];

	/* Two lines that ran into one would pass for a name with blanks. */
	if (parser->added && strpbrk(name, PARSER_BLANKS) && !was_added(parser, name))
		return parser_fail(
			parser,
			"no line adds the file '%.80s'; if several jobs wrote this log, give each its own",
			name);
	for (size_t i = 0; i < ARRAY_SIZE(labels) && effect != NONE; i++) {
		word = strtok_r(NULL, PARSER_BLANKS, &entry.arguments) ?: "";
		if ((*word || effect == TRANSFER) &&
		    parser_number(parser, word, labels[i], &number[i]))
			return -1;
	}
	word = strtok_r(NULL, PARSER_BLANKS, &entry.arguments);
	if (word)
		return parser_fail(parser, "'%.40s' is one word too many", word);
	if (effect != TRANSFER)
		return 0;
	return take_io(parser, name, entry.action->op, number[0], number[1]);
}

int fio_parse_line(struct parser *parser)
{
	struct log_entry entry = find_entry(parser);
	uint64_t unused;

	if (fio_is_header(parser) && (parser->timestamped || !entry.action))
		return take_header(parser);
	if (parser->timestamped && parser_number(parser, parser->word[0], "time", &unused))
		return -1;
	if (!entry.action)
		return parser_fail(parser,
				   "expected %sa file and an action such as read, not '%.80s'",
				   parser->timestamped ? "a time, " : "", parser->text);
	return take_entry(parser, entry);
}
