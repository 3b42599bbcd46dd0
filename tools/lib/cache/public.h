/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs and /proc/gpucache show of a volume to any user. Nothing here prints. */
#ifndef GCACHE_PUBLIC_H
#define GCACHE_PUBLIC_H

#include "cache/volume.h"

#define PUBLIC_FOLDER "/proc/gpucache"

/* As volume_query(), and -EACCES if the module is too old to tell. */
int public_query(const char *name, struct volume *volume);

#endif
