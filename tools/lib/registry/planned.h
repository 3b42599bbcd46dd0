/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache that is to come at the next boot. It is recorded as retired, so that boot starts it empty
 * or, if it cannot, makes the volume without it. Until then, a mark in /run keeps the record from
 * taking effect: the origin is mounted, and systemd would unmount it if udev hid it.
 */
#ifndef GCACHE_PLANNED_H
#define GCACHE_PLANNED_H

#include "registry/origins.h"
#include "blockdev/sysfs.h"

#define PLANNED_KEY "planned"

int planned_mark(const char *name, dev_t origin);
void planned_unmark(const char *name);
/* Whether the record is that of such a cache; and whether its boot is still to come. */
bool planned_is(const struct origin_record *record);
bool planned_is_waiting(const struct origin_record *record);

#endif
