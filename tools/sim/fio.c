// SPDX-License-Identifier: GPL-2.0
/* A line of a fio I/O log is "[TIME] FILE ACTION [OFFSET LENGTH]", with TIME in version 3. */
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

static int take_transfer(struct parser *parser, size_t file, enum gc_op op)
{
	uint64_t offset, length;

	if (parser_number(parser, file + 2, "offset", &offset) ||
	    parser_number(parser, file + 3, "length", &length))
		return -1;
	if (length > U64_MAX - 2 * GC_SECTOR_SIZE)
		return parser_fail(parser, "the length is out of range");
	return parser_add(parser, parser->word[file],
			  (struct trace_request){ .sector = offset / GC_SECTOR_SIZE, .op = op },
			  length ? DIV_ROUND_UP(offset % GC_SECTOR_SIZE + length, GC_SECTOR_SIZE) :
				   0);
}

static const struct action *action_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(name, actions[i].name))
			return &actions[i];
	return NULL;
}

int fio_parse_line(struct parser *parser)
{
	size_t file = parser->timestamped, end;
	const struct action *action;
	uint64_t unused;

	if (fio_is_header(parser))
		return take_header(parser);
	if (parser->timestamped && parser_number(parser, 0, "time", &unused))
		return -1;
	action = action_named(parser->word[file + 1]);
	if (!action)
		return parser_fail(parser,
				   "expected %sa file and an action such as read, not '%.40s'",
				   parser->timestamped ? "a time, " : "",
				   parser->word[parser->words > file + 1 ? file + 1 : 0]);
	end = file + (action->effect == NONE ? 2 : 4);
	if (parser->words > end)
		return parser_fail(parser, "'%.40s' is one word too many", parser->word[end]);
	if (action->effect == TRANSFER)
		return take_transfer(parser, file, action->op);
	for (size_t at = file + 2; at < parser->words; at++)
		if (parser_number(parser, at, "argument", &unused))
			return -1;
	return 0;
}
