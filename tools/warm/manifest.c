// SPDX-License-Identifier: GPL-2.0
#include "manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/text.h"

#define MAX_BYTES (1u << 30)
#define MAX_NAMED 10
#define BLANKS " \t"

struct parser {
	struct manifest *manifest;
	const char *label, *folder;
	const char *base; /* of relative paths, once one has been found */
	size_t line;
};

static char *resolve_in(const char *base, const char *name)
{
	char path[PATH_MAX];

	errno = ENAMETOOLONG;
	if (snprintf(path, sizeof(path), "%s/%s", base, name) >= (int)sizeof(path))
		return NULL;
	return realpath(path, NULL);
}

static char *resolve(struct parser *parser, const char *name)
{
	const char *bases[] = { ".", parser->folder };
	char *path = NULL;

	if (*name == '/' || parser->base)
		return resolve_in(*name == '/' ? "" : parser->base, name);
	for (size_t i = 0; i < CLI_COUNT(bases) && !path; i++) {
		path = resolve_in(bases[i], name);
		parser->base = path ? bases[i] : NULL;
	}
	return path;
}

/* Takes off the blanks around a name, and the quotes that a spreadsheet or a shell user adds. */
static char *unwrap(char *line)
{
	char *end;

	line += strspn(line, BLANKS);
	for (end = line + strlen(line); end > line && strchr(BLANKS, end[-1]);)
		*--end = '\0';
	if (end - line < 2 || !strchr("\"'", *line) || end[-1] != *line)
		return line;
	end[-1] = '\0';
	return line + 1;
}

/* The line as it stands comes first, since a file may have any name. */
static void take_line(struct parser *parser, char *line)
{
	struct manifest *manifest = parser->manifest;
	char *path = *line ? resolve(parser, line) : NULL;

	if (!path) {
		line = unwrap(line);
		if (!*line || *line == '#')
			return;
		path = resolve(parser, line);
	}
	if (path) {
		manifest->paths = cli_grow(manifest->paths, manifest->count, sizeof(path));
		manifest->paths[manifest->count++] = path;
	} else if (++manifest->missing <= MAX_NAMED) {
		cli_warn("%s, line %zu: left out '%.300s': %m%s", parser->label, parser->line, line,
			 errno == ENOENT ? "; a line has one path and nothing else" : "");
	}
}

/* 'find -print0' ends its names with zeroes, and they may then have line ends in them. */
static void take_lines(struct parser *parser, char *text, size_t size)
{
	const char *ends = strlen(text) < size ? "" : "\r\n";
	char *line = (char *)text_after(text, "\xef\xbb\xbf") ?: text;

	for (parser->line = 1; line < text + size && !cli_interrupted(); parser->line++) {
		char *end = line + strcspn(line, ends);
		char *next = end + (text_after(end, "\r\n") ? 2 : 1);

		*end = '\0';
		take_line(parser, line);
		line = next;
	}
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort_and_merge(struct manifest *manifest)
{
	size_t kept = 1;

	qsort(manifest->paths, manifest->count, sizeof(*manifest->paths), compare_paths);
	for (size_t i = 1; i < manifest->count; i++) {
		if (strcmp(manifest->paths[i], manifest->paths[kept - 1]))
			manifest->paths[kept++] = manifest->paths[i];
		else
			free(manifest->paths[i]);
	}
	manifest->count = kept;
}

static int read_all(FILE *stream, const char *label, char **text, size_t *size)
{
	FILE *memory = cli_allocated(open_memstream(text, size));
	size_t got, total = 0;
	char buffer[1 << 16];

	while (total <= MAX_BYTES && (got = fread(buffer, 1, sizeof(buffer), stream)))
		total += fwrite(buffer, 1, got, memory);
	if (ferror(memory) | fclose(memory) || ferror(stream))
		return cli_fail("cannot read %s: %m", label);
	if (total > MAX_BYTES)
		return cli_fail("%s has more than 1 GiB; list directories in place of their files",
				label);
	if (text_after(*text, "\xff\xfe") || text_after(*text, "\xfe\xff") ||
	    (*size > 3 && ((!(*text)[1] && !(*text)[3]) || !**text)))
		return cli_fail("%s is UTF-16, or no text; save it as UTF-8", label);
	return 0;
}

int manifest_read(struct manifest *manifest, FILE *stream, const char *label, const char *folder)
{
	struct parser parser = { manifest, label, folder, NULL, 0 };
	char *text;
	size_t size;
	int result = read_all(stream, label, &text, &size);

	*manifest = (struct manifest){};
	if (!result)
		take_lines(&parser, text, size);
	free(text);
	if (result)
		return -1;
	if (!manifest->count)
		return cli_fail("%s names no file that exists; it needs one path on each line",
				label);
	sort_and_merge(manifest);
	return 0;
}
