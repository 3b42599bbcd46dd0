/* SPDX-License-Identifier: GPL-2.0 */
/* What a cache needs of the md arrays under it. */
#ifndef GCACHE_MD_H
#define GCACHE_MD_H

#include <sys/types.h>

#include "cache/volume.h"

/* The kernel cannot see where a dm device lies on an array, and completes no stripe until told. */
void md_tell_start(const struct volume *volume);
/*
 * For a cache that has just been loaded: does that, and enlarges the stripe cache of each array at
 * or under @origin, unless its owner has chosen one.
 */
void md_prepare(dev_t origin, const struct gc_super *super);

#endif
