/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GCACHE_WARM_H
#define GCACHE_WARM_H

#include "capacity.h"
#include "tree.h"

/* The mapped trees on one volume, which are loaded in one pass. */
struct group {
	struct volume *volume;
	struct tree **trees;
	size_t count;
	struct blockset wanted;
	struct blockset plan; /* with the gaps that are read too */
	struct blockset outdated; /* the blocks of earlier pins of these paths */
	struct blockset kept; /* the blocks of the pins of other paths */
};

/* load.c */

/* Makes the plan, or says why the group does not fit. With @partial, cuts it down instead. */
int load_prepare(struct group *group, bool pinning, bool partial);
/* Reads the plan until all that is wanted is cached, and pinned if need be. */
int load_group(const struct group *group, bool pinning);

/* pins.c */

/* Fills in the group's outdated and kept blocks. */
int pins_look_up(struct group *group);
/* Releases what the paths no longer hold, and lists them with their present blocks. */
int pins_record(const struct group *group);
/* Once the paths are pinned whole, makes their present state the one that changes are told by. */
int pins_stamp(const struct group *group);
int pins_release(char *const *paths, size_t count);
int pins_release_all(const char *cache);

/* reading.c */

/* For an unmapped tree: fails if it does not fit, unless @partial. */
int reading_prepare(const struct tree *tree, bool partial);
int reading_warm(struct tree *tree);

/* output.c */

void output_trees(const struct tree *trees, size_t count, bool json);
int output_pins(bool json);

#endif
