// SPDX-License-Identifier: GPL-2.0
/* Pins by path. The cache itself knows only which extents are pinned. */
#include <stdio.h>

#include "cache/path_lookup.h"
#include "lease.h"
#include "pinfile.h"
#include "pinlock.h"
#include "warm.h"

#define MAX_USER_PINS 256

static bool is_same_pin(const struct pin *a, const struct pin *b)
{
	return a->owner == b->owner && !strcmp(a->process, b->process) && !strcmp(a->path, b->path);
}

static int sort_for_group(const struct pin *pin, const struct blockset *blocks, void *context)
{
	struct group *group = context;
	bool replaced = false;

	for (size_t i = 0; i < group->count && !replaced; i++)
		replaced = is_same_pin(pin, &group->trees[i]->pin);
	blockset_add_all(replaced ? &group->outdated : &group->kept, blocks);
	if (pinlock_is_loading(pin->owner))
		blockset_add_all(&group->arriving, blocks);
	if (!replaced && group->user && quota_account(pin->owner) == quota_account(group->user)) {
		blockset_add_all(&group->owned, blocks);
		group->owned_count++;
	}
	return 0;
}

/* A pin covers whole extents, so one block can hold up to a region of its neighbours. */
static uint64_t charge_for(const struct volume *volume, const struct blockset *blocks)
{
	struct blockset regions =
		blockset_rounded(blocks, GC_REGION_BLOCKS, volume->sectors / GC_BLOCK_SECTORS);
	uint64_t charge = max_t(u64, blockset_blocks(blocks), blockset_blocks(&regions) / 2);

	blockset_clear(&regions);
	return charge * GC_BLOCK_SIZE;
}

static int check_quota(struct group *group)
{
	const struct volume *volume = group->volume;
	uint64_t quota = quota_bytes(group->user, volume);
	uint64_t before = charge_for(volume, &group->owned);

	if (group->owned_count + group->count > MAX_USER_PINS)
		return cli_fail(
			"you can have %d pins in %s; pin a directory, or a list with --from-file",
			MAX_USER_PINS, volume->info.name);
	blockset_add_all(&group->owned, &group->wanted);
	if (charge_for(volume, &group->owned) <= quota)
		return 0;
	return cli_fail(
		"the set takes %s, you have %s pinned for other paths, and your quota in %s is %s; --unpin something, or ask the administrator for 'gcache_warm --set-quota'",
		text_size(charge_for(volume, &group->wanted)).text, text_size(before).text,
		volume->info.name, text_size(quota).text);
}

