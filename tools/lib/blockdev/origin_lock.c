// SPDX-License-Identifier: GPL-2.0
/*
 * Each origin has two lock files. Tools share "wanted" for as long as they run. gcache_assemble
 * owns "held" for as long as it has the device open, and takes it only while it owns "wanted".
 */
#include "blockdev/origin_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Returns a descriptor that holds the lock, or -errno. */
static int take_lock(dev_t origin, const char *kind, int operation)
{
	char path[64];
	int fd, error;

	mkdir(GC_RUN_DIRECTORY, 0755);
	snprintf(path, sizeof(path), GC_RUN_DIRECTORY "/%u:%u.%s", major(origin), minor(origin),
		 kind);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	if (!TEMP_FAILURE_RETRY(flock(fd, operation)))
		return fd;
	error = -errno;
	close(fd);
	return error;
}

void origin_lock_preempt(dev_t origin)
{
	int held;

	/* An image file is never locked. The descriptor of "wanted" stays open on purpose. */
	if (!origin || take_lock(origin, "wanted", LOCK_SH) < 0)
		return;
	held = take_lock(origin, "held", LOCK_SH);
	if (held >= 0)
		close(held);
}

bool origin_lock_is_wanted(dev_t origin)
{
	int wanted = take_lock(origin, "wanted", LOCK_EX | LOCK_NB);

	if (wanted >= 0)
		close(wanted);
	return wanted == -EAGAIN;
}

static int hold(struct origin_lock *lock, dev_t origin, const char *path)
{
	int held = take_lock(origin, "held", LOCK_EX | LOCK_NB);
	int device;

	if (held < 0)
		return held;
	device = open(path, O_RDONLY | O_EXCL | O_CLOEXEC);
	if (device < 0) {
		int error = -errno;

		close(held);
		return error;
	}
	*lock = (struct origin_lock){ .origin = origin, .device = device, .held = held };
	return 0;
}

int origin_lock_acquire(struct origin_lock *lock, dev_t origin, const char *path)
{
	int wanted, error;

	if (lock->origin == origin)
		return 0;
	origin_lock_release(lock);
	wanted = take_lock(origin, "wanted", LOCK_EX | LOCK_NB);
	if (wanted < 0)
		return wanted;
	error = hold(lock, origin, path);
	close(wanted);
	return error;
}

void origin_lock_release(struct origin_lock *lock)
{
	if (!lock->origin)
		return;
	close(lock->device);
	close(lock->held);
	lock->origin = 0;
}
