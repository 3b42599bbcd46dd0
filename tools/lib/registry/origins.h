/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host's record of its caches, /etc/gpucache/origins, which docs/reference/tools.md describes:
 *
 *	NAME  CACHE-UUID  ORIGIN-IDENTITY  OPTIONS
 *
 * This file only reads and writes it. records.h decides what goes in.
 */
#ifndef GCACHE_ORIGINS_H
#define GCACHE_ORIGINS_H

#include <stdio.h>

#include "util/text.h"

enum origin_flag {
	ORIGIN_READ_ONLY = 1 << 0,
	ORIGIN_OPTIONAL_SSD = 1 << 1,
	/* The origin went on without the SSD, whose content must never be used again. */
	ORIGIN_RETIRED = 1 << 2,
	/* There is no SSD, and the volume maps straight to the origin. */
	ORIGIN_DETACHED = 1 << 3,
	/* The cache has no claim on the origin or the name. The line only keeps its SSD out. */
	ORIGIN_RELEASED = 1 << 4,
	ORIGIN_WITHOUT_SSD = ORIGIN_RETIRED | ORIGIN_DETACHED,
};

#define ORIGIN_TEXT_SIZE 256

struct origin_record {
	char name[128];
	uint8_t uuid[TEXT_UUID_BYTES];
	char identity[ORIGIN_TEXT_SIZE]; /* as identity_of() gives it */
	unsigned int flags;
	char values[2048]; /* "key=value," for each, escaped; see origins_get() */
};

struct origins {
	struct origin_record *records;
	size_t count;
	unsigned int bad_lines; /* each was reported, and left out */
	char *comments; /* kept at the top when the file is written */
	int lock;
};

/* $GCACHE_ORIGINS, or else /etc/gpucache/origins. */
const char *origins_path(void);

/* A missing file is an empty one. Call origins_close() whatever these return. */
int origins_read(struct origins *origins);
/* Reads under a lock, for origins_write(). Fails if a line is bad, since it would be lost. */
int origins_edit(struct origins *origins);
/* Atomic, and durable when it returns 0. */
int origins_write(const struct origins *origins);
void origins_close(struct origins *origins);

void origins_parse(struct origins *origins, FILE *stream, const char *label);
void origins_print(const struct origins *origins, FILE *stream);

/* NULL if there is none. */
struct origin_record *origins_by_uuid(const struct origins *origins, const uint8_t *uuid);
/* These pass over released records. A name that two others have gives a warning, and NULL. */
struct origin_record *origins_by_name(const struct origins *origins, const char *name);
bool origins_has_identity(const struct origins *origins, const char *identity);

/* Replaces the record that has the same uuid, or adds one. Earlier pointers become invalid. */
void origins_put(struct origins *origins, const struct origin_record *record);
void origins_remove(struct origins *origins, struct origin_record *record);

/* Fills @value, of ORIGIN_TEXT_SIZE bytes. False, with an empty value, if the key is missing. */
bool origins_get(const struct origin_record *record, const char *key, char *value);
/* An empty @value removes the key. False if there is no room. */
bool origins_set(struct origin_record *record, const char *key, const char *value);

#endif
