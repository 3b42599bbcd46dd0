// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "warm/pinfile.h"
#include "warm/warm.h"

enum action {
	WARM,
	PIN = 256,
	UNPIN,
	UNPIN_ALL,
	LIST,
	STATUS
};
enum {
	OPTION_PARTIAL = STATUS + 1,
	OPTION_JSON
};

static const struct option options[] = {
	{ "pin", no_argument, NULL, PIN },
	{ "unpin", no_argument, NULL, UNPIN },
	{ "unpin-all", no_argument, NULL, UNPIN_ALL },
	{ "list", no_argument, NULL, LIST },
	{ "status", no_argument, NULL, STATUS },
	{ "partial", no_argument, NULL, OPTION_PARTIAL },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "verbose", no_argument, NULL, 'v' },
	{},
};

static struct cli cli = {
	.help = "Usage: gcache_warm [--pin | --partial | --status | --unpin] PATH...\n"
		"       gcache_warm --list | --unpin-all NAME\n"
		"Loads files and directory trees onto the SSD, in disk order.\n\n"
		"      --pin             also keep them there, across reboots\n"
		"      --partial         if they do not fit, load as much as does\n"
		"      --status          only show how much of each is on the SSD\n"
		"      --unpin           release paths that were pinned\n"
		"      --unpin-all       release all pins of the cache NAME\n"
		"      --list            show the pinned paths\n"
		"      --json            report in JSON\n"
		"  -v, --verbose\n",
	.short_options = "v",
	.options = options,
};

struct job {
	enum action action;
	bool partial, json;
	struct tree *trees;
	struct group *groups;
	size_t tree_count, group_count;
};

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
	group->trees = cli_grow(group->trees, group->count, sizeof(tree));
	group->trees[group->count++] = tree;
}

static int open_tree(struct job *job, struct tree *tree, const char *path)
{
	const char *why;

	if (tree_open(tree, path))
		return -1;
	tree->stamped = job->action == PIN;
	why = tree->mounted->why_unmapped;
	if (!why)
		add_to_group(job, tree);
	else if (job->action == WARM)
		cli_note("%s is warmed by reading its files, and cannot be pinned: %s", path, why);
	else
		return cli_fail(
			"cannot %s %s: %s; plain gcache_warm can still read it into the cache",
			job->action == PIN ? "pin" : "find the blocks of", path, why);
	return 0;
}

static int scan(struct job *job, char **paths)
{
	for (size_t i = 0; i < job->tree_count; i++)
		if (open_tree(job, &job->trees[i], paths[i]))
			return -1;
	for (size_t i = 0; i < job->tree_count; i++)
		if (tree_scan(&job->trees[i], job->action != STATUS))
			return -1;
	return 0;
}

/* Nothing is loaded unless everything fits. */
static int prepare(struct job *job)
{
	if (job->action == PIN && pinfile_lock())
		return -1;
	for (size_t i = 0; i < job->group_count; i++)
		if (load_prepare(&job->groups[i], job->action == PIN, job->partial))
			return -1;
	for (size_t i = 0; i < job->tree_count; i++)
		if (!tree_is_mapped(&job->trees[i]) &&
		    reading_prepare(&job->trees[i], job->partial))
			return -1;
	return 0;
}

static int load(struct job *job)
{
	bool pinning = job->action == PIN;

	for (size_t i = 0; i < job->group_count; i++) {
		const struct group *group = &job->groups[i];

		if ((pinning && pins_record(group)) || load_group(group, pinning) ||
		    (pinning && pins_stamp(group)))
			return -1;
	}
	for (size_t i = 0; i < job->tree_count; i++)
		if (!tree_is_mapped(&job->trees[i]) && reading_warm(&job->trees[i]))
			return -1;
	return 0;
}

static int report(struct job *job)
{
	uint64_t unreadable = 0;

	for (struct tree *tree = job->trees; tree < job->trees + job->tree_count; tree++) {
		if (tree_is_mapped(tree) &&
		    ranges_residency(&tree->mounted->volume, &tree->blocks, &tree->residency))
			return -1;
		unreadable += tree->counts.unreadable;
	}
	output_trees(job->trees, job->tree_count, job->json);
	return unreadable ? cli_fail("left out %" PRIu64 " that could not be read", unreadable) : 0;
}

static int run_on_trees(struct job *job, char **paths, size_t count)
{
	int result;

	job->trees = cli_allocated(calloc(count, sizeof(*job->trees)));
	job->tree_count = count;
	if (scan(job, paths) || (job->action != STATUS && prepare(job)))
		return -1;
	result = job->action == STATUS ? 0 : load(job);
	if (cli_interrupted())
		return cli_fail("interrupted; the same command goes on from here");
	return report(job) | result;
}

static int run(struct job *job, char **operands, size_t count)
{
	if (cli_require_root())
		return -1;
	cli_catch_interrupts();
	switch (job->action) {
	case LIST:
		return output_pins(job->json);
	case UNPIN:
		return pins_release(operands, count);
	case UNPIN_ALL:
		return pins_release_all(operands[0]);
	default:
		return run_on_trees(job, operands, count);
	}
}

static void take_option(struct job *job, int option)
{
	if (option == 'v')
		cli_verbose = true;
	else if (option == OPTION_JSON)
		job->json = true;
	else if (option == OPTION_PARTIAL)
		job->partial = true;
	else if (job->action == WARM || (int)job->action == option)
		job->action = option;
	else
		cli_usage_error(
			"give only one of --pin, --unpin, --unpin-all, --list and --status");
}

int main(int argc, char **argv)
{
	static struct job job;
	int option;

	while ((option = cli_next_option(&cli, argc, argv)) >= 0)
		take_option(&job, option);
	if (job.partial && job.action != WARM)
		cli_usage_error("--partial goes only with plain warming");
	if (job.action == LIST)
		cli_expect_operands(argc, argv, 0, 0, "none with --list");
	else if (job.action == UNPIN_ALL)
		cli_expect_operands(argc, argv, 1, 1, "NAME");
	else
		cli_expect_operands(argc, argv, 1, INT_MAX, "PATH...");
	return cli_finish(run(&job, argv + optind, argc - optind));
}
