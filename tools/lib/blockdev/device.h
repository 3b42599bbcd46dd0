/* SPDX-License-Identifier: GPL-2.0 */
/* An SSD or an origin: a block device, or an image file of one. */
#ifndef GCACHE_DEVICE_H
#define GCACHE_DEVICE_H

#include <limits.h>

#include "blockdev/sysfs.h"

enum device_access {
	DEVICE_WRITE = 1 << 0,
	/* Fails if it is mounted or held, and keeps it from being so until it is closed. */
	DEVICE_EXCLUSIVE = 1 << 1,
	DEVICE_QUIET = 1 << 2, /* fail with errno only */
};

struct device {
	char path[PATH_MAX];
	dev_t number; /* 0 for an image file */
	int fd; /* -1 while closed. O_DIRECT, but for an image file. */
	uint64_t sectors;
	uint32_t sector_size;
};

/* Looks @path up without opening it. */
int device_find(struct device *device, const char *path);
/* For a device that was found in sysfs. */
void device_from_number(struct device *device, dev_t number);
/* Opens it, or opens it again in another way, and fills in the sizes. */
int device_open(struct device *device, unsigned int access);
void device_close(struct device *device);
/* Fails for an image file, which the kernel cannot use. */
int device_require_block(const struct device *device);

/* These return 0 or -errno. For O_DIRECT, all must be aligned as device_buffer() aligns. */
int device_read(const struct device *device, void *to, size_t bytes, uint64_t offset);
int device_write(const struct device *device, const void *from, size_t bytes, uint64_t offset);
int device_flush(const struct device *device);
/* Zeroed and aligned; for free(). */
void *device_buffer(size_t bytes);

#endif
