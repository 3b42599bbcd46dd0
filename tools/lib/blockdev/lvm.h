/* SPDX-License-Identifier: GPL-2.0 */
/* LVM above a cache, and beneath it. */
#ifndef GCACHE_LVM_H
#define GCACHE_LVM_H

#include "blockdev/device.h"

/* Whether the helper that hides origins from LVM is installed, and knows this origins file. */
bool lvm_is_told(void);
bool lvm_has_devices_file(void);
/* Lists the loaded caches in LVM's devices file, in place of their origins. */
void lvm_list_volumes(void);
/* Warns if snapshots can be taken beneath the cache @name, and names those that there are. */
void lvm_warn_of_snapshots(const char *name, const struct device *origin);

#endif
