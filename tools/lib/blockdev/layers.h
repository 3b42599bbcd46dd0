/* SPDX-License-Identifier: GPL-2.0 */
/* All the block devices beneath or above one. Nothing here prints, or reads a device. */
#ifndef GCACHE_LAYERS_H
#define GCACHE_LAYERS_H

#include "blockdev/sysfs.h"

/* @device first, and then each one that it is built on, once. Empty for device 0. */
struct device_list layers_below(dev_t device);
/* @device and each one that is built on it. Sorted. */
struct device_list layers_above(dev_t device);

/* Puts each device before those that it is built on. */
void layers_sort(struct device_list *list);
bool layers_include(const struct device_list *list, dev_t device);
/* Unless it is 0, or in the list already. */
void layers_add(struct device_list *list, dev_t device);

/* The type of a dm device's first target. Empty for any other device. */
struct short_text layers_target_type(dev_t device);

#endif
