# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# Loading, suspending, reloading, growing and removing, with plain dmsetup.

swaps_under_load() {
	local round
	test_disks 6M 12M
	create_cache back
	tell origin delay 10
	start_load discards=1
	for ((round = 0; round < $1; round++)); do
		await_progress
		case $((round % 5)) in
		0) dmsetup suspend vol && dmsetup resume vol ;;
		1) dmsetup suspend --noflush --nolockfs vol && dmsetup resume vol ;;
		2) reload_cache ;;
		3) reload_cache --noflush ;;
		4) dmsetup reload vol --table "$(cache_table)" && dmsetup clear vol ;;
		esac || fail "round $round"
	done
	stop_load
	expect_whole
}

test_suspend_and_reload_under_load() { swaps_under_load 10; }
soak_suspend_and_reload_under_load() { time_limit 900 && swaps_under_load 150; }

test_reload_under_a_mounted_filesystem() {
	test_disks 8M 64M
	make_fs ext4 "$origin"
	create_cache back
	mount "$vol" mnt
	until [ -e enough ]; do fileio churn mnt seed="$SEED" ops=20; done &
	for _ in {1..4}; do
		await_progress
		reload_cache
	done
	touch enough
	wait $!
	umount mnt
	expect_files ext4 "$vol"
}

all_writes() { echo "$(status_of ssd writes) $(status_of origin writes)"; }

test_suspended_cache_is_quiet_and_committed() {
	local before
	test_disks 16M 16M
	create_cache back
	tell vol set idle_delay_seconds=1
	blockio write "$vol" length=4M
	dmsetup suspend --noflush --nolockfs vol
	before=$(all_writes)
	refused busy tell vol drain
	sleep 2.5
	expect "$(all_writes)" = "$before"
	dmsetup resume vol
	eventually 30 is dirty_bytes = 0
}

test_removal_commits_and_does_not_drain() {
	test_disks 16M 16M
	create_cache back
	hold_writeback
	blockio write "$vol" at=1M length=4M
	stop_cache
	expect "$(status_of origin writes)" = 0
	cut_power_in 0
	power_on
	load_cache
	expect_status dirty_bytes = $((4 << 20))
	expect_hits at=1M length=4M
}

test_nothing_is_written_before_resume() {
	local before
	test_disks 16M 16M
	dirty_cache 1M
	stop_cache
	before=$(all_writes)
	dmsetup create vol --notable
	dmsetup reload vol --table "$(cache_table)"
	stop_cache
	expect "$(all_writes)" = "$before"
}

test_table_can_be_fed_back() {
	local table uuid
	test_disks 16M 16M
	dirty_cache 1M
	table=$(dmsetup table vol) uuid=$(status_of vol uuid)
	stop_cache
	dmsetup create vol --table "$table"
	stop_cache
	load_cache "uuid=$uuid"
	expect_status epoch = 3
	expect_whole
}

try_table() { dmsetup create "${name:-vol}" --table "$1" "${@:2}"; }

test_bad_tables_are_refused() {
	local before start='0 32768 gpucache'
	test_disks 16M 16M
	test_disk blank 16M
	dirty_cache 1M
	name=twin kernel_refuses gpucache try_table "$start $ssd $origin"
	name=twin kernel_refuses gpucache try_table "$start $ssd /dev/mapper/blank"
	stop_cache
	before=$(all_writes)
	for arguments in '' "$ssd" "$ssd $ssd" "$origin $ssd" "/dev/mapper/blank $origin" \
		"$ssd /dev/absent" "$ssd $origin 1" "$ssd $origin 1 nonsense" "$ssd $origin x" \
		"$ssd $origin 1 uuid=12" "$ssd $origin 1 uuid=$(printf '%032d' 1)"; do
		kernel_refuses gpucache try_table "$start $arguments"
	done
	refused . try_table "0 32776 gpucache $ssd $origin"
	refused . try_table "$start $ssd $origin" --readonly
	refused . dmsetup create vol <<<"$start $ssd $origin"$'\n''32768 8 zero'
	expect "$(all_writes)" = "$before"
	load_cache
	expect_whole
}

grow_array() {
	mdadm --grow "$origin" --size="$1" --assume-clean
	reload_cache
}

test_array_grows_with_dirty_data() {
	MEMBER_SIZE=8M test_array 16M 32M
	dirty_cache 4M
	start_load
	grow_array 16M
	await_progress
	stop_load
	expect "$(blockdev --getsize64 "$vol")" = $((32 << 20))
	blockio write "$vol" model=added base=28M flush=1

	# This time it grows while the cache is stopped.
	gcache_remove vol
	mdadm --grow "$origin" --size=24M --assume-clean
	gcache_load "$ssd"
	expect "$(blockdev --getsize64 "$vol")" = $((48 << 20))
	expect_whole
	blockio check "$origin" model=added
}

origin_exceeds() { [ "$(blockdev --getsize64 "$origin")" -gt "$1" ]; }

# The array is idle while it reshapes: in this guest, md alone returns wrong data to I/O meanwhile.
test_array_is_reshaped_under_dirty_data() {
	test_array 8M 8M
	test_disk hdd3 8M
	blockio write "$origin" flush=1
	dirty_cache 2M
	mdadm "$origin" --add /dev/mapper/hdd3
	MDADM_NO_SYSTEMCTL=1 mdadm --grow "$origin" --raid-devices=4
	eventually 120 origin_exceeds "$(blockdev --getsize64 "$vol")"
	expect_status dirty_bytes = $((2 << 20))
	start_load
	reload_cache
	await_progress
	stop_load
	expect "$(blockdev --getioopt "$vol")" = $((3 * 128 << 10))
	expect_whole
}

test_shrink_below_cached_data_is_refused() {
	test_disks 16M 16M
	create_cache back
	hold_writeback
	blockio write "$vol" at=12M length=1M flush=1
	kernel_refuses gpucache dmsetup reload vol --table "0 16384 gpucache $ssd $origin"
	blockio check "$vol"
	stop_cache
	kernel_refuses gpucache try_table "0 16384 gpucache $ssd $origin"
	load_cache
	expect_whole
}

test_two_caches_side_by_side() {
	test_disks 6M 12M
	test_disk ssd2 6M
	test_disk origin2 12M
	create_cache back
	gcache_create -p thru second /dev/mapper/ssd2 /dev/mapper/origin2
	start_load
	vol=/dev/mapper/second stress 1000 model=second
	gcache_remove second
	stop_load
	refused 'in use' rmmod dm_gpucache
	blockio check /dev/mapper/origin2 model=second
	expect_whole
}

# The kernel's test mode goes as far as freezing the tasks, and wakes by itself.
test_sleep_lifts_only_its_own_pause_of_writeback() {
	needs PM_DEBUG
	test_disks 16M 16M
	create_cache back --no-watch
	echo 0 >/sys/module/suspend/parameters/pm_test_delay
	echo freezer >/sys/power/pm_test
	echo freeze >/sys/power/state
	expect_status writeback_paused = 0
	tell vol pause_writeback
	echo freeze >/sys/power/state
	expect_status writeback_paused = 1
	echo none >/sys/power/pm_test
}
