// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"

/* dm reports only an errno to userspace, so those that a tool must tell apart differ. */
static const struct {
	int error;
	const char *text;
} errors[GC_ERROR_COUNT] = {
	[GC_OK] = { 0, "No error" },
	[GC_NOT_A_CACHE] = { -EMEDIUMTYPE,
			     "The SSD holds no gpucache; make one with gcache_create" },
	[GC_NEWER_FORMAT] = { -EPROTONOSUPPORT,
			      "The cache has a newer format than this version reads; upgrade dm-gpucache" },
	[GC_SUPER_DAMAGED] = { -EBADMSG,
			       "Both superblocks are damaged; see gcache_check, and gcache_destroy to give the cache up" },
	[GC_LOG_DAMAGED] = { -EUCLEAN,
			     "Committed metadata is damaged in both mirrors; see gcache_check --salvage, and gcache_destroy to give the cache up" },
	[GC_LOG_INCONSISTENT] = { -EILSEQ,
				  "The metadata contradicts itself; see gcache_check --salvage, and gcache_destroy to give the cache up" },
	[GC_SSD_TOO_SMALL] = { -ENOSPC,
			       "The SSD is too small for the cache; use a larger device, or restore its size" },
	[GC_SSD_UNREADABLE] = { -EIO,
				"The SSD's metadata cannot be read; check the device and try again" },
	[GC_SSD_UNWRITABLE] = { -EREMOTEIO,
				"The SSD cannot be written; check the device, or rescue dirty data with gcache_check --drain" },
	[GC_ORIGIN_UNREADABLE] = { -ENOLINK,
				   "The origin cannot be read or flushed; repair it and try again" },
	[GC_ORIGIN_TOO_SMALL] = { -ERANGE,
				  "Cached data lies beyond the end of the volume; restore the origin's size" },
	[GC_ORIGIN_CHANGED] = { -ESTALE,
				"The origin was changed without its cache, which holds dirty data; keep that with accept_changed_origin, or give it up with gcache_destroy" },
	[GC_BAD_SECTOR_SIZE] = { -EDOM,
				 "A device has sectors larger than 4 KiB; reformat it with smaller ones" },
	[GC_NO_MEMORY] = { -ENOMEM,
			   "Not enough memory for the cache's index; free some, or create the cache with a larger -b or a smaller -s" },
};

const char *gc_error_text(enum gc_error err)
{
	return errors[err].text;
}

int gc_error_errno(enum gc_error err)
{
	return errors[err].error;
}
