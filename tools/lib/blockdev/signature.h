/* SPDX-License-Identifier: GPL-2.0 */
/* What other programs have left on a device: filesystems, RAID, partition tables, other caches. */
#ifndef GCACHE_SIGNATURE_H
#define GCACHE_SIGNATURE_H

#include "blockdev/device.h"

#define SIGNATURE_HEAD_BYTES (128 << 10)

struct signature {
	char description[200]; /* "a filesystem (ext4, label 'home')"; empty if there is none */
	char type[32]; /* as libblkid names it */
	char uuid[40], label[80];
	bool filesystem, partitions, raid_member;
	bool cache, may_be_dirty;
};

/* Of several, reports the one whose loss would cost most. Returns 0 or -errno, and is quiet. */
int signature_probe(const struct device *device, struct signature *signature);
/* The caches that libblkid does not know, in the first SIGNATURE_HEAD_BYTES of a device. */
bool signature_foreign_cache(const void *head, struct signature *signature);
/* Durably removes all that signature_probe() can find. */
int signature_wipe(const struct device *device);

#endif
