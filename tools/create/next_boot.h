/* SPDX-License-Identifier: GPL-2.0 */
/* gcache_create --at-next-boot, for an origin that is in use. */
#ifndef GCACHE_CREATE_NEXT_BOOT_H
#define GCACHE_CREATE_NEXT_BOOT_H

#include "ops/setup.h"

/* Refuses all that would keep the next boot from finding what is on the origin. */
int next_boot_check(const struct setup *setup, const struct signature *content);
int next_boot_write(struct setup *setup);

#endif
