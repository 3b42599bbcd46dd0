/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GCACHE_MODULE_H
#define GCACHE_MODULE_H

/* Loads dm-gpucache, unless the kernel has it already. */
int module_require(void);

#endif
