/* SPDX-License-Identifier: GPL-2.0 */
/* What formatting or erasing an SSD would throw away, judged by the host's records too. */
#ifndef GCACHE_SSD_CONTENT_H
#define GCACHE_SSD_CONTENT_H

#include "cache/ssd.h"

struct ssd_content {
	struct signature signature; /* which covers our own caches too */
	bool ours; /* a gpucache, even if it is damaged */
	bool has_super;
	bool older; /* an old copy, which tells nothing of what the cache holds now */
	struct gc_super super;
	u64 dirty_bytes; /* 0 if that is not known */
};

int ssd_content_read(const struct device *ssd, struct ssd_content *content);
/* Fails if @content may include dirty data, and names the way out. */
int ssd_content_refuse_dirty(const struct device *ssd, const struct ssd_content *content);

#endif
