# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# An origin that is used without its cache, and devices that change their names.

# cached_filesystem ext4|xfs MODE: a stopped cache that holds the file "note".
cached_filesystem() {
	test_disks 32M 320M
	make_fs "$1" "$origin"
	create_cache "$2"
	hold_writeback
	mount "$vol" mnt
	echo cached >mnt/note
	umount mnt
	tell vol commit
	gcache_remove vol
}

use_bare() {
	mount "$origin" mnt
	echo bare >mnt/note
	umount mnt
}

expect_note() {
	mount "$vol" mnt
	expect "$(<mnt/note)" = "$1"
	umount mnt
}

stale_data_is_dropped() {
	cached_filesystem "$1" thru
	use_bare
	gcache_load "$ssd"
	expect_note bare
	check_fs "$1" "$vol"
}

dirty_data_is_refused() {
	local before
	cached_filesystem "$1" back
	use_bare
	before="$(status_of ssd writes) $(status_of origin writes)"
	refused 'accept-changed-origin' gcache_load "$ssd"
	kernel_refuses 'changed' load_cache
	expect "$(status_of ssd writes) $(status_of origin writes)" = "$before"
}

test_clean_ext4() { stale_data_is_dropped ext4; }
test_clean_xfs() { stale_data_is_dropped xfs; }
test_dirty_ext4() { dirty_data_is_refused ext4; }
test_dirty_xfs() { dirty_data_is_refused xfs; }

test_accepting_keeps_dirty_data_and_drops_clean() {
	test_disks 16M 8M
	create_cache back
	hold_writeback
	warm_cache
	blockio write "$vol" at=4M length=1M flush=1
	stop_cache
	blockio write "$origin" length=2M
	kernel_refuses changed load_cache
	load_cache accept_changed_origin
	expect_status dirty_bytes = $((1 << 20))
	blockio check "$vol"
	stop_cache
	load_cache
	expect_whole
}

test_noticed_after_a_crash_too() {
	test_disks 16M 4M
	create_cache thru
	blockio write "$vol" flush=1
	tell vol commit
	cut_power_in 0
	stop_cache
	power_on
	blockio write "$origin"
	load_cache
	blockio check "$vol"
}

test_reading_the_origin_is_no_change() {
	test_disks 16M 4M
	dirty_cache 1M
	stop_cache
	cat "$origin" >/dev/null
	gcache_load "$ssd"
	expect_hits length=1M
}

test_swapped_names_pair_up_rightly() {
	test_disks 8M 4M
	test_disk ssd2 8M
	test_disk origin2 4M
	dirty_cache 1M
	gcache_create -p back second /dev/mapper/ssd2 /dev/mapper/origin2
	blockio write /dev/mapper/second model=second at=2M flush=1
	gcache_remove vol
	gcache_remove second
	dmsetup rename origin spare
	dmsetup rename origin2 origin
	dmsetup rename spare origin2
	gcache_load /dev/mapper/ssd2
	gcache_load "$ssd"
	blockio check /dev/mapper/second model=second
	origin=/dev/mapper/origin2 expect_whole
}
