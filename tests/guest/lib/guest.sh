# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The guest itself, and what a case can ask of the host.
export TOP=${TOP:-$PWD}
export MODULE=$BUILD/guest/$KERNEL/product/dm-gpucache.ko
# A guest of another architecture has its own build of the programs.
export PROGRAMS=$BUILD/guest/$KERNEL/cross
[ -d "$PROGRAMS" ] || PROGRAMS=$BUILD
export PATH=$PROGRAMS/bin:$PROGRAMS/guest/bin:/usr/sbin:/usr/bin:/sbin:/bin

tell_host() { echo "rig: $*" >/dev/kmsg; }

load_test_module() { insmod "$BUILD/guest/$KERNEL/testdisk/dm-testdisk.ko"; }

# time_limit SECONDS: gives the case this long from now on.
time_limit() { tell_host "limit $1"; }

# needs OPTION: ends the case as skipped if the kernel was built without CONFIG_OPTION.
needs() {
	grep -q "^CONFIG_$1=" "$KERNEL_CONFIG" && return
	grep -q ^CONFIG_BLOCK= "$KERNEL_CONFIG"
	tell_host "skipped the kernel has no $1"
	exit 0
}

# note TEXT: a figure to show beside the verdict.
note() { echo "note: $*"; }

# kill_guest FUNCTION: has QEMU killed. The case goes on with FUNCTION in a new guest, which has
# the same /dev/nvme0n1, /dev/vd[abc] and /out.
kill_guest() {
	tell_host "next stage $1"
	tell_host kill
	sleep infinity
}

# reboot_guest FUNCTION: the same by reboot(2), which only the runner can call.
reboot_guest() {
	tell_host "next stage $1"
	echo >/rig/reboot
	sleep infinity
}

# kernel_log: prints what the kernel has logged since the last call.
kernel_log() { dmesg --read-clear --notime; }

# kernel_refuses REGEX COMMAND...: the command fails, and the kernel's log says why.
kernel_refuses() {
	kernel_log >/dev/null
	refused . "${@:2}"
	expect_match "$(kernel_log)" "$1"
}
