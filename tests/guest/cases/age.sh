# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# For how long data is on the SSD alone.

test_age_is_shown_and_bounded_beside_steady_writes() {
	test_disks 16M 8M
	dirty_cache 1M
	eventually 10 is oldest_dirty_seconds -ge 2
	expect_match "$(gcache_stat vol)" 'the array is [0-9]+ s behind.*idle_delay_seconds=0, max_dirty_seconds does not hold'
	expect_match "$(gcache_stat --prometheus)" 'gpucache_oldest_dirty_seconds\{cache="vol"\} [1-9][0-9]*'$'\n'
	start_load at=4M length=64K
	gcache_ctl vol set idle_delay_seconds=3600 max_dirty_seconds=4
	eventually 30 is cleaned_bytes -ge $((1 << 20))
	blockio check "$origin" length=1M
	stop_load
	gcache_ctl vol set writeback_rate_kb=100
	expect_match "$(gcache_stat vol)" 'writeback_rate_kb=100, max_dirty_seconds=4 does not hold'
}

# During a drain they go to the origin, into the very region that has dirty data.
test_drain_ends_beside_steady_writes_to_one_region() {
	test_disks 16M 8M
	dirty_cache 1M
	start_load at=512K length=64K reads=0 flushes=0 threads=8
	await_progress
	gcache_ctl vol drain
	blockio check "$origin" length=512K
	blockio check "$origin" at=576K length=448K
	stop_load
	expect_whole
}
