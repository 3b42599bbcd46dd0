/* SPDX-License-Identifier: GPL-2.0 */
/* What trace.c and the readers of each format share. */
#ifndef GCACHE_SIM_PARSER_H
#define GCACHE_SIM_PARSER_H

#include "trace.h"
#include "util/cli.h"
#include "util/text.h"

#define PARSER_MAX_WORDS 12
#define PARSER_BLANKS " \t"

struct parser {
	const char *path;
	size_t line;
	char *text; /* the whole line, which the reader of a format may change */
	char *word[PARSER_MAX_WORDS]; /* the line's first words, and "" beyond its end */
	size_t words;
	int (*parse_line)(struct parser *parser); /* NULL until the format is known */
	bool timestamped; /* a fio log of version 3 */
	struct trace *trace;
	size_t capacity;
	void *areas; /* a search tree, by name */
	u64 area_count;
	void *added; /* a search tree of the names that a fio log has added */
};

/* Says what is wrong with this line, and returns -1. */
CLI_PRINTF(2) int parser_fail(const struct parser *parser, const char *format, ...);
/* The message calls @word @what. */
int parser_number(const struct parser *parser, const char *word, const char *what,
		  uint64_t *number);
int parser_add(struct parser *parser, const char *area, struct trace_request request, u64 sectors);

bool fio_is_header(const struct parser *parser);
int fio_parse_line(struct parser *parser);

/* Whether the line is an event, or one of blkparse's other lines. */
bool blkparse_knows(const struct parser *parser);
int blkparse_parse_line(struct parser *parser);
/* A request appears once for each stage that it passes. Keeps the earliest stage that is there. */
void blkparse_keep_one_stage(struct trace *trace);

#endif
