# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# What a cache does once its space or its first extents are used up.

test_stream_is_prefetched_past_a_full_cache_and_sees_writes() {
	test_disks 16M 64M
	blockio write "$origin"
	create_cache around
	tell vol warm 0 32768
	tell vol commit
	tell vol reset_stats
	blockio check "$vol" at=24M length=18M bs=64K
	expect_status read_around_bytes -gt $((12 << 20))
	expect_status disk_reads -lt $((18 * 16 / 2))
	blockio write "$vol" at=42M length=1M
	blockio check "$vol" at=42M length=4M bs=64K
	expect_status replacements = 0
}

test_index_grows_for_scattered_writes_and_survives_a_crash() {
	local ram
	test_disks 32M 64M
	create_cache back --no-watch
	hold_writeback
	ram=$(status_of vol ram_bytes)
	stress 2000 bs=4K reads=0 fuas=0 flushes=0 threads=4
	expect_status used_extents -gt $(($(status_of vol cache_bytes) / 32768))
	expect_status uncached_writes = 0
	expect_status ram_bytes -gt "$ram"
	tell vol commit
	crash_and_load
	blockio recover "$vol"
	expect_whole
}

# outlasts_backups SSD-MIB PERCENT: a data set of half that size, and five times as much that tar reads.
outlasts_backups() {
	local night
	time_limit 900
	test_disks "$1"M $(($1 * 7 / 2))M
	make_fs ext4 "$origin" -b 4096
	mount "$origin" mnt
	dataset make mnt/hot files=$(($1 * 512 / 112)) size=112K
	dataset make mnt/cold files=$(($1 * 5)) size=512K
	umount mnt
	create_cache back --no-watch
	mount -o noatime "$vol" mnt
	gcache_warm mnt/hot
	for night in 1 2 3; do
		echo 3 >/proc/sys/vm/drop_caches
		tar -b 2048 -cf /dev/zero -C mnt cold
		note "after night $night: $(gcache_warm --json --status mnt/hot | jq '.paths[0] | 100 * .cached_bytes / .bytes | floor')%"
	done
	expect_json "$(gcache_warm --json --status mnt/hot)" ".paths[0] | 100 * .cached_bytes >= $2 * .bytes"
}

test_data_set_outlasts_backups_with_tar() { outlasts_backups 48 90; }
soak_data_set_outlasts_backups_with_tar() { outlasts_backups 256 98; }
