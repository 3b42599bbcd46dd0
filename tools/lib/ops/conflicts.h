/* SPDX-License-Identifier: GPL-2.0 */
/* Other caches, loaded or only recorded, that stand in the way of a new one. */
#ifndef GCACHE_CONFLICTS_H
#define GCACHE_CONFLICTS_H

#include "blockdev/device.h"

/* Fails if a loaded cache has sectors of @device by way of another device, or one just like it. */
int conflicts_check_loaded(const struct device *device);
/* Fails if a recorded cache needs @name, or may hold data that @origin lacks. */
int conflicts_check_recorded(const char *name, const struct device *ssd,
			     const struct device *origin);
/* The same for a cache that exists, and so passing over the record that has its @uuid. */
int conflicts_check_others(const uint8_t *uuid, const char *name, const struct device *ssd,
			   const struct device *origin);
/* Whether a record would have to give way to this cache. */
bool conflicts_exist(const char *name, const struct device *origin);

#endif
