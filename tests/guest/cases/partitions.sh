# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# The kernel's own partitions as SSD and origin: I/O to them has an offset, and neighbours.

# three_partitions DISK SECTORS: the second has that many, starts off a 4 KiB boundary, and touches
# the other two.
three_partitions() { sfdisk -q "$1" <<<"label: gpt"$'\n'"2048,2049"$'\n'"4097,$2"$'\n'"$((4097 + $2)),2048"; }

# Later cases take the whole NVMe disk.
remove_partitions() {
	[ ! -e "$vol" ] || stop_cache
	wipefs --all --quiet /dev/nvme0n1
	expect ! -e /dev/nvme0n1p2
}

test_write_back_between_neighbours() {
	local neighbours part
	real_devices 16
	trap remove_partitions EXIT
	origin=$(realpath "$origin")
	three_partitions "$ssd" 12288
	three_partitions "$origin" 16384
	neighbours=({"$ssd","$origin"}p{1,3})
	for part in "${neighbours[@]}"; do blockio write "$part" model="${part##*/}"; done
	ssd+=p2 origin+=p2

	create_cache back --no-watch
	expect_record '^vol [^ ]* partuuid:.* ssd=partuuid:'
	hold_writeback
	stress 150 discards=1
	reload_cache
	stress 100
	gcache_remove vol
	gcache_load --no-watch "$ssd"
	expect_status dirty_bytes -gt 0
	expect_whole
	for part in "${neighbours[@]}"; do blockio check "$part" model="${part##*/}"; done
}
