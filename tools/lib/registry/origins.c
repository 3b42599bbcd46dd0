// SPDX-License-Identifier: GPL-2.0
#include "registry/origins.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/atomic_file.h"
#include "util/cli.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_FILE_BYTES (1 << 20)
#define HEADING                                                                                    \
	"# The caches of this host. The gcache tools maintain this file.\n"                        \
	"# NAME CACHE-UUID ORIGIN-IDENTITY OPTIONS\n"

/* In the order of enum origin_flag. */
static const char *const flag_names[] = {
	"read-only-origin", "optional-ssd", "retired", "detached", "released",
};

const char *origins_path(void)
{
	const char *path = secure_getenv("GCACHE_ORIGINS");

	return path && *path ? path : "/etc/gpucache/origins";
}

static char *find_value(const struct origin_record *record, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = record->values; *at; at = strchr(at, ',') + 1)
		if (!strncasecmp(at, key, length) && at[length] == '=')
			return (char *)at;
	return NULL;
}

bool origins_get(const struct origin_record *record, const char *key, char *value)
{
	const char *at = find_value(record, key);
	char escaped[sizeof(record->values)];

	value[0] = '\0';
	if (!at)
		return false;
	TEXT_COPY(escaped, at + strlen(key) + 1);
	*strchr(escaped, ',') = '\0';
	return text_unescape(value, ORIGIN_TEXT_SIZE, escaped);
}

bool origins_set(struct origin_record *record, const char *key, const char *value)
{
	char escaped[ORIGIN_TEXT_SIZE * 3];
	char *old = find_value(record, key);
	size_t used;

	if (old) {
		const char *next = strchr(old, ',') + 1;

		memmove(old, next, strlen(next) + 1);
	}
	if (!*value)
		return true;
	used = strlen(record->values);
	if (strlen(value) >= ORIGIN_TEXT_SIZE || !text_escape(escaped, sizeof(escaped), value) ||
	    used + strlen(key) + strlen(escaped) + 2 >= sizeof(record->values))
		return false;
	sprintf(record->values + used, "%s=%s,", key, escaped);
	return true;
}

static unsigned int flag_named(const char *name)
{
	for (size_t i = 0; i < CLI_COUNT(flag_names); i++)
		if (!strcasecmp(name, flag_names[i]))
			return 1u << i;
	return 0;
}

/*
 * The parsers return NULL, or what is wrong. A "retired" that is misspelt, or is joined to its
 * neighbour by the wrong mark, must not go unnoticed.
 */
static const char *parse_option(struct origin_record *record, char *option)
{
	char *escaped = strchr(option, '=');
	char value[ORIGIN_TEXT_SIZE];

	if (strpbrk(option, ";|\"'") || escaped != strrchr(option, '='))
		return "options take commas between them, and no quotes";
	if (!escaped) {
		record->flags |= flag_named(option);
		return flag_named(option) || !strcmp(option, "-") ? NULL : "an option is unknown";
	}
	*escaped++ = '\0';
	if (!*option || flag_named(option))
		return "an option has a value that it does not take";
	if (!text_unescape(value, sizeof(value), escaped) || !origins_set(record, option, value))
		return "an option's value is too long or has a stray %";
	return NULL;
}

static const char *parse_record(struct origin_record *record, char *line)
{
	const char *name = strtok_r(line, BLANKS, &line);
	const char *uuid = strtok_r(NULL, BLANKS, &line);
	const char *identity = strtok_r(NULL, BLANKS, &line);
	const char *problem = NULL;
	char *option = strtok_r(NULL, BLANKS ",", &line);

	/* Options are required, so that a line that was cut short does not pass for a plain one. */
	if (!option)
		return "expected NAME CACHE-UUID ORIGIN-IDENTITY OPTIONS, with blanks between";
	if (text_name_problem(name))
		return text_name_problem(name);
	TEXT_COPY(record->name, name);
	if (!text_parse_uuid(uuid, record->uuid))
		return "the cache's UUID is not 32 hex digits";
	if (!text_is_identity(identity) || !TEXT_COPY(record->identity, identity))
		return "the origin's identity is not of the form kind:value";
	for (; option && !problem; option = strtok_r(NULL, BLANKS ",", &line))
		problem = parse_option(record, option);
	return problem;
}

static void cut_comment(char *line)
{
	for (char *mark = line + 1; (mark = strchr(mark, '#')); mark++) {
		if (strchr(BLANKS ",", mark[-1])) {
			*mark = '\0';
			return;
		}
	}
}

static const char *parse_line(struct origins *origins, char *line, FILE *comments)
{
	struct origin_record record = {};
	const char *problem;

	line += strspn(line, BLANKS);
	if (*line == '#')
		fprintf(comments, "%s\n", line);
	if (!*line || *line == '#')
		return NULL;
	cut_comment(line);
	for (const char *c = line; *c; c++)
		if (!isprint((unsigned char)*c) && *c != '\t')
			return "it has a character that is not plain ASCII";
	problem = parse_record(&record, line);
	if (problem)
		return problem;
	if (origins_by_uuid(origins, record.uuid)) {
		/* Whichever line is right, a cache that either calls retired stays so. */
		origins_by_uuid(origins, record.uuid)->flags |= record.flags & ORIGIN_RETIRED;
		return "an earlier line has the same UUID";
	}
	origins_put(origins, &record);
	return NULL;
}

