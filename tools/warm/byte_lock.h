/* SPDX-License-Identifier: GPL-2.0 */
/* Many locks in one file. They end when it is closed, or with their process. */
#ifndef GCACHE_WARM_BYTE_LOCK_H
#define GCACHE_WARM_BYTE_LOCK_H

#include <fcntl.h>
#include <stdbool.h>

static inline int byte_lock_set(int fd, off_t byte, short type)
{
	return fcntl(fd, F_OFD_SETLK,
		     &(struct flock){ .l_type = type, .l_start = byte, .l_len = 1 });
}

static inline bool byte_lock_is_taken(int fd, off_t byte)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

#endif
