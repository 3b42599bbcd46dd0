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
