# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Cases that the harness must fail, and last two that it must still run and pass.

test_command_fails() {
	false
	true
}

test_check_fails() { expect 1 = 2; }

test_kernel_reports() {
	sleep 100 &
	sleep 1
	echo t >/proc/sysrq-trigger
}

test_kernel_panics() { echo c >/proc/sysrq-trigger; }

test_guest_vanishes() { echo b >/proc/sysrq-trigger; }

test_hangs() {
	time_limit 2
	sleep infinity
}

test_wrong_data() {
	test_disk disk 1M
	blockio write /dev/mapper/disk
	cp /dev/mapper/disk old
	blockio write /dev/mapper/disk at=8K length=512
	dd if=old of=/dev/mapper/disk bs=1M oflag=direct
	blockio check /dev/mapper/disk
}

test_loses_the_ssd() {
	eventually 30 test -b /dev/nvme0n1
	echo 1 >/sys/class/nvme/nvme0/device/remove
}

test_good() {
	expect "$(dmsetup ls)" = 'No devices found'
	eventually 30 test -b /dev/nvme0n1
}
