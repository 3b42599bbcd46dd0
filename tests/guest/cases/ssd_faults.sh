# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# An SSD that fails reads, writes or flushes, or is gone.

test_unreadable_clean_data_comes_from_the_origin() {
	test_disks 16M 8M
	blockio write "$origin"
	create_cache thru
	warm_cache
	kernel_log >/dev/null
	tell ssd fail read
	blockio check "$vol" bs=16K
	expect_status ssd_read_errors -gt 0
	expect_status lost_bytes = 0
	expect "$(kernel_log | wc -l)" -le 30
	tell ssd heal
	expect_whole
}

lose_dirty_data() {
	test_disks 16M 8M
	blockio write "$origin" flush=1
	create_cache back
	hold_writeback
	blockio write "$vol" at=1M length=256K flush=1
	tell ssd fail read
	refused 'Input/output error' blockio check "$vol" at=1M length=256K
	tell vol drain
	eventually 60 is draining = 0
	expect_status lost_bytes = $((256 << 10))
}

test_lost_data_gives_errors_and_can_be_listed_and_overwritten() {
	lose_dirty_data
	expect "$(tell vol list_lost | awk 'NF { sum += $2; if (!n++ || $1 < first) first = $1 } END { print first, sum }')" = '2048 512'
	expect "$(gcache_stat --json vol | jq '.[0].lost_bytes')" = $((256 << 10))
	expect_match "$(gcache_stat vol)" '[Ll]ost'
	blockio check "$vol" at=2M
	refused 'Input/output error' blockio check "$vol" at=1100K length=512
	refused . gcache_remove --drain vol

	tell ssd heal
	tell vol commit
	crash_and_load
	expect_status lost_bytes = $((256 << 10))
	blockio write "$vol" at=1M length=256K
	expect_status lost_bytes = 0
	expect -z "$(tell vol list_lost)"
	expect_whole
}

test_retry_lost_brings_readable_data_home() {
	lose_dirty_data
	tell ssd heal
	tell vol retry_lost
	expect_whole
}

# blockio fails on any read that returns older data.
test_read_errors_under_load_never_give_old_data() {
	test_disks 8M 12M
	create_cache back
	start_load errors=1
	await_progress 200
	tell ssd fail read 4096 6144
	eventually 60 is lost_bytes -gt 0
	await_progress 300
	tell ssd heal
	stop_load
	tell vol retry_lost
	expect_whole
}

# The log lies at both ends of the SSD, and the data between them.
test_failed_data_writes_go_to_the_origin() {
	test_disks 16M 24M
	create_cache back
	tell ssd fail write 6144 16384
	kernel_log >/dev/null
	stress 1500
	expect_status ssd_write_errors -gt 0
	expect_status state = ok
	expect "$(kernel_log | wc -l)" -le 60
	crash_and_load
	blockio recover "$vol"
	expect_whole
}

# fails_with_dirty_data write|flush|all
fails_with_dirty_data() {
	test_disks 8M 12M
	create_cache back
	hold_writeback
	start_load errors=1
	await_progress 200
	tell ssd fail "$1"
	eventually 60 is state = ssd_failed
	refused 'Input/output error' blockio write "$vol" model=unused length=4K flush=1
	stop_load
	[ "$1" = all ] || blockio check "$vol"
	expect_match "$(gcache_stat --json vol)" ssd_failed
	refused . tell vol retire

	cut_power_in 0
	stop_cache
	power_on
	tell ssd heal
	gcache_load "$ssd"
	expect_status state = ok
	blockio recover "$vol"
	expect_whole
}

test_failed_writes_keep_flushed_data() { fails_with_dirty_data write; }
test_failed_flushes_keep_flushed_data() { fails_with_dirty_data flush; }
test_returning_ssd_brings_dirty_data_back() { fails_with_dirty_data all; }

dies_with_nothing_dirty() {
	test_disks 8M 6M
	blockio write "$origin" flush=1
	create_cache "$1"
	warm_cache
	start_load
	await_progress 100
	kernel_log >/dev/null
	tell ssd fail all
	eventually 60 is state = retired
	await_progress 300
	stop_load
	expect "$(kernel_log | wc -l)" -le 60
	blockio write "$vol"
	gcache_remove vol
	blockio check "$origin"

	tell ssd heal
	gcache_load "$ssd"
	expect_status state = ok
	expect_whole
}

test_dead_ssd_costs_no_error_in_thru() { dies_with_nothing_dirty thru; }
test_dead_ssd_costs_no_error_in_around() { dies_with_nothing_dirty around; }

test_nvme_unplugged_under_load() {
	local controller
	real_devices
	create_cache thru -s 16m
	start_load size=8M
	await_progress 300
	controller=$(realpath /sys/class/nvme/nvme0/device)
	echo 1 >"$controller/remove"
	eventually 60 is state = retired
	await_progress 200
	stop_load
	gcache_remove vol

	echo 1 >/sys/bus/pci/rescan
	eventually 60 test -e "$ssd"
	gcache_load "$ssd"
	expect_whole
}

test_writes_wait_for_retire() {
	test_disks 8M 4M
	create_cache thru --no-watch
	warm_cache
	tell ssd fail all
	blockio write "$vol" at=1M length=64K flush=1 &
	eventually 20 is state = ssd_failed
	expect "$(status_of origin writes)" = 0
	tell vol retire
	wait $!
	expect_status state = retired
	blockio check "$vol"
}

soak_writes_fail_if_nobody_retires() {
	test_disks 8M 4M
	create_cache thru --no-watch
	warm_cache
	tell ssd fail all
	refused 'Input/output error' blockio write "$vol" at=1M length=64K flush=1
	expect "$(status_of origin writes)" = 0
	blockio check "$vol"
}

test_retire_discards_dirty_data_only_when_told() {
	test_disks 8M 4M
	dirty_cache 1M
	tell ssd fail all
	# The write that meets the failure may still get to the origin before a commit confirms it.
	blockio write "$vol" at=2M length=4K || true
	eventually 20 is state = ssd_failed
	refused 'Input/output error' blockio write "$vol" at=2M length=4K flush=1
	kernel_refuses dirty tell vol retire
	tell vol retire discard_dirty
	expect_status state = retired
	blockio write "$vol" flush=1
	blockio check "$vol"
	stop_cache
	blockio check "$origin"
}

test_failing_ssd_refuses_the_load_and_loses_nothing() {
	local kind
	test_disks 8M 4M
	dirty_cache 1M
	stop_cache
	for kind in read write flush; do
		tell ssd fail $kind
		kernel_refuses SSD load_cache
		tell ssd heal
	done
	load_cache
	expect_whole
}
