# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# ext4 and XFS behind one set of commands. XFS needs a device of at least 300 MiB.

# make_fs ext4|xfs DEVICE [OPTION...]
make_fs() {
	case $1 in
	ext4) mkfs.ext4 -q -F -E lazy_itable_init=0,lazy_journal_init=0 -N 4096 -J size=4 "${@:3}" "$2" ;;
	xfs) mkfs.xfs -q -f "${@:3}" "$2" ;;
	esac
}

# check_fs ext4|xfs DEVICE: fails on any inconsistency, and repairs none.
check_fs() {
	case $1 in
	ext4) e2fsck -fn "$2" ;;
	xfs) xfs_repair -n -o ag_stride=0 -P "$2" ;;
	esac >fsck.out 2>&1 || fail "$1 is damaged: $(<fsck.out)"
}

# churn_files OPS: mounts the volume and replaces files; see ../programs/fileio/main.c.
churn_files() {
	mount "$vol" mnt
	fileio churn mnt seed=$RANDOM ops="$1"
	umount mnt
}

# expect_files ext4|xfs DEVICE: every fsynced file is there, on a sound filesystem.
expect_files() {
	local count
	mount -t "$1" "$2" mnt
	count=$(fileio check mnt)
	umount mnt
	expect "$count" -gt 0
	check_fs "$1" "$2"
}
