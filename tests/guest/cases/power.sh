# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# Power cuts that drop unflushed writes under both devices, each in its own way.

busy_cuts=0

dropped() { status_of "$1" dropped_sectors; }

# more_cuts DONE WANTED DISK: a few cuts can all happen to drop nothing, and would prove nothing.
more_cuts() { (($1 < $2 || ($1 < $2 + 30 && $(dropped ssd) + $(dropped "$3") == 0))); }

# Sometimes a second cut falls into the recovery from the first.
recover_cache() {
	has_power || busy_cuts=$((busy_cuts + 1))
	cut_power_in 0
	stop_cache
	power_on_array
	if ((RANDOM % 4 == 0)); then
		cut_power_in $((1 + RANDOM % 6))
		load_cache
		cut_power_in 0
		stop_cache
		power_on_array
	fi
	load_cache
}

# An array is put together again from what its members kept, and resyncs while the case goes on.
power_on_array() {
	[ "$origin" = /dev/md/raid ] || { power_on && return; }
	mdadm --stop --quiet "$origin"
	power_on
	mdadm --assemble --quiet "$origin" /dev/mapper/hdd[012]
}

cut_blocks() {
	cut_power_in $((1 + RANDOM % 500))
	stress 1000 discards=1 flushes=$((1 + RANDOM % 20)) bs=$((8 << RANDOM % 6))K
	recover_cache
	blockio recover "$vol"
}

# With nothing dirty, the origin alone must be the volume, also right after a cut.
expect_origin_agrees() {
	is mode = back || { expect_status dirty_bytes = 0 && blockio check "$origin"; }
}

# block_cuts MODE COUNT [SSD-SECTOR ORIGIN-SECTOR]
block_cuts() {
	local cut=0
	test_disks 4M 6M "${@:3}"
	create_cache "$1" --no-watch
	tell origin delay 8
	while more_cuts $((cut++)) "$2" origin; do
		time_limit 120
		cut_blocks
		expect_origin_agrees
	done
	report_cuts $((cut - 1)) origin
	expect_whole
}

report_cuts() {
	note "$1 cuts, $busy_cuts of them amid I/O, dropped $(dropped ssd) sectors on the SSD and $(dropped "$2") on $2"
	expect $(($(dropped ssd) + $(dropped "$2"))) -gt 0
}

test_blocks_back() { block_cuts back 10; }
test_blocks_thru() { block_cuts thru 5; }
test_blocks_around() { block_cuts around 5; }
soak_blocks_back() { block_cuts back 100; }
soak_blocks_back_4096() { block_cuts back 40 4096 512; }
soak_blocks_thru() { block_cuts thru 40; }
soak_blocks_around() { block_cuts around 40; }

test_copy_to_raid5() {
	local cut=0
	test_array 4M 6M
	create_cache around --no-watch
	while more_cuts $((cut++)) 4 hdd0; do
		time_limit 120
		cut_power_in $((1 + RANDOM % 1500))
		blockio write "$vol" at=1M length=4M bs=1M flush=1
		recover_cache
		blockio recover "$vol"
		expect_origin_agrees
	done
	report_cuts $((cut - 1)) hdd0
	expect_whole
}

# cut_files ext4|xfs: the cut may fall into the mount, the work or the unmount.
cut_files() {
	cut_power_in $((1 + RANDOM % 400))
	churn_files 15
	recover_cache
	expect_files "$1" "$vol"
}

# file_cuts ext4|xfs MODE COUNT [raid]
file_cuts() {
	local cut=0 disk=origin
	if [ "${4-}" = raid ]; then
		test_array 6M 24M
		disk=hdd0
	elif [[ $1 = xfs && $2 != back ]]; then
		# XFS takes a block whose first sector is new for whole, so tearing one ruins a bare disk too.
		test_disks 6M 320M 512 4096
	else
		test_disks 6M 320M
	fi
	make_fs "$1" "$origin"
	create_cache "$2" --no-watch
	# On a slow origin, more cuts find writeback unflushed.
	tell $disk delay 12
	churn_files 5
	while more_cuts $((cut++)) "$3" $disk; do
		time_limit 120
		cut_files "$1"
	done
	report_cuts $((cut - 1)) $disk
	gcache_remove --drain vol
	expect_files "$1" "$origin"
}

