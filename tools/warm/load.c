// SPDX-License-Identifier: GPL-2.0
/* Bringing a set of blocks onto the SSD. */
#include <inttypes.h>
#include <sys/param.h>

#include "warm.h"

#define MAX_PASSES 40
#define MAX_IDLE_PASSES 3
#define MAX_COUNTS 5

/* What others are loading, with the gaps that they will have chosen to read. */
static struct blockset find_arriving(const struct group *group)
{
	struct capacity all = capacity_available(&group->volume->status, 0, true);
	struct blockset plan = {}, arriving;

	if (!capacity_plan(&group->arriving, all, &plan))
		blockset_add_all(&plan, &group->arriving);
	arriving = blockset_without(&plan, &group->wanted);
	blockset_clear(&plan);
	return arriving;
}

/* They go on pinning meanwhile, so the part counts only if the whole has not changed. */
static int find_pinned_outside(struct volume *volume, const struct blockset *set, uint64_t *bytes)
{
	const u64 *pinned = &volume->status.stat[GC_PINNED_BYTES];
	struct residency inside;
	uint64_t before;
	int tries = 0;

	do {
		before = *pinned;
		if (ranges_residency(volume, set, &inside) || volume_refresh(volume))
			return -1;
	} while (*pinned != before && ++tries < MAX_COUNTS);
	*bytes = *pinned - MIN(*pinned, inside.pinned);
	return 0;
}

/* Pins count against the capacity unless they are in the set, or about to be released. */
static int find_pinned_elsewhere(const struct group *group, uint64_t *bytes)
{
	struct blockset known = blockset_without(&group->outdated, &group->kept);
	struct blockset arriving = find_arriving(group);
	int result;

	blockset_add_all(&known, &group->wanted);
	blockset_add_all(&known, &arriving);
	*bytes = 0;
	result = find_pinned_outside(group->volume, &known, bytes);
	*bytes += capacity_needed(&arriving).bytes;
	blockset_clear(&known);
	blockset_clear(&arriving);
	return result;
}

static int refuse(const struct group *group, struct capacity capacity, uint64_t elsewhere)
{
	bool pinning = group->pinning;
	const u64 *stat = group->volume->status.stat;
	const char *name = group->volume->info.name;
	struct capacity taken = capacity_needed(&group->wanted);

	if (taken.bytes <= capacity.bytes)
		return cli_fail("the set does not fit: it lies in %" PRIu64
				" pieces, and %s has %" PRIu64
				" extents for it; %sa cache created with a smaller -b has more",
				taken.extents, name, capacity.extents,
				pinning ? "" : "--partial loads what fits, and ");
	if (pinning)
		return cli_fail(
			"the set does not fit: it takes %s, and %s can pin %s more (the limit is %s, and %s is pinned for other paths); --unpin something, or raise the limit with 'gcache_ctl %s set pin_limit_percent=N'",
			text_size(taken.bytes).text, name, text_size(capacity.bytes).text,
			text_size(stat[GC_PIN_LIMIT_BYTES]).text, text_size(elsewhere).text, name);
	return cli_fail(
		"the set does not fit: it takes %s, and %s has room for %s (the cache holds %s, and %s is pinned for other paths); --partial loads what fits",
		text_size(taken.bytes).text, name, text_size(capacity.bytes).text,
		text_size(stat[GC_CACHE_BYTES]).text, text_size(elsewhere).text);
}

static int warn_of_dirty_data(const struct group *group)
{
	const struct volume *volume = group->volume;
	uint64_t dirty = volume->status.stat[GC_DIRTY_BYTES];
	struct residency ours;

	if (ranges_residency(volume, &group->wanted, &ours))
		return -1;
	dirty -= MIN(dirty, ours.dirty);
	if (ours.total > capacity_available(&volume->status, dirty, false).bytes)
		cli_warn(
			"%s of dirty data is in the way until it is written back; 'gcache_ctl %s drain' does that now",
			text_size(dirty).text, volume->info.name);
	return 0;
}

