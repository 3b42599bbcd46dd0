// SPDX-License-Identifier: GPL-2.0
#include "blockdev/device.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blockdev/holder.h"
#include "util/cli.h"

#define ALIGNMENT 4096
#define BRIEF_HOLD_SECONDS 1.0

int device_find(struct device *device, const char *path)
{
	struct stat status;

	*device = (struct device){ .fd = -1 };
	if (stat(path, &status))
		return cli_fail("cannot find %s: %m", path);
	if (!S_ISBLK(status.st_mode) && !S_ISREG(status.st_mode))
		return cli_fail("%s is not a block device%s", path,
				text_after(path, "/dev/nvme") ?
					"; name a namespace, such as /dev/nvme0n1" :
					"");
	TEXT_COPY(device->path, path);
	device->number = S_ISBLK(status.st_mode) ? status.st_rdev : 0;
	return 0;
}

void device_from_number(struct device *device, dev_t number)
{
	struct stat status;

	*device = (struct device){ .fd = -1, .number = number };
	TEXT_COPY(device->path, sysfs_path(number).text);
	if (stat(device->path, &status) || status.st_rdev != number)
		TEXT_COPY(device->path, sysfs_node(number).text);
}

int device_require_block(const struct device *device)
{
	if (device->number)
		return 0;
	return cli_fail("%s is a file, not a block device; losetup can make one of it",
			device->path);
}

static int open_file(struct device *device, int flags, bool exclusive)
{
	struct stat status;

	device->fd = open(device->path, flags);
	if (device->fd < 0 || fstat(device->fd, &status))
		return -1;
	device->sectors = status.st_size / 512;
	device->sector_size = 512;
	if (exclusive && flock(device->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		errno = EBUSY;
		return -1;
	}
	return 0;
}

/* udev's helpers hold a new device for a moment, and leave no trace of who they are. */
static int open_patiently(const struct device *device, int flags)
{
	double deadline = cli_seconds() + BRIEF_HOLD_SECONDS;
	struct holder holder;

	for (;;) {
		int fd = open(device->path, flags);

		if (fd >= 0 || errno != EBUSY)
			return fd;
		if (holder_find(device->number, &holder) || cli_seconds() > deadline) {
			errno = EBUSY;
			return -1;
		}
		cli_sleep(0.05);
	}
}

static int open_block(struct device *device, int flags, bool exclusive)
{
	int sector_size, read_only;
	uint64_t bytes;

	if (sysfs_number(device->number, "dm/suspended")) {
		errno = EAGAIN;
		return -1;
	}
	device->fd = open_patiently(device, flags | O_DIRECT | (exclusive ? O_EXCL : 0));
	if (device->fd < 0 || ioctl(device->fd, BLKGETSIZE64, &bytes) ||
	    ioctl(device->fd, BLKSSZGET, &sector_size) || ioctl(device->fd, BLKROGET, &read_only))
		return -1;
	device->sectors = bytes / 512;
	device->sector_size = sector_size;
	if (read_only && flags & O_RDWR) {
		errno = EROFS;
		return -1;
	}
	return 0;
}

static void explain(const struct device *device, int error)
{
	struct holder holder;

	if (error == EBUSY) {
		holder_find(device->number, &holder);
		cli_error("%s is in use: %s", device->path, holder.text);
	} else if (error == EAGAIN) {
		cli_error("%s is suspended; run 'dmsetup resume' on it first", device->path);
	} else if (error == EROFS) {
		cli_error("%s is read-only, and has to be written", device->path);
	} else {
		cli_error("cannot open %s: %s%s", device->path, strerror(error),
			  error == EACCES && geteuid() ? "; run this with sudo" : "");
	}
}

int device_open(struct device *device, unsigned int access)
{
	int flags = O_CLOEXEC | (access & DEVICE_WRITE ? O_RDWR : O_RDONLY);
	int error;

	device_close(device);
	if (!(device->number ? open_block : open_file)(device, flags, access & DEVICE_EXCLUSIVE))
		return 0;
	error = errno;
	device_close(device);
	if (!(access & DEVICE_QUIET))
		explain(device, error);
	errno = error;
	return -1;
}

void device_close(struct device *device)
{
	if (device->fd >= 0)
		close(device->fd);
	device->fd = -1;
}

static int outcome(ssize_t done, size_t wanted)
{
	if (done < 0)
		return -errno;
	return (size_t)done == wanted ? 0 : -EIO;
}

int device_read(const struct device *device, void *to, size_t bytes, uint64_t offset)
{
	return outcome(pread(device->fd, to, bytes, offset), bytes);
}

int device_write(const struct device *device, const void *from, size_t bytes, uint64_t offset)
{
	return outcome(pwrite(device->fd, from, bytes, offset), bytes);
}

int device_flush(const struct device *device)
{
	return outcome(fdatasync(device->fd), 0);
}

void *device_buffer(size_t bytes)
{
	size_t rounded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

	return memset(cli_allocated(aligned_alloc(ALIGNMENT, rounded)), 0, rounded);
}
