# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# An SSD that returns wrong data without an error.

# marked NAME: a block that can be found again.
marked() { printf '%-4096s' "marked-$1."; }

# put_marked DEVICE BLOCK NAME
put_marked() { marked "$3" | dd of="$1" bs=4K seek="$2" iflag=fullblock oflag=direct conv=fsync,notrunc status=none; }

# has_marked DEVICE BLOCK NAME
has_marked() { dd if="$1" bs=4K skip="$2" count=1 iflag=direct status=none | cmp - <(marked "$3"); }

# corrupt NAME: changes one byte in each copy that the SSD has of that block.
corrupt() {
	local at found=0
	for at in $(dd if="$ssd" bs=1M iflag=direct status=none | grep -abo "marked-$1\." | cut -d: -f1); do
		marked "$1" | sed 's/ /X/2000' | dd of="$ssd" bs=4K seek=$((at / 4096)) iflag=fullblock oflag=direct conv=fsync status=none
		found=1
	done
	expect $found = 1
}

test_bad_clean_and_pinned_blocks_come_from_the_origin() {
	test_disks 8M 8M
	put_marked "$origin" 300 clean
	put_marked "$origin" 600 pinned
	create_cache back
	tell vol warm 2048 4096
	tell vol commit
	tell vol pin 4096 2048
	expect_status pinned_bytes = $((1 << 20))
	corrupt clean
	corrupt pinned
	dd if="$vol" bs=1M skip=1 count=2 iflag=direct status=none | cmp - <(dd if="$origin" bs=1M skip=1 count=2 status=none)
	tell vol commit
	expect_status checksum_errors = 2
	expect_status pinned_bytes = $((1 << 20))
	expect_status lost_bytes = 0
	tell vol reset_stats
	has_marked "$vol" 600 pinned
	expect_status read_hits = 1
	expect_status checksum_errors = 0
}

test_bad_dirty_block_gives_an_error_and_never_reaches_the_origin() {
	test_disks 8M 8M
	put_marked "$origin" 300 old
	create_cache back --no-watch
	hold_writeback
	put_marked "$vol" 300 dirty
	put_marked "$vol" 301 neighbour
	corrupt dirty
	refused 'Input/output error' dd if="$vol" of=/dev/null bs=4K skip=300 count=1 iflag=direct
	expect "$(gcache_ctl vol list-lost)" = '2400 8'
	exits 2 'lost.*wrong data 1 time' gcache_stat --check vol
	expect_json "$(gcache_stat --json vol)" '.[0] | .checksum_errors == 1 and .checksums'
	expect_match "$(gcache_stat --prometheus)" 'gpucache_checksum_errors_total\{cache="vol"\} 1'
	refused corrupt gcache_ctl vol drain
	refused corrupt gcache_ctl vol retry-lost
	stop_cache
	exits 4 corrupt gcache_check --drain "$ssd"
	has_marked "$origin" 300 old
	has_marked "$origin" 301 neighbour
}

test_bad_padding_leaves_the_array_its_good_copy() {
	test_array 8M 12M
	put_marked "$origin" 256 padding
	create_cache back
	hold_writeback
	tell vol warm 2048 2048
	tell vol commit
	corrupt padding
	dd if=/dev/urandom of="$vol" bs=4K seek=257 count=16 oflag=direct status=none
	drain_cache
	expect_status padded_bytes -gt 0
	expect_status checksum_errors = 1
	exits 1 'wrong data' gcache_stat --check vol
	stop_cache
	has_marked "$origin" 256 padding
}

test_check_and_scrub_find_what_nobody_reads() {
	test_disks 8M 8M
	put_marked "$origin" 300 clean
	create_cache back --no-watch
	hold_writeback
	tell vol warm 2048 4096
	put_marked "$vol" 1000 dirty
	tell vol commit
	exits 0 'Read 2.0 MiB; none of it is bad' gcache_ctl vol scrub
	corrupt clean
	expect_json "$(gcache_ctl vol scrub --json)" '.bad_clean_bytes == 4096 and .bad_dirty_bytes == 0'
	stop_cache
	exits 0 'Verified: .* of data' gcache_check "$ssd"
	corrupt dirty
	exits 0 'no data' gcache_check --metadata-only "$ssd"
	exits 4 ' 8000 +8 lost' gcache_check --list-dirty "$ssd"
	load_cache
	exits 1 '4.0 KiB of dirty data is lost' gcache_ctl vol scrub
	expect_status lost_bytes = 4096
}

# names_the_lost_files ext4|xfs [MKFS-OPTION...]
names_the_lost_files() {
	local odd=$'mnt/a/two\nlines'
	test_disks 16M 320M
	make_fs "$1" "$origin" "${@:2}"
	create_cache back --no-watch
	hold_writeback
	mount "$vol" mnt
	mkdir mnt/a again
	mount --bind mnt/a again
	{ marked first && marked second; } >mnt/a/checkpoint
	marked third >"$odd"
	marked fourth >mnt/sound
	sync -f mnt
	put_marked "$vol" 81000 free
	expect -z "$(gcache_ctl vol list-lost --files)"
	for name in second third free; do corrupt $name; done
	refused lost gcache_ctl vol scrub
	expect_json "$(gcache_ctl vol list-lost --files --json)" '.unnamed_bytes == 4096 and
		(.files | map([(.path | sub(".*/mnt/"; "")), .lost_bytes]) | sort) == [["a/checkpoint", 4096], ["a/two\nlines", 4096]]'
	exits 0 'file +4.0 KiB  [^ ]*/two\?lines' gcache_ctl vol list-lost --files
	umount again mnt
	exits 0 '12.0 KiB is in no file' gcache_ctl vol list-lost --files
}

test_lost_files_are_named_on_ext4() { names_the_lost_files ext4 -b 4096; }
test_lost_files_are_named_on_xfs() { names_the_lost_files xfs; }

test_unsteady_buffers_raise_no_alarm() {
	real_devices 64
	create_cache back -s 16m
	unsteady "$vol" length=4M
	drain_cache
	exits 0 'none of it is bad' gcache_ctl vol scrub
	expect_status checksum_errors = 0
	expect_status read_hit_bytes -ge $((8 << 20))
}

test_upgrade_under_load_keeps_dirty_data_and_pins() {
	test_disks 16M 24M
	create_cache back --no-watch --checksums off
	hold_writeback
	expect_match "$(gcache_stat vol)" 'has no checksums'
	put_marked "$vol" 6000 old
	blockio write "$vol" size=20M length=1M flush=1
	tell vol warm 43008 2048
	tell vol commit
	tell vol pin 43008 2048
	tell vol commit
	crash_and_load
	blockio recover "$vol"
	start_load length=2M
	await_progress
	exits 0 'format 2' gcache_ctl vol upgrade
	stop_load
	exits 0 'format 2' gcache_ctl vol upgrade
	crash_and_load
	blockio recover "$vol"
	expect_status unchecked_bytes = 0
	expect_status pinned_bytes = $((1 << 20))
	has_marked "$vol" 6000 old
	corrupt old
	refused 'Input/output error' dd if="$vol" of=/dev/null bs=4K skip=6000 count=1 iflag=direct
}
