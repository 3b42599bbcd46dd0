/* SPDX-License-Identifier: GPL-2.0 */
/* The installed kernels, and whether the next boot will find the module. */
#ifndef GCACHE_KERNELS_H
#define GCACHE_KERNELS_H

#include <stdbool.h>

/* It has no pointers, so that it can pass between processes. */
struct bare_kernels {
	unsigned int count;
	char newest[65];
	bool newest_has_headers;
};

/*
 * The kernels below @root that have no dm-gpucache module, among those that the next boot is likely
 * to take: the newest one, and any that is not older than @running.
 */
struct bare_kernels kernels_without_module(const char *root, const char *running);
struct bare_kernels kernels_without_module_here(void);

struct kernels_advice {
	char text[400];
};

struct kernels_advice kernels_advice(const struct bare_kernels *kernels);

#endif
