/* SPDX-License-Identifier: GPL-2.0 */
/* What a device is, whatever it is called in this boot. Nothing here prints. */
#ifndef GCACHE_IDENTITY_H
#define GCACHE_IDENTITY_H

#include "blockdev/sysfs.h"

/*
 * One word: md:, dm:, partuuid:, rbd:, nbd:, wwid: or serial:, and then the value. A device with
 * none of these has "none:" and a value that holds only until it goes or the host reboots, or
 * "none".
 */
struct identity {
	char text[176];
};

/* @device is 0 for an image file. */
struct identity identity_of(dev_t device);
bool identity_is_stable(const char *identity);
/* All devices that have this identity. Clones and the paths to one disk share theirs. */
struct device_list identity_find(const char *identity);
/* Another device with the identity of @device, or 0. */
dev_t identity_twin(dev_t device);
/*
 * Whether the two have one identity, or one has that of the other's disk, and yet are two devices.
 */
bool identity_is_shared(dev_t a, dev_t b);

#endif
