// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "model.h"
#include "parser.h"

#define AREA_SECTORS (1ull << 42)
#define MAX_AREAS (MODEL_ORIGIN_SECTORS / AREA_SECTORS)
#define MAX_LINE 8192
#define UTF8_MARK "\xef\xbb\xbf"

struct area {
	char *name;
	u64 start;
};

int parser_fail(const struct parser *parser, const char *format, ...)
{
	char problem[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem, sizeof(problem), format, arguments);
	va_end(arguments);
	return cli_fail("%s, line %zu: %s", parser->path, parser->line, problem);
}

int parser_number(const struct parser *parser, const char *word, const char *what, uint64_t *number)
{
	if (!*word)
		return parser_fail(parser, "the %s is missing", what);
	if (!text_parse_number(word, number))
		return parser_fail(parser, "the %s is '%.40s', and must be a whole number", what,
				   word);
	return 0;
}

static int compare_areas(const void *a, const void *b)
{
	return strcmp(((const struct area *)a)->name, ((const struct area *)b)->name);
}

static void free_area(void *area)
{
	free(((struct area *)area)->name);
	free(area);
}

static u64 area_start(struct parser *parser, const char *name)
{
	struct area **known =
		tfind(&(struct area){ (char *)name, 0 }, &parser->areas, compare_areas);
	struct area *area;

	if (known)
		return (*known)->start;
	area = cli_allocated(malloc(sizeof(*area)));
	*area = (struct area){ cli_allocated(strdup(name)), parser->area_count++ * AREA_SECTORS };
	cli_allocated(tsearch(area, &parser->areas, compare_areas));
	return area->start;
}

int parser_add(struct parser *parser, const char *area, struct trace_request request, u64 sectors)
{
	struct trace *trace = parser->trace;

	if (sectors > U32_MAX)
		return parser_fail(parser, "no request can be 2 TiB long");
	if (request.sector > AREA_SECTORS - sectors)
		return parser_fail(parser, "the request ends beyond 2 PiB");
	if (!sectors)
		return 0;
	request.sectors = sectors;
	request.sector += area_start(parser, area);
	if (parser->area_count > MAX_AREAS)
		return parser_fail(parser, "more than %llu files; trace their device instead",
				   MAX_AREAS);
	if (trace->count == parser->capacity) {
		parser->capacity = 2 * parser->capacity + 1024;
		trace->requests = cli_allocated(
			reallocarray(trace->requests, parser->capacity, sizeof(request)));
	}
	trace->requests[trace->count++] = request;
	return 0;
}

static void split_words(struct parser *parser, char *line)
{
	char *rest = NULL;

	parser->words = 0;
	for (size_t i = 0; i < PARSER_MAX_WORDS; i++) {
		char *word = strtok_r(i ? NULL : line, PARSER_BLANKS, &rest);

		parser->words += !!word;
		parser->word[i] = word ? word : "";
	}
}

static int choose_format(struct parser *parser)
{
	if (fio_is_header(parser))
		parser->parse_line = fio_parse_line;
	else if (blkparse_knows(parser))
		parser->parse_line = blkparse_parse_line;
	else
		return parser_fail(parser, "this is neither the header of a fio I/O log "
					   "('fio version 2 iolog') nor blkparse's default output");
	return 0;
}

static int take_line(struct parser *parser, char *line)
{
	static char words[MAX_LINE];

	parser->text = line + (text_after(line, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
	split_words(parser, strcpy(words, parser->text));
	if (!parser->words || parser->word[0][0] == '#')
		return 0;
	if (!parser->parse_line && choose_format(parser))
		return -1;
	return parser->parse_line(parser);
}

/* With each kind of line end as a line feed. */
static int next_byte(FILE *stream)
{
	int byte = getc_unlocked(stream);

	if (byte != '\r')
		return byte;
	byte = getc_unlocked(stream);
	if (byte != '\n')
		ungetc(byte, stream);
	return '\n';
}

static int read_lines(struct parser *parser, FILE *stream)
{
	char line[MAX_LINE];
	size_t length = 0;
	int byte;

	parser->line = 1;
	do {
		byte = next_byte(stream);
		if (!byte)
			return parser_fail(parser, "this is not plain text; unpack the file, "
						   "run it through blkparse, or save it as UTF-8");
		if (length == sizeof(line))
			return parser_fail(parser, "the line is too long to be part of a trace");
		line[length++] = byte;
		if (byte != '\n' && byte != EOF)
			continue;
		if (ferror(stream))
			return cli_fail("cannot read %s: %m", parser->path);
		line[length - 1] = '\0';
		if (take_line(parser, line))
			return -1;
		length = 0;
		parser->line++;
	} while (byte != EOF);
	return 0;
}

int trace_read(const char *path, struct trace *trace)
{
	bool piped = !strcmp(path, "-");
	struct parser parser = { .path = piped ? "standard input" : path, .trace = trace };
	FILE *stream = piped ? stdin : fopen(path, "re");
	int result;

	*trace = (struct trace){ NULL, 0 };
	if (!stream)
		return cli_fail("cannot open %s: %m", path);
	result = read_lines(&parser, stream);
	fclose(stream);
	tdestroy(parser.areas, free_area);
	tdestroy(parser.added, free);
	if (parser.parse_line == blkparse_parse_line)
		blkparse_keep_one_stage(trace);
	if (!result && !trace->count)
		return cli_fail("%s holds no reads or writes", parser.path);
	return result;
}
