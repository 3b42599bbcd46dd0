# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # The libraries set and use $vol, $ssd and $origin.
# Discards, and their order with writes and writeback.

test_dirty_data_falls() {
	test_disks 16M 16M
	dirty_cache 4M
	blockio discard "$vol" at=1M length=2M
	expect_status dirty_bytes = $((2 << 20))
	expect_status discards -gt 0
	expect_whole
}

test_partial_blocks_keep_their_other_sectors() {
	test_disks 16M 16M
	dirty_cache 1M
	blockio discard "$vol" at=$((200 * 1024 + 512)) length=9K
	blockio discard "$vol" at=$((300 * 1024 + 1024)) length=512
	expect_whole
}

test_rewrite_survives_a_crash() {
	local mode
	test_disks 16M 4M
	create_cache back
	for mode in back thru around; do
		tell vol mode $mode
		blockio write "$vol" flush=1
		blockio discard "$vol"
		blockio write "$vol" at=1M length=2M flush=1
		crash_and_load
		blockio recover "$vol"
	done
	expect_whole
}

test_whole_huge_volume() {
	test_disks 16M 64G
	create_cache back
	blockio write "$vol" base=63G size=4M
	blkdiscard --force "$vol"
	expect_status dirty_bytes = 0
}

# The origin, a RAID5, takes no discards itself.
test_fstrim_during_writeback() {
	test_array 32M 40M
	make_fs ext4 "$origin"
	create_cache back
	hold_writeback
	mount "$vol" mnt
	dd if=/dev/zero of=mnt/doomed bs=1M count=12 conv=fsync status=none
	rm mnt/doomed
	sync mnt
	fstrim mnt
	expect_status dirty_bytes -lt $((6 << 20))

	tell hdd0 rate 4096
	tell vol set dirty_limit_percent=10
	fileio churn mnt seed="$SEED" ops=30 &
	while kill -0 $! 2>/dev/null; do fstrim mnt; done
	wait $!
	eventually 60 is cleanings -gt 0
	umount mnt
	crash_and_load
	expect_files ext4 "$vol"
	gcache_remove --drain vol
	expect_files ext4 "$origin"
}

test_discard_of_a_huge_volume_finds_what_little_is_cached() {
	local tib
	test_disk ssd 16M
	modprobe dm-zero
	dmsetup create huge --table "0 $((4 << 31)) zero"
	ssd=/dev/mapper/ssd origin=/dev/mapper/huge
	create_cache back --no-watch
	hold_writeback
	for tib in 0 1 2 3; do
		dd if=/dev/urandom of="$vol" bs=4k count=1 seek=$(((tib << 28) + 1000 + RANDOM)) oflag=direct status=none
	done
	blkdiscard --force --offset 1T "$vol"
	expect_status used_bytes = 4096
}
