/* SPDX-License-Identifier: GPL-2.0 */
/* A sparse device in memory. It has no volatile cache: the simulator is the place for that. */
#ifndef TEST_RAMDISK_H
#define TEST_RAMDISK_H

#include "base/env.h"

#define RAMDISK_BUCKETS 1021

struct ramdisk_block;

struct ramdisk {
	struct ramdisk_block *bucket[RAMDISK_BUCKETS];
	bool patterned; /* unwritten sectors hold version 0 of the pattern, not zeroes */
};

/* Content that differs for each sector and version. */
void pattern_fill(void *to, u64 sector, u32 version);

/* The block's bytes, to read or change. */
u8 *ramdisk_block(struct ramdisk *disk, u64 block);
void ramdisk_read(struct ramdisk *disk, u64 sector, void *to);
void ramdisk_write(struct ramdisk *disk, u64 sector, const void *from);
/* A hash of all that was ever written or asked for with ramdisk_block(). */
u64 ramdisk_digest(const struct ramdisk *disk);
void ramdisk_copy(struct ramdisk *to, const struct ramdisk *from);
void ramdisk_clear(struct ramdisk *disk);

#endif
