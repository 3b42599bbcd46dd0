# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Devices to put a cache on. The harness removes them after the case.

# loop_disk SIZE [SECTOR-SIZE]: prints the path of a new, sparse, partitionable disk in RAM.
loop_disk() {
	local image=/run/case/disk$SRANDOM.img
	truncate -s "$1" "$image"
	losetup --find --show --partscan --sector-size "${2:-512}" "$image"
}

# raid5 NAME MEMBER...: builds /dev/md/NAME on members that are all zeroes, so with no resync.
raid5() {
	local name=$1
	shift
	mdadm --create "/dev/md/$name" --run --quiet --assume-clean --bitmap=none --level=5 \
		--chunk="${CHUNK_KIB:-128}" --raid-devices=$# ${MEMBER_SIZE:+--size="$MEMBER_SIZE"} \
		${DATA_OFFSET:+--data-offset="$DATA_OFFSET"} "$@"
}

# md_folder [ARRAY]: its folder in sysfs; by default that of /dev/md/raid.
# shellcheck disable=SC2120 # Cases give the argument.
md_folder() { realpath "/sys/block/$(basename "$(realpath "${1:-/dev/md/raid}")")"; }
stripe_cache() { echo "$(md_folder)/md/stripe_cache_size"; }

# real_devices [MIB]: blanks QEMU's NVMe SSD and builds a RAID5 on that much of each of its three
# disks. Sets $ssd and $origin.
# shellcheck disable=SC2034 # The cases use them.
real_devices() {
	local disk
	ssd=/dev/nvme0n1 origin=/dev/md/raid
	nvme-format $ssd 512
	for disk in /dev/vd[abc]; do blkdiscard --force "$disk" 2>/dev/null; done
	MEMBER_SIZE=${1:-128}M raid5 raid /dev/vd[abc]
}

# bytes SIZE: spells out a size that may end in K, M, G or T.
bytes() {
	local size=${1/%K/<<10}
	size=${size/%M/<<20} size=${size/%G/<<30} size=${size/%T/<<40}
	echo $((size))
}

# test_disk NAME SIZE [SECTOR-SIZE]: makes /dev/mapper/NAME, a sparse disk in RAM that loses
# unflushed writes and fails on command (see ../module/target.c).
test_disk() {
	dmsetup create "$1" --uuid "TESTDISK-$1" --table "0 $(($(bytes "$2") / 512)) testdisk ${3:-512}"
}

# tell NAME MESSAGE...: sends a message to a dm device.
tell() { dmsetup message "$1" 0 "${@:2}"; }

# status_of NAME KEY: prints one value of a dm device's key=value status.
status_of() {
	local line
	line=$(dmsetup status --noflush "$1")
	[[ $line =~ \ $2=([^ ]*) ]] || fail "no $2 in the status of $1: $line"
	echo "${BASH_REMATCH[1]}"
}
