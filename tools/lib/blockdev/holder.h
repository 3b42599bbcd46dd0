/* SPDX-License-Identifier: GPL-2.0 */
/* Who is using a block device, in words. */
#ifndef GCACHE_HOLDER_H
#define GCACHE_HOLDER_H

#include <stdbool.h>
#include <sys/types.h>

struct holder {
	char text[1024]; /* "it is mounted on /home; unmount it first" */
};

/* False if no holder shows. @holder then says how to look for one. */
bool holder_find(dev_t device, struct holder *holder);

#endif
