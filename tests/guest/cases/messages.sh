# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# The status and each message of docs/reference/target.md, with plain dmsetup.

test_status_has_every_documented_key() {
	local key status count=0
	test_disks 16M 16M
	create_cache back
	status=$(dmsetup status vol)
	while read -r key; do
		expect_match "$status" " $key="
		count=$((count + 1))
	done < <(sed '1,/^## Status/d; /^## Messages/,/^## Settings/d' "$TOP/docs/reference/target.md" |
		cut -s -d '|' -f 2 | grep -oP '\x60\K[a-z_]+(?=\x60)')
	expect $count = "$(tr -dc = <<<"$status" | wc -c)"
}

test_counters_and_reset_stats() {
	test_disks 16M 16M
	dirty_cache 1M
	tell vol set read_around=0
	tell vol reset_stats
	blockio write "$vol" at=2M length=64K bs=4K flush=1
	blockio check "$vol" length=128K bs=16K
	blockio check "$vol" at=8M length=256K
	expect_match "$(dmsetup status --noflush vol)" ' writes=16 '
	expect_status write_bytes = $((64 << 10))
	expect_status read_bytes = $((384 << 10))
	expect_status read_hit_bytes = $((128 << 10))
	expect_status read_hits = 8
	expect_status flushes = 1
	expect_status dirty_blocks = $((256 + 16))
	tell vol reset_stats
	expect_status read_bytes = 0
	expect_status dirty_blocks = $((256 + 16))
}

event_count() { dmsetup info -c --noheadings -o events vol; }
events_exceed() { [ "$(event_count)" -gt "$1" ]; }

test_mode_stays_back_until_drained() {
	local events
	test_disks 16M 16M
	dirty_cache 4M
	events=$(event_count)
	dmsetup suspend origin
	tell vol mode thru
	expect_status target_mode = thru
	expect_status mode = back
	dmsetup resume origin
	eventually 60 is mode = thru
	expect_status dirty_bytes = 0
	eventually 30 events_exceed "$events"
	crash_and_load
	expect_status mode = thru
	blockio check "$origin"
}

test_modes_change_under_load() {
	local mode
	test_disks 6M 12M
	create_cache back
	start_load
	for mode in thru back around back around thru; do
		await_progress
		tell vol mode $mode
		eventually 60 is mode = $mode
	done
	stop_load
	blockio check "$origin"
	expect_whole
}

test_settings_are_durable_and_all_or_none() {
	local settings
	test_disks 16M 16M
	create_cache back
	tell vol set dirty_thresh_pct=40 writeback_rate_kb=1234
	settings=$(tell vol get)
	expect_match "$settings" 'dirty_limit_percent=40 .*writeback_rate_kb=1234'
	kernel_refuses dirty_limit_percent tell vol set writeback_rate_kb=1 dirty_limit_percent=96
	kernel_refuses read_around tell vol set writeback_rate_kb=1 nonsense=1
	crash_and_load
	expect "$(tell vol get)" = "$settings"
}

test_nonsense_is_refused() {
	local message
	test_disks 16M 16M
	dirty_cache 1M
	for message in nonsense mode 'mode sideways' set 'set write_only' 'set write_only=-1' \
		'drain now' warm 'warm 0' 'warm x 8' 'warm 32768 8' 'pin 8 18446744073709551615' unpin \
		resident 'list_lost x' retire 'retire discard_dirty'; do
		# shellcheck disable=SC2086 # The words are the message.
		refused 'Invalid argument|out of range|not permitted|busy' tell vol -- $message
	done
	expect_whole
}

test_drain_and_stop_drain() {
	test_disks 128M 64M
	dirty_cache 40M
	tell origin rate $((4096 / SLOWNESS))
	tell vol drain
	expect_status draining = 1
	eventually 60 is dirty_bytes -lt $((40 << 20))
	tell vol stop_drain
	expect_status draining = 0
	expect_status dirty_bytes -gt 0
	tell origin rate 0
	drain_cache
	expect_hits length=40M
	blockio check "$origin" length=40M
}

drains_under_load() {
	test_disks 8M 16M
	create_cache back
	tell vol set "$@"
	tell origin delay 10
	start_load
	await_progress 300
	tell vol drain
	eventually 120 is draining = 0
	stop_load
	expect_whole
}

test_drain_ends_under_load_with_lazy_settings() {
	drains_under_load dirty_limit_percent=95 idle_delay_seconds=0 writeback_rate_kb=1
}

test_drain_ends_under_load_with_eager_settings() {
	drains_under_load dirty_limit_percent=1 idle_delay_seconds=1 writeback_rate_kb=16777216
}

test_commit_makes_writes_durable() {
	test_disks 16M 16M
	create_cache back
	blockio write "$vol" at=1M length=1M
	tell vol commit
	crash_and_load
	expect_hits at=1M length=1M
}

expect_resident() {
	expect "$(tell vol resident "$1" "$2")" = \
		"cached_bytes=$(bytes "$3") dirty_bytes=$(bytes "$4") pinned_bytes=$(bytes "$5")"
}

test_warm_pin_and_drop_clean() {
	test_disks 16M 64M
	blockio write "$origin" size=40M
	dirty_cache 1M
	tell vol warm 4096 4096 16384 2048
	tell vol commit
	expect_resident 0 18432 4M 1M 0
	tell vol pin 4096 4096
	tell vol drop_clean
	expect_resident 0 18432 3M 1M 2M

	stop_cache
	load_cache
	tell vol warm 20480 61440
	tell vol commit
	expect_status replacements -gt 0
	expect_hits at=2M length=2M

	tell vol unpin 4096 2048
	expect_status pinned_bytes = $((1 << 20))
	tell vol set pin_limit_percent=10
	refused 'No space' tell vol pin 20480 61440
	expect_status pinned_bytes -le "$(status_of vol pin_limit_bytes)"
	tell vol unpin all
	expect_status pinned_bytes = 0
	expect_whole
}

test_write_only_caches_no_reads() {
	test_disks 16M 16M
	create_cache back
	tell vol set write_only=1
	warm_cache
	expect_status used_bytes = 0
	blockio write "$vol" length=1M
	expect_hits length=1M
}

test_sequential_cutoff() {
	test_disks 32M 16M
	create_cache back
	tell vol set sequential_cutoff_kb=1024 read_around=0
	warm_cache length=8M bs=128K
	blockio write "$vol" at=8M bs=128K
	expect_status used_bytes -gt 0
	expect_status used_bytes -le $((3 << 20))
	expect_whole
}

test_dirty_limit_holds() {
	test_disks 32M 32M
	create_cache back
	tell vol set dirty_limit_percent=20 idle_delay_seconds=0
	tell origin delay 30
	blockio write "$vol" length=20M bs=256K
	expect_status dirty_bytes -le $(($(status_of vol cache_bytes) / 5 + (256 << 10)))
	expect_whole
}