static void parse_lines(struct origins *origins, char *text, const char *label)
{
	size_t size;
	FILE *comments = cli_allocated(open_memstream(&origins->comments, &size));

	for (unsigned int number = 1; *text; number++) {
		char *end = text + strcspn(text, "\r\n");
		char *next = end + (text_after(end, "\r\n") ? 2 : !!*end);
		const char *problem;

		*end = '\0';
		problem = parse_line(origins, text, comments);
		if (problem) {
			cli_warn("%s, line %u: %s", label, number, problem);
			origins->bad_lines++;
		}
		text = next;
	}
	fclose(comments);
}

void origins_parse(struct origins *origins, FILE *stream, const char *label)
{
	char *text = cli_allocated(calloc(1, MAX_FILE_BYTES + 1));
	size_t length = fread(text, 1, MAX_FILE_BYTES, stream);
	size_t mark = text_after(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;

	if (ferror(stream)) {
		cli_warn("cannot read %s: %m", label);
		origins->bad_lines++;
	} else if (length == MAX_FILE_BYTES || strlen(text) != length) {
		cli_warn("%s is not ASCII or UTF-8 text of less than 1 MiB", label);
		origins->bad_lines++;
	} else {
		parse_lines(origins, text + mark, label);
	}
	free(text);
}

static void print_record(const struct origin_record *record, FILE *stream)
{
	const char *separator = "";

	fprintf(stream, "%s %s %s ", record->name, text_uuid(record->uuid).text, record->identity);
	for (size_t i = 0; i < CLI_COUNT(flag_names); i++) {
		if (record->flags & 1u << i) {
			fprintf(stream, "%s%s", separator, flag_names[i]);
			separator = ",";
		}
	}
	if (*record->values)
		fprintf(stream, "%s%.*s", separator, (int)strlen(record->values) - 1,
			record->values);
	fputs(record->flags || *record->values ? "\n" : "-\n", stream);
}

void origins_print(const struct origins *origins, FILE *stream)
{
	fputs(origins->comments && *origins->comments ? origins->comments : HEADING, stream);
	for (size_t i = 0; i < origins->count; i++)
		print_record(&origins->records[i], stream);
}

int origins_read(struct origins *origins)
{
	FILE *stream = fopen(origins_path(), "re");

	*origins = (struct origins){ .lock = -1 };
	if (!stream && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (!stream)
		return cli_fail("cannot read %s: %m", origins_path());
	origins_parse(origins, stream, origins_path());
	fclose(stream);
	return 0;
}

/* The lock is on the directory, because each write replaces the file. */
static int lock_directory(void)
{
	int lock;

	if (atomic_file_make_directory(origins_path()))
		return -1;
	lock = atomic_file_open_directory(origins_path());
	if (lock >= 0 && flock(lock, LOCK_EX)) {
		close(lock);
		return -1;
	}
	return lock;
}

static int cannot_write(void)
{
	cli_warn("cannot write %s: %m", origins_path());
	return -1;
}

int origins_edit(struct origins *origins)
{
	int lock = lock_directory();
	int result = lock < 0 ? cannot_write() : 0;

	result |= origins_read(origins);
	origins->lock = lock;
	if (!origins->bad_lines)
		return result;
	cli_warn("%s stays as it is until that is corrected", origins_path());
	return -1;
}

int origins_write(const struct origins *origins)
{
	struct atomic_file file;

	if (atomic_file_begin(&file, origins_path()))
		return cannot_write();
	origins_print(origins, file.stream);
	return atomic_file_commit(&file) ? cannot_write() : 0;
}

void origins_close(struct origins *origins)
{
	if (origins->lock >= 0)
		close(origins->lock);
	free(origins->records);
	free(origins->comments);
	*origins = (struct origins){ .lock = -1 };
}

struct origin_record *origins_by_uuid(const struct origins *origins, const uint8_t *uuid)
{
	for (size_t i = 0; i < origins->count; i++)
		if (!memcmp(origins->records[i].uuid, uuid, TEXT_UUID_BYTES))
			return &origins->records[i];
	return NULL;
}

struct origin_record *origins_by_name(const struct origins *origins, const char *name)
{
	struct origin_record *found = NULL;

	for (size_t i = 0; i < origins->count; i++) {
		struct origin_record *record = &origins->records[i];

		if (record->flags & ORIGIN_RELEASED || strcmp(record->name, name))
			continue;
		if (found) {
			cli_warn("%s has two caches named '%s'; rename one there", origins_path(),
				 name);
			return NULL;
		}
		found = record;
	}
	return found;
}

bool origins_has_identity(const struct origins *origins, const char *identity)
{
	for (size_t i = 0; i < origins->count; i++)
		if (!(origins->records[i].flags & ORIGIN_RELEASED) &&
		    !strcmp(origins->records[i].identity, identity))
			return true;
	return false;
}

void origins_put(struct origins *origins, const struct origin_record *record)
{
	struct origin_record *place = origins_by_uuid(origins, record->uuid);

	if (!place) {
		origins->records = cli_grow(origins->records, origins->count, sizeof(*record));
		place = &origins->records[origins->count++];
	}
	*place = *record;
}

void origins_remove(struct origins *origins, struct origin_record *record)
{
	origins->count--;
	memmove(record, record + 1, (origins->records + origins->count - record) * sizeof(*record));
}
