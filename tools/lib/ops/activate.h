/* SPDX-License-Identifier: GPL-2.0 */
/* Handing a cache to the kernel. */
#ifndef GCACHE_ACTIVATE_H
#define GCACHE_ACTIVATE_H

#include "cache/ssd.h"

/* Makes the dm device. Both devices are closed, and were open to learn their sizes. */
int activate_cache(const char *name, const struct gc_super *super, struct device *ssd,
		   struct device *origin, bool accept_changed_origin);
/* What follows once the cache's table is live. It can be repeated. */
void activate_finish(const char *name, const struct gc_super *super, dev_t origin);
/* Tells the user what is behind the kernel's -errno. Returns -1. */
int activate_explain(const struct gc_super *super, struct device *ssd, struct device *origin,
		     int error);
/* Marks the volume as watched until this process exits. */
void activate_mark_watched(dev_t volume);
/* Starts gcache_watch in the background, unless one runs or systemd is there to start it. */
void activate_watcher(const char *name);

#endif
