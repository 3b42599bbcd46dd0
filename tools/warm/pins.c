// SPDX-License-Identifier: GPL-2.0
/* Pins by path. The cache itself knows only which extents are pinned. */
#include <libgen.h>
#include <stdio.h>

#include "cache/path_lookup.h"
#include "pinfile.h"
#include "warm.h"

/* Sorts the recorded blocks by whether their path is among @paths. */
struct sorting {
	char *const *paths;
	size_t count;
	struct blockset *named, *others;
};

static int sort_pin(const char *path, const struct blockset *blocks, void *context)
{
	const struct sorting *sorting = context;
	bool named = false;

	for (size_t i = 0; i < sorting->count && !named; i++)
		named = !strcmp(path, sorting->paths[i]);
	blockset_add_all(named ? sorting->named : sorting->others, blocks);
	return 0;
}

int pins_look_up(struct group *group)
{
	char **paths = cli_allocated(calloc(group->count, sizeof(*paths)));
	struct sorting sorting = { paths, group->count, &group->outdated, &group->kept };
	int result;

	for (size_t i = 0; i < group->count; i++)
		paths[i] = group->trees[i]->path;
	result = pinfile_each(group->volume, sort_pin, &sorting);
	free(paths);
	return result;
}

/*
 * A pin covers whole extents and passes to what overwrites them, but never leaves its region. So
 * the last path that has a block in a region releases all of it.
 */
static int release(const struct volume *volume, const struct blockset *blocks,
		   const struct blockset *kept)
{
	uint64_t limit = volume->sectors / GC_BLOCK_SECTORS;
	struct blockset regions = blockset_rounded(blocks, GC_REGION_BLOCKS, limit);
	struct blockset shared = blockset_rounded(kept, GC_REGION_BLOCKS, limit);
	struct blockset loose = blockset_without(&regions, &shared);
	int result = ranges_unpin(volume, &loose) ?: ranges_commit(volume);

	blockset_clear(&regions);
	blockset_clear(&shared);
	blockset_clear(&loose);
	return result;
}

/* The list always covers what is pinned, so an interrupted run can be repeated or undone. */
int pins_record(const struct group *group)
{
	struct blockset kept = {};
	int result;

	blockset_add_all(&kept, &group->kept);
	blockset_add_all(&kept, &group->wanted);
	result = release(group->volume, &group->outdated, &kept);
	for (size_t i = 0; i < group->count && !result; i++)
		result = pinfile_write(group->volume, group->trees[i]->path,
				       &group->trees[i]->blocks);
	blockset_clear(&kept);
	return result;
}

int pins_stamp(const struct group *group)
{
	for (size_t i = 0; i < group->count; i++)
		if (pinfile_write_stamps(group->volume, group->trees[i]->path,
					 group->trees[i]->stamps))
			return -1;
	return 0;
}

/* realpath() for a path whose end may be gone. */
static char *resolve(const char *path)
{
	char *resolved = realpath(path, NULL), *head, *tail, *parent;

	if (resolved || !strcmp(path, ".") || !strcmp(path, "/"))
		return resolved ?: cli_allocated(strdup(path));
	head = cli_allocated(strdup(path));
	tail = cli_allocated(strdup(path));
	parent = resolve(dirname(head));
	if (asprintf(&resolved, "%s/%s", strcmp(parent, "/") ? parent : "", basename(tail)) < 0)
		resolved = NULL;
	free(parent);
	free(head);
	free(tail);
	return cli_allocated(resolved);
}

static size_t count_pinned(const struct volume *volume, char *const *paths, size_t count)
{
	size_t pinned = 0;

	for (size_t i = 0; i < count && !volume->detached; i++)
		pinned += pinfile_exists(volume, paths[i]);
	return pinned;
}

static int release_paths(const struct volume *volume, char *const *paths, size_t count)
{
	struct blockset named = {}, others = {};
	struct sorting sorting = { paths, count, &named, &others };
	int result = path_lookup_require_ssd(volume) ?: pinfile_each(volume, sort_pin, &sorting);

	result = result ?: release(volume, &named, &others);
	for (size_t i = 0; i < count && !result; i++)
		if (pinfile_exists(volume, paths[i]))
			result = pinfile_remove(volume, paths[i]);
	blockset_clear(&named);
	blockset_clear(&others);
	return result;
}

static int require_pinned(const struct volume_list *list, char *path)
{
	for (size_t i = 0; i < list->count; i++)
		if (count_pinned(&list->volumes[i], &path, 1))
			return 0;
	return cli_fail("%s is not pinned in any loaded cache; 'gcache_warm --list' shows what is",
			path);
}

int pins_release(char *const *paths, size_t count)
{
	char **resolved = cli_allocated(calloc(count, sizeof(*resolved)));
	struct volume_list list = {};
	int result = pinfile_lock() ?: volume_list(&list);

	for (size_t i = 0; i < count && !result; i++) {
		resolved[i] = resolve(paths[i]);
		result = require_pinned(&list, resolved[i]);
	}
	for (size_t i = 0; i < list.count && !result; i++)
		if (count_pinned(&list.volumes[i], resolved, count))
			result = release_paths(&list.volumes[i], resolved, count);
	for (size_t i = 0; i < count; i++)
		free(resolved[i]);
	free(resolved);
	free(list.volumes);
	return result;
}

int pins_release_all(const char *cache)
{
	struct volume volume;

	if (pinfile_lock() || volume_get(cache, &volume) || path_lookup_require_ssd(&volume) ||
	    volume_send(&volume, "unpin all") || ranges_commit(&volume))
		return -1;
	return pinfile_remove_all(&volume);
}
