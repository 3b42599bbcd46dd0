/* SPDX-License-Identifier: GPL-2.0 */
/* The folder in which gcache_warm lists the pinned paths of a cache. */
#ifndef GCACHE_PINLIST_H
#define GCACHE_PINLIST_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define PINLIST_NAME_DIGITS 32
#define PINLIST_LINE_BYTES (3 * PATH_MAX + 32)
#define PIN_PROCESS_BYTES 80

extern const char *pinlist_root;

/* A path may have several: one for each owner, and one for each command that holds it. */
struct pin {
	char path[PATH_MAX];
	uid_t owner;
	uint64_t until; /* by the wall clock, or 0 */
	char process[PIN_PROCESS_BYTES]; /* that it ends with, or empty; see lease.h */
};

struct pinlist_name {
	char text[PATH_MAX];
};

/* The path of @file in the cache's folder or, if that is empty, of the folder. */
struct pinlist_name pinlist_name(const uint8_t *uuid, const char *file);
struct pinlist_name pinlist_name_for(const uint8_t *uuid, const struct pin *pin);

/* Drops the newline, and is false for a line that has none. @line has PINLIST_LINE_BYTES. */
bool pinlist_read_line(FILE *stream, char *line);
/* A pin's file as far as its blocks. */
bool pinlist_read_head(FILE *stream, struct pin *pin);
void pinlist_write_head(FILE *stream, const struct pin *pin);

struct pinlist {
	struct pin *pins; /* by path; for free() */
	size_t count;
};

/* Quiet. Leaves out what it cannot read. */
struct pinlist pinlist_read(const uint8_t *uuid);

/*
 * These only warn if they fail. Not while writes wait for this process: the folder may be on the
 * volume.
 */

/* Removes the folder of a cache that is gone, and names the paths that were in it. */
void pinlist_forget(const uint8_t *uuid);
/* Gives the list to the volume's next cache, and asks for that. */
void pinlist_hand_over(const uint8_t *from, const uint8_t *to);
/* Asks the service to pin again what is listed. */
void pinlist_ask_to_restore(const uint8_t *uuid);
/* The file that is there for as long as that is still to do. */
struct pinlist_name pinlist_restore_mark(const uint8_t *uuid);

#endif
