/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GCACHE_ASSEMBLE_H
#define GCACHE_ASSEMBLE_H

#include "cache/volume.h"
#include "registry/discovery.h"

/* Waits for the cache's devices, and brings its volume up. Locks the origin until then. */
int assemble(const char *name);
/* Makes the origins file agree with a volume that was made in the initramfs. */
int reconcile(const struct volume *volume);

/* Gives its SSD to a volume that the initramfs has made for a planned cache. */
int attach_planned(const struct origin_record *record);

/* Prints the properties that the udev rules act on. */
int udev_describe(const char *path);
/* Whether udev has seen this volume since the machine started. */
bool udev_saw_volume(const char *name);

#endif
