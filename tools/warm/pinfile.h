/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host's list of pinned paths: a folder for each cache, and in it a file for each path, with
 * the blocks that were pinned for it. So a pin can be released after its files have changed or
 * gone.
 */
#ifndef GCACHE_WARM_PINFILE_H
#define GCACHE_WARM_PINFILE_H

#include "files/blockset.h"
#include "cache/volume.h"

typedef int pinfile_visitor(const char *path, const struct blockset *blocks, void *context);

/* Until this process exits, no other one changes any pins. */
int pinfile_lock(void);
bool pinfile_exists(const struct volume *volume, const char *path);
/* Stops at the first visit that fails. */
int pinfile_each(const struct volume *volume, pinfile_visitor *visit, void *context);
/* These four are durable when they return. */
int pinfile_write(const struct volume *volume, const char *path, const struct blockset *blocks);
int pinfile_write_stamps(const struct volume *volume, const char *path, const char *stamps);
int pinfile_remove(const struct volume *volume, const char *path);
int pinfile_remove_all(const struct volume *volume);

#endif
