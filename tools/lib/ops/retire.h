/* SPDX-License-Identifier: GPL-2.0 */
/* Letting a loaded cache go on without its SSD. */
#ifndef GCACHE_RETIRE_H
#define GCACHE_RETIRE_H

#include "cache/volume.h"
#include "registry/origins.h"

/* The volume's record or, if it has none, the one that it should have. */
int retire_get_record(const struct volume *volume, struct origin_record *record);
/* For a cache whose SSD has failed: records the retirement durably, then tells the kernel. */
int retire_volume(struct volume *volume, bool discard_dirty_data);

#endif