test_ext4() { file_cuts ext4 back 5; }
test_ext4_on_raid5() { file_cuts ext4 back 4 raid; }
test_xfs() { file_cuts xfs back 4; }
soak_ext4() { file_cuts ext4 back 60; }
soak_ext4_thru() { file_cuts ext4 thru 15; }
soak_ext4_around() { file_cuts ext4 around 15; }
soak_ext4_on_raid5() { file_cuts ext4 back 30 raid; }
soak_xfs() { file_cuts xfs back 60; }
soak_xfs_thru() { file_cuts xfs thru 15; }
soak_xfs_around() { file_cuts xfs around 15; }

# A disk that ignores flushes and FUA is the same as a cache that sends it none.
# notices_lost_flushes DISK CUT-FUNCTION [ARGUMENT]
notices_lost_flushes() {
	local cut status=0
	tell "$1" ignore_flushes 1
	for cut in {1..20}; do
		in_background "${@:2}" >cut.out 2>&1
		wait $! || status=$?
		[ $status = 0 ] || break
	done
	note "cut $cut: $(grep -v -m 1 -E '^(seed|requests)=' cut.out)"
	expect $status != 0
	expect_match "$(<cut.out)" 'wrong data|is damaged|ioctl on vol.* failed'
}

test_missing_ssd_flushes_are_noticed() {
	test_disks 4M 6M
	create_cache back --no-watch
	notices_lost_flushes ssd cut_blocks
}

test_missing_origin_flushes_are_noticed() {
	test_disks 4M 6M
	create_cache back --no-watch
	notices_lost_flushes origin cut_blocks
}

test_only_dirty_data_is_dirty_after_a_cut() {
	test_disks 16M 16M
	blockio write "$origin" flush=1
	dirty_cache 1M
	warm_cache at=4M length=4M
	crash_and_load
	expect_status dirty_bytes = $((1 << 20))
	expect_hits at=4M length=4M
}

test_write_through_stays_warm_and_clean() {
	test_disks 16M 16M
	create_cache thru
	blockio write "$vol" length=4M flush=1
	tell vol commit
	crash_and_load
	expect_status dirty_bytes = 0
	expect_hits length=4M
}

test_fua_needs_no_flush() {
	local mode
	test_disks 16M 1M
	create_cache back
	for mode in back thru around; do
		tell vol mode $mode
		blockio write "$vol" fua=1 bs=$((63 * 512))
		expect_status flushes = 0
		crash_and_load
		blockio recover "$vol"
	done
}

# at_each_write PREPARE ACT JUDGE: cuts before each write or flush of ACT in turn, until one run
# of it is left whole.
at_each_write() {
	local point whole=false
	for ((point = 1; ; point++)); do
		time_limit 120
		$1
		cut_power_in $point
		$2
		has_power && whole=true
		power_cycle
		$3
		$whole && break
	done
	note "$((point - 1)) cut points"
	expect $point -gt 2
}

write_unflushed() { stress 60 flushes=1; }

load_and_recover() {
	load_cache
	blockio recover "$vol"
}

test_cut_at_each_write_of_a_stop() {
	test_disks 8M 4M
	dirty_cache 1M
	at_each_write write_unflushed stop_cache load_and_recover
	expect_whole
}

crash() {
	write_unflushed
	cut_power_in 0
	stop_cache
	power_on
}

test_cut_at_each_write_of_a_recovery() {
	test_disks 8M 4M
	dirty_cache 1M
	at_each_write crash load_cache load_and_recover
	expect_whole
}

dirty_a_little() { blockio write "$vol" length=512K flush=1; }

test_cut_at_each_write_of_a_drain() {
	test_disks 8M 4M
	dirty_cache 1M
	drain_cache
	at_each_write dirty_a_little drain_cache load_and_recover
	expect_whole
}

create_anew() { create_cache thru --wipe --discard-dirty-data --no-watch; }

restore_old_cache() {
	dd if=old.img of="$ssd" bs=1M oflag=direct conv=fsync status=none
	rm -f /etc/gpucache/origins
}

# The old cache has all its dirty data; the new one has none of it.
old_none_or_new() {
	if ! load_cache 2>/dev/null; then
		outcomes+=' none'
		return
	elif is uuid = "$old_uuid"; then
		outcomes+=' old'
		blockio check "$vol"
	else
		outcomes+=' new'
		expect_status mode = thru
		blockio check "$vol" model=blank
	fi
	stop_cache
}

test_cut_at_each_write_of_a_create_over_an_older_cache() {
	local outcomes=''
	test_disks 4M 2M
	dirty_cache 512K
	old_uuid=$(status_of vol uuid)
	stop_cache
	dd if="$ssd" of=old.img bs=1M iflag=direct status=none
	at_each_write restore_old_cache create_anew old_none_or_new
	note "found:$outcomes"
	expect_match "$outcomes" 'old.* new$'
}

