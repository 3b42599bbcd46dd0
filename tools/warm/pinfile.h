/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host's list of pins: a folder for each cache, and in it a file for each pin, with the blocks
 * that were pinned for it. So a pin can be released after its files have changed or gone.
 */
#ifndef GCACHE_WARM_PINFILE_H
#define GCACHE_WARM_PINFILE_H

#include "cache/volume.h"
#include "files/blockset.h"
#include "registry/pinlist.h"

typedef int pinfile_visitor(const struct pin *pin, const struct blockset *blocks, void *context);

int pinfile_make_folder(const char *path, mode_t mode);
/* Stops at the first visit that fails. */
int pinfile_each(const struct volume *volume, pinfile_visitor *visit, void *context);
/* These four are durable when they return. */
int pinfile_write(const struct volume *volume, const struct pin *pin,
		  const struct blockset *blocks);
int pinfile_write_stamps(const struct volume *volume, const struct pin *pin, const char *stamps);
int pinfile_remove(const struct volume *volume, const struct pin *pin);
int pinfile_remove_all(const struct volume *volume);

#endif
