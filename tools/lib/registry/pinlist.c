// SPDX-License-Identifier: GPL-2.0
#include "registry/pinlist.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "util/cli.h"
#include "util/text.h"

const char *pinlist_root = "/var/lib/gpucache";

struct pinlist_name pinlist_name(const uint8_t *uuid, const char *file)
{
	struct pinlist_name name;

	snprintf(name.text, sizeof(name.text), "%s/pins-%s%s%s", pinlist_root, text_uuid(uuid).text,
		 *file ? "/" : "", file);
	return name;
}

struct pinlist_name pinlist_name_for(const uint8_t *uuid, const char *path)
{
	XXH128_canonical_t hash;

	XXH128_canonicalFromHash(&hash, XXH3_128bits(path, strlen(path)));
	return pinlist_name(uuid, text_uuid(hash.digest).text);
}

bool pinlist_read_line(FILE *stream, char *line)
{
	char *end = fgets(line, PINLIST_LINE_BYTES, stream) ? strchr(line, '\n') : NULL;

	if (end)
		*end = '\0';
	return end;
}

bool pinlist_read_head(FILE *stream, char *path)
{
	char line[PINLIST_LINE_BYTES];

	return pinlist_read_line(stream, line) && !strcmp(line, PINLIST_HEADER) &&
	       pinlist_read_line(stream, line) && text_unescape(path, PATH_MAX, line);
}

static void add_path_in(struct pinlist *list, const char *file)
{
	FILE *stream = fopen(file, "re");
	char path[PATH_MAX];

	if (!stream)
		return;
	if (pinlist_read_head(stream, path)) {
		list->paths = cli_grow(list->paths, list->count, sizeof(*list->paths));
		list->paths[list->count++] = cli_allocated(strdup(path));
	}
	fclose(stream);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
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
			add_path_in(&list, pinlist_name(uuid, file->d_name).text);
	closedir(folder);
	if (list.count)
		qsort(list.paths, list.count, sizeof(*list.paths), compare_paths);
	return list;
}

void pinlist_free(struct pinlist *list)
{
	while (list->count)
		free(list->paths[--list->count]);
	free(list->paths);
	list->paths = NULL;
}

void pinlist_warn_dropped(const uint8_t *uuid)
{
	struct pinlist list = pinlist_read(uuid);

	for (size_t i = 0; i < list.count; i++) {
		text_make_harmless(list.paths[i], false);
		cli_warn("no longer pinned: %s", list.paths[i]);
	}
	if (list.count)
		cli_note("'gcache_warm --pin PATH...' pins them again, once there is a cache");
	pinlist_free(&list);
}

void pinlist_forget(const uint8_t *uuid)
{
	struct pinlist_name name = pinlist_name(uuid, "");
	DIR *folder = opendir(name.text);
	const struct dirent *file;

	if (!folder)
		return;
	pinlist_warn_dropped(uuid);
	while ((file = readdir(folder)))
		if (*file->d_name != '.')
			unlinkat(dirfd(folder), file->d_name, 0);
	closedir(folder);
	if (rmdir(name.text))
		cli_warn("cannot remove %s, which is no longer needed: %m", name.text);
}
