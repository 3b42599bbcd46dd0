// SPDX-License-Identifier: GPL-2.0
/* An event in blkparse's default output: "8,0 3 1 0.000000000 697 Q R 223490 + 8 [python]". */
#include <ctype.h>

#include "parser.h"

#define DIGITS "0123456789"
/* Queued, sent to the driver, completed. */
#define STAGES "QDC"
#define OTHER_ACTIONS "ABFGIMPRSTUXm"

enum column {
	DEVICE,
	CPU,
	SEQUENCE,
	TIME,
	PROCESS,
	ACTION,
	KIND,
	SECTOR,
	PLUS,
	LENGTH,
};

/* How the lines around the events begin, most of which are the summary. */
static const char *const remarks[] = {
	"Input",  "Total",  "Reads",	  "Read",     "PC",	    "IO",    "Throughput",
	"Events", "Skips:", "Allocation", "Dispatch", "Completion", "Trace",
};

/* Digits, the separator, and digits. */
static bool is_pair(const char *word, char separator)
{
	size_t first = strspn(word, DIGITS);

	return first && word[first] == separator && word[first + 1] &&
	       !word[first + 1 + strspn(word + first + 1, DIGITS)];
}

/* With -s, the summary has a heading for each program: "Web Content (697)", or "(697, ...)". */
static bool is_heading(const char *line)
{
	const char *pid = strrchr(line, '('), *rest;

	if (!pid || !isdigit((unsigned char)pid[1]))
		return false;
	pid += 1 + strspn(pid + 1, DIGITS);
	rest = text_after(pid, ")") ?: text_after(pid, ", ...)");
	return rest && !rest[strspn(rest, PARSER_BLANKS)];
}

static bool is_remark(const struct parser *parser)
{
	const char *cpu = text_after(parser->word[0], "CPU");

	for (size_t i = 0; i < ARRAY_SIZE(remarks); i++)
		if (!strcmp(parser->word[0], remarks[i]))
			return true;
	return (cpu && isdigit((unsigned char)*cpu)) || is_heading(parser->text);
}

static bool is_event(const struct parser *parser)
{
	return is_pair(parser->word[DEVICE], ',') && is_pair(parser->word[TIME], '.') &&
	       parser->words > ACTION && strchr(STAGES OTHER_ACTIONS, parser->word[ACTION][0]);
}

bool blkparse_knows(const struct parser *parser)
{
	return is_event(parser) || !strcmp(parser->word[0], "Input");
}

/* Flushes have no range, and commands that are passed through have bytes in brackets instead. */
static bool has_no_range(const struct parser *parser)
{
	for (size_t at = SECTOR; at <= PLUS; at++)
		if (parser->word[at][0] == '[' || parser->word[at][0] == '(')
			return true;
	return false;
}

static int take_request(struct parser *parser)
{
	const char *kind = parser->word[KIND];
	struct trace_request request = { .action = parser->word[ACTION][0] };
	uint64_t sector, sectors;

	if (!*kind || kind[strspn(kind, "FRWDNEABSMU")])
		return parser_fail(parser,
				   "expected a kind of request such as R or WS, not '%.40s'", kind);
	if (!strpbrk(kind, "RWD") || has_no_range(parser))
		return 0;
	if (parser_number(parser, parser->word[SECTOR], "sector", &sector))
		return -1;
	if (strcmp(parser->word[PLUS], "+"))
		return parser_fail(parser, "expected '+' and a length after the sector");
	if (parser_number(parser, parser->word[LENGTH], "length", &sectors))
		return -1;
	request.sector = sector;
	request.op = strchr(kind, 'D') ? GC_DISCARD : strchr(kind, 'W') ? GC_WRITE : GC_READ;
	return parser_add(parser, parser->word[DEVICE], request, sectors);
}

int blkparse_parse_line(struct parser *parser)
{
	const char *action = parser->word[ACTION];

	if (is_event(parser))
		return !action[1] && strchr(STAGES, action[0]) ? take_request(parser) : 0;
	if (is_remark(parser))
		return 0;
	return parser_fail(parser, "expected an event in blkparse's default format, as in "
				   "'8,0 3 1 0.000000000 697 Q R 223490 + 8 [python]'");
}

void blkparse_keep_one_stage(struct trace *trace)
{
	size_t kept = 0;

	for (const char *stage = STAGES; *stage && !kept; stage++)
		for (size_t i = 0; i < trace->count; i++)
			if (trace->requests[i].action == *stage)
				trace->requests[kept++] = trace->requests[i];
	trace->count = kept;
}
