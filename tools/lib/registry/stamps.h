/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a pinned path is still what was pinned. Beside the pin's file lies one with a stamp for
 * each directory and the first STAMPS_MAX_FILES files: a hash of the inode's number, size, birth
 * and modification. A directory's stamp changes when a name in it comes, goes or is replaced.
 */
#ifndef GCACHE_STAMPS_H
#define GCACHE_STAMPS_H

#include "cache/volume.h"
#include "registry/pinlist.h"

#define STAMPS_MAX_FILES 100000

enum pin_state {
	PIN_OK,
	PIN_CHANGED,
	PIN_MISSING,
	PIN_UNMOUNTED, /* the place of the path is not on the volume now */
	PIN_STATES
};

const char *stamps_state_name(enum pin_state state);
struct pinlist_name stamps_name(const u8 *uuid, const struct pin *pin);
/* The line for the open file @fd in the tree @top, which comes first. For free(), or NULL. */
char *stamps_line(const char *top, int fd);

/*
 * Quiet, and waits for the filesystem. Compares the top, and then goes on where the last call
 * ended, for one round or for @seconds. It stays at a difference, so that each later call sees it.
 */
enum pin_state stamps_check(const struct volume *volume, const struct pin *pin, double seconds);
/* From now on, checks see of the paths only what this user can, with the process's other groups. */
void stamps_look_as(uid_t user, gid_t group);

#endif