int pins_look_up(struct group *group)
{
	if (pins_release_ended(group->volume) || volume_refresh(group->volume) ||
	    pinfile_each(group->volume, sort_for_group, group))
		return -1;
	return group->user ? check_quota(group) : 0;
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

/* Two operands may name one path, and need not have been given the same files. */
static int record_pin(const struct group *group, const struct pin *pin)
{
	struct blockset blocks = {};
	int result;

	for (size_t i = 0; i < group->count; i++)
		if (is_same_pin(pin, &group->trees[i]->pin))
			blockset_add_all(&blocks, &group->trees[i]->blocks);
	result = pinfile_write(group->volume, pin, &blocks);
	blockset_clear(&blocks);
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
		result = record_pin(group, &group->trees[i]->pin);
	blockset_clear(&kept);
	return result;
}

int pins_stamp(const struct group *group)
{
	for (size_t i = 0; i < group->count; i++)
		if (pinfile_write_stamps(group->volume, &group->trees[i]->pin,
					 group->trees[i]->stamps))
			return -1;
	return 0;
}

/* The pins of a user, or for root of anybody: for one of @paths or, without those, for any. */
struct choice {
	uid_t user;
	char *const *paths;
	size_t count;
	bool ended; /* and only those that have, and that can go at once */
};

static bool is_chosen(const struct choice *choice, const struct pin *pin)
{
	bool named = !choice->paths;

	for (size_t i = 0; i < choice->count && !named; i++)
		named = !strcmp(pin->path, choice->paths[i]);
	return named && (!choice->user || pin->owner == choice->user) &&
	       (!choice->ended || (lease_has_ended(pin) && !pinlock_is_loading(pin->owner)));
}

static struct pinlist choose(const struct volume *volume, const struct choice *choice)
{
	struct pinlist list = pinlist_read(volume->status.uuid);
	size_t kept = 0;

	for (size_t i = 0; i < list.count; i++)
		if (is_chosen(choice, &list.pins[i]))
			list.pins[kept++] = list.pins[i];
	list.count = kept;
	return list;
}

static bool is_any_loading(const struct volume *volume, const struct choice *choice)
{
	struct pinlist chosen = choose(volume, choice);
	bool loading = false;

	for (size_t i = 0; i < chosen.count && !loading; i++)
		loading = pinlock_is_loading(chosen.pins[i].owner);
	free(chosen.pins);
	return loading;
}

/* A loader does not need the lock again. Keeping it lets no new one begin, and holds up all. */
static int wait_for_loader(bool told, bool keep_lock)
{
	if (!keep_lock)
		pinlock_release();
	if (!told)
		cli_note("waiting for another gcache_warm that is loading a pin");
	cli_sleep(0.2);
	return cli_interrupted() ? -1 : pinlock_take();
}

static int await_loaded(const struct volume *volume, const struct choice *choice)
{
	for (bool told = false; is_any_loading(volume, choice); told = true)
		if (wait_for_loader(told, !choice->user && !choice->paths))
			return -1;
	return 0;
}

int pins_lock_for(uid_t owner)
{
	int result = pinlock_take();

	for (bool told = false; !result && pinlock_is_loading(owner); told = true)
		result = wait_for_loader(told, false);
	return result;
}

struct sorting {
	struct pinlist chosen;
	struct blockset going, staying;
};

static int sort_for_release(const struct pin *pin, const struct blockset *blocks, void *context)
{
	struct sorting *sorting = context;
	bool goes = false;

	for (size_t i = 0; i < sorting->chosen.count && !goes; i++)
		goes = is_same_pin(pin, &sorting->chosen.pins[i]);
	blockset_add_all(goes ? &sorting->going : &sorting->staying, blocks);
	return 0;
}

static int release_chosen(const struct volume *volume, const struct choice *choice)
{
	struct sorting sorting = { .chosen = choose(volume, choice) };
	int result = 0;

	if (sorting.chosen.count)
		result = path_lookup_require_ssd(volume)			  ?:
				 pinfile_each(volume, sort_for_release, &sorting) ?:
				 release(volume, &sorting.going, &sorting.staying);
	for (size_t i = 0; i < sorting.chosen.count && !result; i++)
		result = pinfile_remove(volume, &sorting.chosen.pins[i]);
	blockset_clear(&sorting.going);
	blockset_clear(&sorting.staying);
	free(sorting.chosen.pins);
	return result;
}

static int release_when_loaded(const struct volume *volume, const struct choice *choice)
{
	return await_loaded(volume, choice) ?: release_chosen(volume, choice);
}

/* The words are the same whether somebody else has pinned it or nobody. */
static int require_pinned(const struct volume_list *list, uid_t user, char *const *path)
{
	size_t found = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct pinlist chosen =
			choose(&list->volumes[i], &(struct choice){ user, path, 1, false });

		found += chosen.count;
		free(chosen.pins);
	}
	if (found)
		return 0;
	return cli_fail(
		"%s is not pinned%s in any loaded cache; 'gcache_warm --list' shows what is", *path,
		user ? " by you" : "");
}

int pins_release(uid_t user, char *const *paths, size_t count)
{
	struct volume_list list = {};
	int result = pinlock_take() ?: volume_list(&list);

	for (size_t i = 0; i < count && !result; i++)
		result = require_pinned(&list, user, &paths[i]);
	for (size_t i = 0; i < list.count && !result; i++)
		result = release_when_loaded(&list.volumes[i],
					     &(struct choice){ user, paths, count, false });
	free(list.volumes);
	return result;
}

int pins_release_all(uid_t user, const char *cache)
{
	struct volume volume;

	/* A path would be looked up as root. */
	if (user && text_name_problem(cache))
		return cli_fail("give the cache's name, as gcache_stat shows it");
	if (pinlock_take() || volume_get(cache, &volume) || path_lookup_require_ssd(&volume))
		return -1;
	if (user)
		return release_when_loaded(&volume, &(struct choice){ .user = user });
	if (await_loaded(&volume, &(struct choice){}) || volume_send(&volume, "unpin all") ||
	    ranges_commit(&volume))
		return -1;
	return pinfile_remove_all(&volume);
}

int pins_release_ended(const struct volume *volume)
{
	return release_chosen(volume, &(struct choice){ .ended = true });
}