int load_prepare(struct group *group)
{
	bool pinning = group->pinning;
	uint64_t elsewhere;
	struct capacity capacity;

	for (size_t i = 0; i < group->count; i++)
		blockset_add_all(&group->wanted, &group->trees[i]->blocks);
	if (volume_refresh(group->volume) || (pinning && pins_look_up(group)) ||
	    find_pinned_elsewhere(group, &elsewhere))
		return -1;
	capacity = capacity_available(&group->volume->status, elsewhere, pinning);
	if (!capacity_plan(&group->wanted, capacity, &group->plan)) {
		if (!group->partial)
			return refuse(group, capacity, elsewhere);
		group->plan = capacity_trim(&group->wanted, capacity);
		cli_note("only %s of %s fits into %s",
			 text_size(capacity_needed(&group->plan).bytes).text,
			 text_size(capacity_needed(&group->wanted).bytes).text,
			 group->volume->info.name);
		blockset_clear(&group->wanted);
		blockset_add_all(&group->wanted, &group->plan);
	}
	return warn_of_dirty_data(group);
}

static int begin_turn(struct group *group)
{
	group->turn = turn_await(group->volume->info.number);
	return displacement_resume(&group->displacement);
}

static int end_turn(struct group *group)
{
	int result = displacement_update(&group->displacement);

	turn_end(&group->turn);
	return result;
}

static int allow_batch(void *context, uint64_t *blocks)
{
	struct group *group = context;

	if (turn_is_over(&group->turn) &&
	    (ranges_commit(group->volume) || end_turn(group) || begin_turn(group)))
		return -1;
	return displacement_allow(&group->displacement, blocks);
}

static int first_pass(const struct group *group, const struct pace *pace)
{
	const struct volume *volume = group->volume;
	const struct blockset *plan = &group->plan;
	struct residency before;
	struct progress progress;
	int result;

	if (ranges_residency(volume, plan, &before))
		return -1;
	progress_start(&progress, "Warming", before.total - before.cached);
	result = ranges_warm(volume, plan, &progress, pace);
	if (!result && !group->displacement.at_limit)
		progress_update(&progress, progress.total);
	progress_end(&progress);
	return result;
}

static int find_missing(const struct volume *volume, const struct blockset *wanted, bool pinning,
			uint64_t *missing)
{
	struct residency now;

	if (pinning && (ranges_pin(volume, wanted) || ranges_commit(volume)))
		return -1;
	if (ranges_residency(volume, wanted, &now))
		return -1;
	*missing = now.total - (pinning ? now.pinned : now.cached);
	return 0;
}

static int stop_at_quota(const struct group *group, uint64_t missing)
{
	(group->partial ? cli_note : cli_error)(
		"%s is not loaded: your warms may displace %s of the data in use on %s in an hour, and the rest is in use too; warm less, or later",
		text_size(missing).text, text_size(quota_bytes(group->user, group->volume)).text,
		group->volume->info.name);
	return group->partial ? 0 : -1;
}

/*
 * A fill gives way to a write, and a full cache evicts a little of the set, so one pass may not do.
 */
static int load_in_passes(struct group *group)
{
	const struct pace pace = { allow_batch, group };
	bool pinning = group->pinning;
	const struct blockset *plan = &group->plan, *wanted = &group->wanted;
	const struct volume *volume = group->volume;
	uint64_t missing, least = UINT64_MAX;
	int idle_passes = 0;

	/* What is there already must not make way for the rest. */
	if ((pinning && ranges_pin(volume, wanted)) || first_pass(group, &pace))
		return -1;
	for (int pass = 1;; pass++) {
		if (find_missing(volume, wanted, pinning, &missing))
			return -1;
		if (!missing)
			return 0;
		if (group->displacement.at_limit)
			return stop_at_quota(group, missing);
		idle_passes = missing < least ? 0 : idle_passes + 1;
		least = MIN(least, missing);
		if (pass == MAX_PASSES || idle_passes == MAX_IDLE_PASSES)
			break;
		cli_detail("%s is missing after pass %d", text_size(missing).text, pass);
		if (ranges_warm(volume, plan, NULL, &pace))
			return -1;
	}
	return cli_fail(
		"%s did not get onto the SSD: the cache is full of dirty or busy data, or a device fails; see 'gcache_stat %s'",
		text_size(missing).text, volume->info.name);
}

int load_group(struct group *group)
{
	struct displacement *displacement = &group->displacement;
	int result;

	displacement_begin(displacement, group->volume, group->user);
	result = begin_turn(group) ?: load_in_passes(group);
	result |= end_turn(group);
	if (displacement->bytes)
		cli_note("this displaced %s of data that was in use on %s",
			 text_size(displacement->bytes).text, group->volume->info.name);
	return result;
}
