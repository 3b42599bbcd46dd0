// SPDX-License-Identifier: GPL-2.0
#include "blockdev/btrfs.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "blockdev/device.h"

static void tell_btrfs(unsigned long request, dev_t number)
{
	struct btrfs_ioctl_vol_args arguments = {};
	struct device device;
	int control;

	/* Without the module there is no list, and the open would load it. */
	if (access("/sys/fs/btrfs", F_OK))
		return;
	control = open("/dev/btrfs-control", O_RDWR | O_CLOEXEC);
	if (control < 0)
		return;
	device_from_number(&device, number);
	TEXT_COPY(arguments.name, device.path);
	ioctl(control, request, &arguments);
	close(control);
}

void btrfs_forget(dev_t origin)
{
	tell_btrfs(BTRFS_IOC_FORGET_DEV, origin);
}

void btrfs_scan(dev_t volume)
{
	tell_btrfs(BTRFS_IOC_SCAN_DEV, volume);
}
