/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GCACHE_MODULE_H
#define GCACHE_MODULE_H

#include <stdbool.h>

/* Loads dm-gpucache, unless the kernel has it already. */
int module_require(void);
/* Whether the kernel still runs a version that reads only format 1, as after an upgrade. */
bool module_lacks_checksums(void);

#endif
