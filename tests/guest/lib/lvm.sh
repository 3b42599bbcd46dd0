# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# LVM, which the host has only unpacked.

# use_lvm [LINE-OF-LVM.CONF...]: puts its commands in /usr/sbin until the case ends.
use_lvm() {
	mkdir -p /run/.sbin{,.work} /etc/lvm
	mount -t overlay -o lowerdir=/usr/sbin,upperdir=/run/.sbin,workdir=/run/.sbin.work overlay /usr/sbin
	cp -a "$BUILD"/guest/lvm/sbin/. /usr/sbin
	rm -f /etc/lvm/lvmlocal.conf
	# The folders of an earlier case's volume groups.
	find /dev -mindepth 2 -maxdepth 2 -lname '/dev/mapper/*' -printf '%h\0' | xargs -0r rm -rf
	printf '%s\n' 'activation { udev_sync = 0 udev_rules = 0 monitoring = 0 reserved_memory = 0 use_mlockall = 1 }' \
		'global { thin_check_executable = "" }' 'backup { archive = 0 }' \
		'devices { obtain_device_list_from_udev = 0 }' "$@" >/etc/lvm/lvm.conf
}