note_outcomes() { note "found:$(tr ' ' '\n' <<<"$outcomes" | uniq | tr '\n' ' ')"; }

restore_foreign_ssd() { dd if=foreign.img of="$ssd" bs=1M oflag=direct conv=fsync status=none; }

# A cache beside another signature could be mounted or assembled as well as loaded.
foreign_none_or_new() {
	local left
	left=$(wipefs --noheadings --output TYPE "$ssd")
	if load_cache 2>/dev/null; then
		outcomes+=' new'
		expect -z "$left"
		blockio check "$vol"
		stop_cache
	else
		outcomes+=" $([ -n "$left" ] && echo foreign || echo none)"
	fi
	create_anew
	blockio check "$vol"
	stop_cache
}

# ext4 in a mirror has a signature at each end of the device.
soak_cut_at_each_write_of_a_create_over_a_raid_member() {
	local outcomes='' before
	test_disks 6M 8M
	mdadm --create /dev/md/old --run --quiet --force --level=1 --metadata=1.0 -n 1 "$ssd"
	mkfs.ext4 -q -O ^has_journal /dev/md/old
	mdadm --stop --quiet /dev/md/old
	expect_match "$(wipefs --noheadings --output TYPE "$ssd" | sort | xargs)" '^ext4 linux_raid_member$'
	dd if="$ssd" of=foreign.img bs=1M iflag=direct status=none
	blockio write "$origin" flush=1
	before=$(status_of origin writes)
	records_on_disk
	at_each_write restore_foreign_ssd create_anew foreign_none_or_new
	note_outcomes
	expect_match "$outcomes" '^ foreign.* none.* new$'
	expect "$(status_of origin writes)" = "$before"
}

choose_the_other_origin() { [ "$origin" = /dev/mapper/origin ] && other=/dev/mapper/copy || other=/dev/mapper/origin; }
move_to_the_other_origin() { gcache_load --no-watch --origin "$other" --accept-new-identity "$ssd"; }

# Whichever origin the boot takes, the record must guard that one.
boot_on_either_origin() {
	local before=$origin
	origin=$(timeout 30 gcache_assemble vol | grep -oP '^Loaded \S+ on \K[^:]+')
	[ "$origin" = "$before" ] && outcomes+=' old' || outcomes+=' new'
	expect_record "^vol [^ ]* dm:TESTDISK-${origin##*/} "
	expect_status dirty_bytes = $((1 << 20))
	blockio check "$vol"
	stop_cache
}

soak_cut_at_each_write_of_a_move_to_a_copy_of_the_origin() {
	local outcomes='' other
	test_disks 8M 4M
	test_disk copy 4M
	records_on_disk
	blockio write "$origin" flush=1
	dirty_cache 1M
	stop_cache
	dd if="$origin" of=/dev/mapper/copy bs=1M iflag=direct oflag=direct conv=fsync status=none
	at_each_write choose_the_other_origin move_to_the_other_origin boot_on_either_origin
	note_outcomes
	expect_match "$outcomes" '^ old.* new$'
	load_cache
	expect_whole
}

undo_the_rescue() {
	dd if=origin.img of="$origin" bs=1M oflag=direct conv=fsync status=none
	dd if=origins of="$GCACHE_ORIGINS" conv=fsync status=none
}

rescue() { gcache_check --drain "$ssd"; }

# Once the record lets the boot go on without the SSD, the origin has to be whole.
rescue_again() {
	[[ $(<"$GCACHE_ORIGINS") != *retired* ]] || blockio check "$origin"
	rescue 2>said
	[[ $(<said) != *'cut short'* ]] || torn=$((torn + 1))
	blockio check "$origin"
	expect_record '^vol .*retired'
}

soak_cut_at_each_write_of_a_drain_from_an_unwritable_ssd() {
	local torn=0 try
	test_disks 8M 4M
	records_on_disk
	blockio write "$origin" flush=1
	dirty_cache 512K
	stop_cache
	blockdev --setro "$ssd"
	dd if="$origin" of=origin.img bs=1M iflag=direct status=none
	cp "$GCACHE_ORIGINS" origins
	at_each_write undo_the_rescue rescue rescue_again
	# The fourth is the flush of the origin's head, and not every cut tears that.
	for ((try = 0; try < 30 && !torn; try++)); do
		undo_the_rescue
		cut_power_in 4
		rescue
		power_cycle
		rescue_again
	done
	expect $torn -gt 0
}
