// SPDX-License-Identifier: GPL-2.0
/* Carries out one request. It runs as root, for root itself or within the service. */
#include <inttypes.h>
#include <time.h>

#include "lease.h"
#include "pinlock.h"
#include "warm.h"

struct job {
	const struct request *request;
	const struct caller *caller;
	struct tree *trees;
	struct group *groups;
	size_t group_count;
};

#define for_each_tree(tree, job)                                                                   \
	for (struct tree *tree = (job)->trees; tree < (job)->trees + (job)->request->count; tree++)

static bool pins(const struct job *job)
{
	return job->request->action == ACTION_PIN;
}

static void add_to_group(struct job *job, struct tree *tree)
{
	struct volume *volume = &tree->mounted->volume;
	struct group *group;
	size_t i = 0;

	while (i < job->group_count && job->groups[i].volume->info.number != volume->info.number)
		i++;
	if (i == job->group_count)
		job->groups = cli_grow(job->groups, job->group_count++, sizeof(*group));
	group = &job->groups[i];
	group->volume = volume;
	group->user = job->caller->uid;
	group->pinning = pins(job);
	group->partial = job->request->partial;
	group->trees = cli_grow(group->trees, group->count, sizeof(tree));
	group->trees[group->count++] = tree;
}

static int set_terms(const struct job *job, struct tree *tree)
{
	const struct request *request = job->request;

	if (!tree->has_name)
		return cli_fail("a pin goes by its list's name, so save the list as a file first");
	tree->pin.owner = job->caller->uid;
	if (request->held && !lease_name_process(job->caller->pid, tree->pin.process))
		return cli_fail("cannot find process %d in /proc, which --run needs",
				job->caller->pid);
	return 0;
}

static int open_tree(struct job *job, struct tree *tree)
{
	const char *why, *path = tree->pin.path;

	tree->operand = tree - job->trees;
	tree->stamped = pins(job);
	if (tree_open(tree, job->caller) || (pins(job) && set_terms(job, tree)))
		return -1;
	why = tree->mounted->why_unmapped;
	if (!why)
		add_to_group(job, tree);
	else if (job->request->action == ACTION_WARM)
		cli_note("%s is warmed by reading its files, and cannot be pinned: %s", path, why);
	else
		return cli_fail(
			"cannot %s %s: %s; plain gcache_warm can still read it into the cache",
			pins(job) ? "pin" : "find the blocks of", path, why);
	return 0;
}

/* A user's walk runs ahead of the service, and what that fetched would pass the quota by. */
static int scan(struct job *job)
{
	bool fetches = job->request->action != ACTION_STATUS && !job->caller->uid;

	for_each_tree(tree, job) if (open_tree(job, tree)) return -1;
	for_each_tree(tree, job) if (tree_scan(tree, job->caller, fetches)) return -1;
	return 0;
}

/* Nothing is loaded unless everything fits. No lock is taken while the caller can hold us up. */
static int prepare(struct job *job)
{
	uid_t user = job->caller->uid;

	if ((user && quota_take_place(user)) || (pins(job) && pins_lock_for(user)))
		return -1;
	for (size_t i = 0; i < job->group_count; i++)
		if (load_prepare(&job->groups[i]))
			return -1;
	for_each_tree(tree, job)
	{
		if (!tree_is_mapped(tree) && unmapped_prepare(tree, job->request->partial))
			return -1;
		tree->pin.until = job->request->seconds ? time(NULL) + job->request->seconds : 0;
	}
	return 0;
}

static int record_pins(const struct job *job)
{
	for (size_t i = 0; i < job->group_count; i++)
		if (pins_record(&job->groups[i]))
			return -1;
	return pinlock_narrow(job->caller->uid);
}

static int load(struct job *job)
{
	if (pins(job) && record_pins(job))
		return -1;
	for (size_t i = 0; i < job->group_count; i++) {
		struct group *group = &job->groups[i];

		if (load_group(group) || (pins(job) && pins_stamp(group)))
			return -1;
	}
	for_each_tree(tree,
		      job) if (!tree_is_mapped(tree) && unmapped_warm(tree, job->caller)) return -1;
	return 0;
}

/* After --run, standard output is the command's. */
static int report(struct job *job)
{
	const struct request *request = job->request;
	uint64_t unreadable = 0, displaced = 0;

	for_each_tree(tree, job)
	{
		if (tree_is_mapped(tree) &&
		    ranges_residency(&tree->mounted->volume, &tree->blocks, &tree->residency))
			return -1;
		unreadable += tree->counts.unreadable;
	}
	for (size_t i = 0; i < job->group_count; i++)
		displaced += job->groups[i].displacement.bytes;
	if (!request->held || request->json)
		output_trees(job->trees, request->count, displaced, request->json);
	return unreadable ? cli_fail("left out %" PRIu64 " that could not be read", unreadable) : 0;
}

static int run_on_trees(struct job *job)
{
	bool loads = job->request->action != ACTION_STATUS;
	int result;

	job->trees = cli_allocated(calloc(job->request->count, sizeof(*job->trees)));
	result = scan(job);
	tree_close_filesystems();
	if (result || (loads && prepare(job)))
		return -1;
	result = loads ? load(job) : 0;
	pinlock_release();
	if (cli_interrupted())
		return cli_fail("interrupted; the same command goes on from here");
	return report(job) | result;
}

static int run_action(struct job *job)
{
	const struct request *request = job->request;
	uid_t user = job->caller->uid;

	switch (request->action) {
	case ACTION_LIST:
		upkeep_release();
		return output_pins(user, request->json);
	case ACTION_UNPIN:
		return pins_release(user, request->names, request->count);
	case ACTION_UNPIN_ALL:
		return pins_release_all(user, *request->names);
	default:
		return run_on_trees(job);
	}
}

int job_run(const struct request *request, const struct caller *caller)
{
	/* Its memory lasts until the process ends. */
	static struct job job;
	int result;

	job = (struct job){ .request = request, .caller = caller };
	result = run_action(&job);
	pinlock_release();
	return result;
}
