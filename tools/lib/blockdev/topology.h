/* SPDX-License-Identifier: GPL-2.0 */
/* What lies under a device: partitions, dm tables, md members and loop files. Nothing prints. */
#ifndef GCACHE_TOPOLOGY_H
#define GCACHE_TOPOLOGY_H

#include "blockdev/device.h"

/* Whether a write to one could change the other. Where a mapping is unknown, it is assumed so. */
bool topology_overlap(const struct device *a, const struct device *b);
/* Whether @device is @lower, or is built on it. */
bool topology_contains(dev_t device, dev_t lower);
/* Whether all of @device lies in one linear piece on @lower. If so, it starts at @sector there. */
bool topology_locate(dev_t device, dev_t lower, uint64_t *sector);
/* Whether the filesystem that holds the open file @fd is built on @lower. */
bool topology_holds_file(int fd, dev_t lower);
/* The devices of the btrfs that holds this file; none for another filesystem. */
struct device_list topology_btrfs_members(int fd);
/* Whether there is dm-crypt at or under @device. */
bool topology_encrypted(dev_t device);
/* Whether NBD, RBD, iSCSI or NVMe over fabrics is at or under @device. */
bool topology_networked(dev_t device);
/* The highest device at or under @device that can have snapshots, as LVM's do; or 0. */
dev_t topology_logical_volume(dev_t device);
/* A device at or under @device whose data is in RAM, or 0. */
dev_t topology_ram_disk(dev_t device);

#endif
