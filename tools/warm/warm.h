/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GCACHE_WARM_H
#define GCACHE_WARM_H

#include "capacity.h"
#include "quota.h"
#include "tree.h"
#include "turn.h"

/* The mapped trees on one volume, which are loaded in one pass. */
struct group {
	struct volume *volume;
	uid_t user;
	bool pinning;
	bool partial; /* load what fits and what the quota allows, and do not fail for the rest */
	struct tree **trees;
	size_t count;
	struct blockset wanted;
	struct blockset plan; /* with the gaps that are read too */
	struct blockset outdated; /* the blocks of the pins that these replace */
	struct blockset kept; /* the blocks of all other pins */
	struct blockset arriving; /* of those, the ones whose owners are loading */
	struct blockset owned; /* and the user's */
	size_t owned_count;
	struct displacement displacement;
	struct turn turn;
};

/* load.c */

/* Makes the plan, or says why the group does not fit. */
int load_prepare(struct group *group);
/* Reads the plan until all that is wanted is cached, and pinned if need be. */
int load_group(struct group *group);

/* pins.c */

/* Takes the lock of pins, once none of @owner's are being loaded. */
int pins_lock_for(uid_t owner);
/* Fills in the group's blocks of other pins, and holds the owned ones against the quota. */
int pins_look_up(struct group *group);
/* Releases what the paths no longer hold, and lists them with their present blocks. */
int pins_record(const struct group *group);
/* Once the paths are pinned whole, makes their present state the one that changes are told by. */
int pins_stamp(const struct group *group);
/* Root releases everybody's. */
int pins_release(uid_t user, char *const *paths, size_t count);
int pins_release_all(uid_t user, const char *cache);
/* With the lock of pins. */
int pins_release_ended(const struct volume *volume);

/* upkeep.c */

enum upkeep {
	UPKEEP_IDLE,
	UPKEEP_LEASES = 10, /* some pins will end by themselves */
	UPKEEP_NO_CACHE,
};

/* Releases the pins that have ended, unless another process is changing pins. */
enum upkeep upkeep_release(void);
/* Pins again what is listed for a cache that has a new SSD. */
void upkeep_restore(void);

/* unmapped.c */

/* Fails if the tree does not fit, unless @partial. */
int unmapped_prepare(const struct tree *tree, bool partial);
int unmapped_warm(struct tree *tree, const struct caller *caller);

/* output.c */

void output_trees(const struct tree *trees, size_t count, uint64_t displaced, bool json);
/* Root sees everybody's. */
int output_pins(uid_t user, bool json);

#endif
