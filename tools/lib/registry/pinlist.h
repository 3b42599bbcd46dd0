/* SPDX-License-Identifier: GPL-2.0 */
/* The folder in which gcache_warm lists the pinned paths of a cache. */
#ifndef GCACHE_PINLIST_H
#define GCACHE_PINLIST_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PINLIST_HEADER "gpucache-pin 1"
#define PINLIST_NAME_DIGITS 32
#define PINLIST_LINE_BYTES (3 * PATH_MAX + 32)

extern const char *pinlist_root;

struct pinlist_name {
	char text[PATH_MAX];
};

/* The path of @file in the cache's folder or, if that is empty, of the folder. */
struct pinlist_name pinlist_name(const uint8_t *uuid, const char *file);
/* The file of the pinned @path. */
struct pinlist_name pinlist_name_for(const uint8_t *uuid, const char *path);

/* Drops the newline, and is false for a line that has none. @line has PINLIST_LINE_BYTES. */
bool pinlist_read_line(FILE *stream, char *line);
/* Reads a pin's file as far as its blocks. @path has PATH_MAX bytes. */
bool pinlist_read_head(FILE *stream, char *path);

struct pinlist {
	char **paths; /* sorted */
	size_t count;
};

/* Quiet. Leaves out what it cannot read. */
struct pinlist pinlist_read(const uint8_t *uuid);
void pinlist_free(struct pinlist *list);

/* Tells the user that each pinned path of the cache is pinned no more. */
void pinlist_warn_dropped(const uint8_t *uuid);
/*
 * Removes the folder of a cache that is gone, names the paths that were in it, and only warns if it
 * cannot. Not while writes wait for this process: the folder may be on the volume.
 */
void pinlist_forget(const uint8_t *uuid);

#endif
