// SPDX-License-Identifier: GPL-2.0
#include "registry/pinlist.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "util/atomic_file.h"
#include "util/cli.h"
#include "util/text.h"

#define PLAIN_HEADER "gpucache-pin 1"
#define HEADER_WITH_TERMS "gpucache-pin 2"

const char *pinlist_root = "/var/lib/gpucache";

struct pinlist_name pinlist_name(const uint8_t *uuid, const char *file)
{
	struct pinlist_name name;

	snprintf(name.text, sizeof(name.text), "%s/pins-%s%s%s", pinlist_root, text_uuid(uuid).text,
		 *file ? "/" : "", file);
	return name;
}

struct pinlist_name pinlist_name_for(const uint8_t *uuid, const struct pin *pin)
{
	char key[PATH_MAX + PIN_PROCESS_BYTES + 16];
	int length = pin->owner || *pin->process ?
			     sprintf(key, "%u %s %s", pin->owner, pin->process, pin->path) :
			     sprintf(key, "%s", pin->path);
	XXH128_canonical_t hash;

	XXH128_canonicalFromHash(&hash, XXH3_128bits(key, length));
	return pinlist_name(uuid, text_uuid(hash.digest).text);
}

bool pinlist_read_line(FILE *stream, char *line)
{
	char *end = fgets(line, PINLIST_LINE_BYTES, stream) ? strchr(line, '\n') : NULL;

	if (end)
		*end = '\0';
	return end;
}

static bool parse_terms(const char *line, struct pin *pin)
{
	return sscanf(line, "%u %" SCNu64 " %79s", &pin->owner, &pin->until, pin->process) >= 2;
}

bool pinlist_read_head(FILE *stream, struct pin *pin)
{
	char line[PINLIST_LINE_BYTES];
	bool has_terms;

	*pin = (struct pin){};
	if (!pinlist_read_line(stream, line))
		return false;
	has_terms = !strcmp(line, HEADER_WITH_TERMS);
	if ((!has_terms && strcmp(line, PLAIN_HEADER)) || !pinlist_read_line(stream, line) ||
	    !text_unescape(pin->path, sizeof(pin->path), line))
		return false;
	return !has_terms || (pinlist_read_line(stream, line) && parse_terms(line, pin));
}

void pinlist_write_head(FILE *stream, const struct pin *pin)
{
	char escaped[PINLIST_LINE_BYTES];

	text_escape(escaped, sizeof(escaped), pin->path);
	if (pin->owner || pin->until || *pin->process)
		fprintf(stream, HEADER_WITH_TERMS "\n%s\n%u %" PRIu64 " %s\n", escaped, pin->owner,
			pin->until, pin->process);
	else
		fprintf(stream, PLAIN_HEADER "\n%s\n", escaped);
}

static void add_pin_in(struct pinlist *list, const char *file)
{
	FILE *stream = fopen(file, "re");
	struct pin pin;

	if (!stream)
		return;
	if (pinlist_read_head(stream, &pin)) {
		list->pins = cli_grow(list->pins, list->count, sizeof(pin));
		list->pins[list->count++] = pin;
	}
	fclose(stream);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct pin *)a)->path, ((const struct pin *)b)->path);
}

struct pinlist pinlist_read(const uint8_t *uuid)
{
	DIR *folder = opendir(pinlist_name(uuid, "").text);
	const struct dirent *file;
	struct pinlist list = {};

	if (!folder)
		return list;
	while ((file = readdir(folder)))
		if (strlen(file->d_name) == PINLIST_NAME_DIGITS)
			add_pin_in(&list, pinlist_name(uuid, file->d_name).text);
	closedir(folder);
	if (list.count)
		qsort(list.pins, list.count, sizeof(*list.pins), compare_paths);
	return list;
}

static void warn_dropped(const uint8_t *uuid)
{
	struct pinlist list = pinlist_read(uuid);

	for (size_t i = 0; i < list.count; i++) {
		text_make_harmless(list.pins[i].path, false);
		cli_warn("no longer pinned: %s", list.pins[i].path);
	}
	if (list.count)
		cli_note("'gcache_warm --pin PATH...' pins them again, once there is a cache");
	free(list.pins);
}

struct pinlist_name pinlist_restore_mark(const uint8_t *uuid)
{
	return pinlist_name(uuid, "restore");
}

void pinlist_ask_to_restore(const uint8_t *uuid)
{
	struct pinlist_name mark = pinlist_restore_mark(uuid);
	int fd = open(mark.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 ? errno != ENOENT : close(fd) || atomic_file_sync_directory(mark.text))
		cli_warn("cannot make %s: %m; pin the paths again yourself", mark.text);
}

void pinlist_hand_over(const uint8_t *from, const uint8_t *to)
{
	struct pinlist_name old = pinlist_name(from, ""), new = pinlist_name(to, "");

	pinlist_ask_to_restore(from);
	if (rename(old.text, new.text) ? errno != ENOENT : atomic_file_sync_directory(new.text))
		pinlist_forget(from);
}

void pinlist_forget(const uint8_t *uuid)
{
	struct pinlist_name name = pinlist_name(uuid, "");
	DIR *folder = opendir(name.text);
	const struct dirent *file;

	if (!folder)
		return;
	warn_dropped(uuid);
	while ((file = readdir(folder)))
		if (*file->d_name != '.')
			unlinkat(dirfd(folder), file->d_name, 0);
	closedir(folder);
	if (rmdir(name.text))
		cli_warn("cannot remove %s, which is no longer needed: %m", name.text);
}
