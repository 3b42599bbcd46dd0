/* SPDX-License-Identifier: GPL-2.0 */
/* One PATH or list of the command line, and what it takes up on its cached volume. */
#ifndef GCACHE_WARM_TREE_H
#define GCACHE_WARM_TREE_H

#include "caller.h"
#include "files/filesystem.h"
#include "files/placement.h"
#include "ranges.h"
#include "registry/pinlist.h"

/* Shared by the trees on one filesystem. */
struct mounted {
	struct mounted *next;
	dev_t files_device; /* as its files show it */
	dev_t device; /* that it lies on, if it is only one */
	bool has_volume; /* false if there are several, or if the filesystem hides what it is on */
	struct volume volume;
	const char *why_unmapped; /* NULL if the fields below are set */
	const struct filesystem_type *type;
	void *state;
	struct placement placement;
};

struct tree {
	size_t operand;
	struct pin pin; /* its path is absolute, and without links */
	bool has_name; /* unlike a list from a pipe */
	struct mounted *mounted;
	struct walk_counts counts;
	struct blockset blocks; /* empty if it is unmapped */
	bool stamped; /* asks the scan for the next */
	char *stamps; /* the text of its file of stamps */
	struct residency residency; /* only the total if it is unmapped */
};

static inline bool tree_is_mapped(const struct tree *tree)
{
	return !tree->mounted->why_unmapped;
}

/* Finds the filesystem and the cache. */
int tree_open(struct tree *tree, const struct caller *caller);
/* Whether this open file is on the same filesystem as the tree. Threads may call it at once. */
bool tree_holds(const struct tree *tree, int fd, const struct stat *status);
/* Walks it for its counts, blocks and total. With @warming, large directories are fetched first. */
int tree_scan(struct tree *tree, const struct caller *caller, bool warming);
/* After the last scan, so that they can be unmounted and their devices removed. */
void tree_close_filesystems(void);

#endif
