/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Device-mapper, with or without udev. Nothing here prints: each call returns 0 or -errno, and
 * -ENXIO means that there is no such device.
 */
#ifndef GCACHE_MAPPER_H
#define GCACHE_MAPPER_H

#include "blockdev/sysfs.h"

/* Begins the dm UUID of every cached volume. */
#define VOLUME_UUID_PREFIX "GPUCACHE-"

struct mapper_info {
	char name[128];
	char uuid[129];
	dev_t number;
	uint32_t event;
	int open_count;
	bool suspended, read_only;
	bool live_table, inactive_table;
};

struct mapper_target {
	uint64_t start, sectors;
	const char *type, *parameters;
};

typedef void mapper_visitor(const struct mapper_target *target, void *context);

/* Visits each target's status. @visit may be NULL. */
int mapper_status(const char *name, struct mapper_info *info, mapper_visitor *visit, void *context);
/* Visits each line of the live table. */
int mapper_table(dev_t device, mapper_visitor *visit, void *context);
/* The dm devices in sysfs, which shows none before its first table is loaded. */
struct device_list mapper_list(void);
/* Visits every dm device. */
void mapper_each(void (*visit)(const struct mapper_info *info));

/* A failure leaves no device behind. */
int mapper_create(const char *name, const char *uuid, const struct mapper_target *target,
		  bool read_only);
int mapper_remove(const char *name);

/* Loads the table that the next mapper_resume() makes live, unless mapper_clear() drops it. */
int mapper_load(const char *name, const struct mapper_target *target, bool read_only);
int mapper_clear(const char *name);
/* Flushes the filesystem above, and holds all I/O. */
int mapper_suspend(const char *name);
/*
 * With a table loaded, it suspends, swaps and resumes in one call, which no signal leaves half-way.
 */
int mapper_resume(const char *name);
/* Makes /dev/mapper/NAME if neither udev nor the process that made the device did. */
void mapper_make_node(const char *name);

/* @reply, unless NULL, gets the answer, for free(). */
int mapper_message(const char *name, const char *message, char **reply);
/* Returns once the device's event number is not @event. */
int mapper_wait(const char *name, uint32_t event);

#endif
