/* SPDX-License-Identifier: GPL-2.0 */
/* A cache's two devices, and whether they still answer. */
#ifndef GCACHE_STALL_H
#define GCACHE_STALL_H

#include "cache/volume.h"

#define STALL_MS 60000

enum side {
	SIDE_SSD,
	SIDE_ORIGIN,
	SIDES
};

/* For people. */
static inline const char *side_name(enum side side)
{
	return side == SIDE_SSD ? "SSD" : "origin";
}

/* For programs. */
static inline const char *side_key(enum side side)
{
	return side == SIDE_SSD ? "ssd" : "origin";
}

static inline dev_t side_device(const struct volume *volume, enum side side)
{
	return side == SIDE_SSD ? volume->ssd : volume->origin;
}

static inline u64 stall_ms(const struct volume *volume, enum side side)
{
	return volume->status.stat[side == SIDE_SSD ? GC_SSD_WAIT_MS : GC_DISK_WAIT_MS];
}

/* Fails if a device has stalled: a command that waits for it in the kernel could not be killed. */
int stall_refuse(const struct volume *volume);

#endif
