/* SPDX-License-Identifier: GPL-2.0 */
/* btrfs finds the members of a filesystem in a list of its own, which any scan fills. */
#ifndef GCACHE_BTRFS_H
#define GCACHE_BTRFS_H

#include <sys/types.h>

/* Takes an origin off that list, if it is on it. Quiet. */
void btrfs_forget(dev_t origin);
/* Puts a volume on it, as udev would. Quiet. */
void btrfs_scan(dev_t volume);

#endif
