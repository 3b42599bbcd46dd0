// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "files/filesystem.h"

#define EXTENTS_PER_CALL 32
#define IN_NO_BLOCK (FIEMAP_EXTENT_UNKNOWN | FIEMAP_EXTENT_DATA_INLINE)

int64_t fiemap_file(int fd, const struct sink *sink)
{
	union {
		struct fiemap map;
		char buffer[sizeof(struct fiemap) +
			    EXTENTS_PER_CALL * sizeof(struct fiemap_extent)];
	} request;
	uint64_t next = 0;
	int64_t allocated = 0;

	do {
		/* Data that is still in the page cache has no place until it is written. */
		request.map = (struct fiemap){ .fm_start = next,
					       .fm_length = FIEMAP_MAX_OFFSET,
					       .fm_flags = FIEMAP_FLAG_SYNC,
					       .fm_extent_count = EXTENTS_PER_CALL };
		if (ioctl(fd, FS_IOC_FIEMAP, &request))
			return -errno;
		for (unsigned int i = 0; i < request.map.fm_mapped_extents; i++) {
			const struct fiemap_extent *extent = &request.map.fm_extents[i];

			if (!(extent->fe_flags & (IN_NO_BLOCK | FIEMAP_EXTENT_UNWRITTEN)))
				sink->take(sink->context, extent->fe_physical, extent->fe_length);
			if (!(extent->fe_flags & IN_NO_BLOCK))
				allocated += extent->fe_length;
			if (extent->fe_flags & FIEMAP_EXTENT_LAST)
				return allocated;
			next = extent->fe_logical + extent->fe_length;
		}
	} while (request.map.fm_mapped_extents == EXTENTS_PER_CALL);
	return allocated;
}
