# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# An origin that fails, is degraded or is busy with itself.

test_bad_range_gives_errors_only_there() {
	test_disks 16M 8M
	blockio write "$origin"
	create_cache back
	warm_cache at=4M length=64K
	tell vol set read_around=1
	tell origin fail all 8192 16
	tell origin fail read 12288 8
	expect_hits at=4M length=64K
	refused 'Input/output error' blockio check "$vol" at=6M length=4K
	blockio check "$vol" length=6M bs=12K
	blockio check "$vol" at=6148K bs=4K length=256K
	expect_status disk_read_errors -gt 0
}

test_bad_range_holds_back_only_its_own_dirty_data() {
	test_disks 64M 16M
	dirty_cache 16M
	tell origin fail write 8192 8
	tell vol drain
	eventually 60 is dirty_bytes -le $((1 << 20))
	expect_status dirty_bytes -gt 0
	expect_status lost_bytes = 0
	expect_hits
	tell origin heal
	expect_whole
}

# outlives_the_origin write|flush|all
outlives_the_origin() {
	test_disks 16M 8M
	dirty_cache 4M
	kernel_log >/dev/null
	tell origin fail "$1"
	tell vol drain
	eventually 60 is origin_failing = 1
	expect_match "$(gcache_stat --json vol | jq '.[0].origin_failing')" 'true|1'
	sleep 2
	expect_status dirty_bytes = $((4 << 20))
	expect_hits length=4M
	expect "$(kernel_log | wc -l)" -le 30

	cut_power_in 0
	stop_cache
	power_on
	tell origin heal
	load_cache
	tell origin fail "$1"
	tell vol drain
	eventually 60 is origin_failing = 1
	tell origin heal
	eventually 120 is draining = 0
	expect_status origin_failing = 0
	expect_whole
}

test_dirty_data_outlives_failed_writes() { outlives_the_origin write; }
test_dirty_data_outlives_failed_flushes() { outlives_the_origin flush; }
test_dirty_data_outlives_the_whole_origin() { outlives_the_origin all; }

# The cache fills up with dirty data, and from then on requests must fail and not hang.
fails_under_load() {
	local enough deadline
	test_disks 6M 12M
	create_cache "$1"
	start_load errors=1
	await_progress 100
	tell origin fail all
	# If a commit needs the origin's flush, writes fail before they are counted.
	enough=$(($(status_of vol writes) + 1000)) deadline=$((SECONDS + 10 * SLOWNESS))
	until is writes -ge $enough || ((SECONDS > deadline)); do sleep 0.2; done
	stop_load
	expect "$load_errors" -gt 0
	tell origin heal
	stress 300
	expect_whole
}

test_dead_origin_under_load_in_back() { fails_under_load back; }
test_dead_origin_under_load_in_thru() { fails_under_load thru; }

test_failed_flush_is_reported() {
	test_disks 8M 4M
	create_cache thru
	blockio write "$vol" at=1M length=64K
	tell origin fail flush
	refused 'Input/output error' blockio write "$vol" at=2M length=64K flush=1
	tell origin heal
	blockio write "$vol" flush=1
	expect_whole
}

test_progress_during_md_check_and_rebuild() {
	local md
	test_array 6M 24M
	md=$(md_folder)/md
	create_cache back
	start_load size=16M writes=200 bs=256K

	echo $((500 / SLOWNESS)) | tee "$md"/sync_speed_{min,max} >/dev/null
	echo check >"$md/sync_action"
	await_progress 200
	expect "$(<"$md/sync_action")" = check
	mdadm "$origin" --fail /dev/mapper/hdd1
	await_progress 200
	eventually 60 mdadm "$origin" --remove /dev/mapper/hdd1
	mdadm "$origin" --add /dev/mapper/hdd1
	await_progress 200
	expect "$(<"$md/degraded")" = 1
	echo 1000000 | tee "$md"/sync_speed_{max,min} >/dev/null
	eventually 120 grep -qx 0 "$md/degraded"
	stop_load
	expect_whole
}
