/* SPDX-License-Identifier: GPL-2.0 */
/* Block devices as sysfs shows them, with or without udev. Nothing here prints. */
#ifndef GCACHE_SYSFS_H
#define GCACHE_SYSFS_H

#include <sys/sysmacros.h>
#include <sys/types.h>

#include "util/text.h"

struct device_path {
	char text[256];
};

struct device_list {
	dev_t *devices; /* for the caller to free */
	size_t count;
};

/* Where sysfs is mounted. */
extern const char *sysfs_root;

/* The first line of a file, without blanks around it. False if it is missing or empty. */
bool sysfs_read_file(const char *path, char *value, size_t size);
bool sysfs_read(dev_t device, const char *attribute, char *value, size_t size);
/* 0 if it is missing. */
uint64_t sysfs_number(dev_t device, const char *attribute);
/* 0 or -errno. */
int sysfs_write(dev_t device, const char *attribute, const char *value);

/* "major:minor" */
bool sysfs_parse_device(const char *text, dev_t *device);
/* The disk that holds a partition, or 0 if @device is none. */
dev_t sysfs_whole_disk(dev_t device);
/* Such as "md127" or "dm-3". */
struct short_text sysfs_kernel_name(dev_t device);
/* The name that people know: /dev/mapper/NAME, or else the node. */
struct device_path sysfs_path(dev_t device);
/* The node that the kernel itself made in /dev. */
struct device_path sysfs_node(dev_t device);

/* The devices in a directory below the root, such as "class/block". */
struct device_list sysfs_list(const char *directory);
/* A device's "holders" or "slaves", or with "." its partitions. */
struct device_list sysfs_related(dev_t device, const char *relation);
/* False for an empty device, and one that a read would wait for without end. */
bool sysfs_readable(dev_t device);

#endif
