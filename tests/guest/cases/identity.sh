# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# Old copies of a cache, devices that share an identity, damaged logs, and tools that are killed.
copy=/dev/mapper/copy

clone() { dd if="$1" of="$2" bs=1M iflag=direct oflag=direct conv=fsync status=none; }

# Beyond the origin's head, where no fingerprint sees it.
write_data() { blockio write "$vol" at=1M length=256K flush=1; }

noted() { grep -qs " log_sequence=$(status_of vol log_sequence) " /etc/gpucache/origins.seen/*; }

refuses_the_copy() {
	unwritten copy exits 1 'old copy' gcache_load --no-watch $copy
	unwritten origin exits 8 'old copy' gcache_check --drain $copy
}

test_a_leg_that_dropped_out_before_a_crash() {
	local md=/dev/md/ssds stamp
	test_disks 8M 4M
	test_disk copy 8M
	mdadm --create $md --run --quiet --assume-clean --level=1 --metadata=1.2 -n 2 "$ssd" $copy
	gcache_create -p back vol $md "$origin"
	hold_writeback
	write_data
	mdadm --quiet $md --fail $copy --remove $copy
	write_data
	sleep 1.5
	eventually 10 noted
	# An idle cache causes no writes.
	stamp=$(stat -c %y /etc/gpucache/origins.seen)
	sleep 2.5
	expect "$(stat -c %y /etc/gpucache/origins.seen)" = "$stamp"
	cut_power_in 0
	stop_cache
	mdadm --quiet --stop $md
	cp -a /etc/gpucache kept
	power_on
	cp -a kept/. /etc/gpucache
	mdadm --quiet --assemble --run $md $copy
	exits 1 'old copy.*gcache_release --discard-dirty-data vol.*--accept-old-copy' gcache_load $md
	exits 124 'old copy.*kept from being mounted' timeout $((3 * SLOWNESS)) gcache_assemble vol
	mdadm --quiet --stop $md
	mdadm --quiet --assemble --run $md "$ssd"
	gcache_load --no-watch $md
	blockio check "$vol"
}

test_an_old_copy_is_not_believed_to_be_clean() {
	test_disks 4M 4M
	test_disk copy 4M
	test_disk spare 4M
	create_cache back --no-watch
	gcache_remove vol
	clone "$ssd" $copy
	gcache_load --no-watch "$ssd"
	hold_writeback
	write_data
	exits 1 'loaded from another device' gcache_load --if-needed $copy
	gcache_remove vol
	dmsetup suspend ssd
	refuses_the_copy
	exits 1 'only an old copy' gcache_release vol
	expect "$(gcache_assemble --list-dirty)" = vol
	exits 1 'only an old copy' gcache_create -p back new /dev/mapper/spare "$origin"
	exits 1 'only an old copy' gcache_create --wipe -p back vol $copy "$origin"
	clone $copy /dev/mapper/spare
	exits 0 'record of the cache stays' gcache_destroy /dev/mapper/spare
	dmsetup resume ssd
	expect_match "$(gcache_assemble vol)" '256 KiB dirty'
	gcache_remove --drain vol
	# The note outlives the cache, or the copy would load as another host's.
	gcache_destroy "$ssd"
	expect "$(grep -c ^vol /etc/gpucache/origins)" = 0
	refuses_the_copy
}

test_a_copy_that_ran_elsewhere_is_old_unless_it_was_the_newest() {
	local round
	test_disks 4M 4M
	test_disk copy 4M
	dirty_cache 4K
	gcache_remove vol
	clone "$ssd" $copy
	gcache_load --no-watch "$ssd"
	write_data
	gcache_remove vol
	for round in 1 2 3; do
		ssd=$copy load_cache
		blockio write "$vol" model=other at=$((round * 64))K length=4K flush=1
		tell vol commit
		stop_cache
	done
	refuses_the_copy
	load_cache
	write_data
	stop_cache
	gcache_load --no-watch "$ssd"
	blockio check "$vol" at=1M length=256K
}

test_the_way_out_of_an_old_copy_keeps_all_copies_out() {
	test_disks 4M 4M
	test_disk copy 4M
	create_cache back --no-watch
	hold_writeback
	write_data
	gcache_remove vol
	clone "$ssd" $copy
	# With no note, another device is all that there is to go by.
	gcache_check --drain "$ssd"
	mv /etc/gpucache/origins.seen notes
	exits 1 "old copy.*$ssd a newer" gcache_load $copy
	mv notes /etc/gpucache/origins.seen
	refuses_the_copy
	dd if=/dev/zero of="$origin" bs=1M seek=1 count=1 oflag=direct status=none
	unwritten copy exits 0 'retired.*fsck' gcache_check --drain --accept-old-copy $copy
	exits 0 'starts empty' gcache_load --no-watch $copy
	blockio check "$vol"
	gcache_remove vol
	exits 1 'out of date' gcache_load "$ssd"
}

test_an_exact_copy_is_good_until_the_origin_gets_another_cache() {
	test_disks 4M 4M
	dirty_cache 64K
	gcache_remove --drain vol
	dd if="$ssd" of=image bs=1M iflag=direct status=none
	gcache_destroy "$ssd"
	test_disk copy 4M
	dd if=image of=$copy bs=1M oflag=direct status=none
	expect_json "$(gcache_check --json $copy)" '.old_copy == false'
	create_cache thru --no-load
	refuses_the_copy
}

cuts_in_a_load_and_a_removal() {
	local cut
	test_disks 4M 4M
	records_on_disk
	dirty_cache 64K
	gcache_remove vol
	for cut in "$@"; do
		cut_power_in "$cut"
		gcache_load --no-watch "$ssd"
		dd if=/dev/urandom of="$vol" bs=8k seek=200 count=1 oflag=direct conv=fsync status=none
		gcache_remove vol
		power_cycle
	done
	gcache_load --no-watch "$ssd"
	blockio check "$vol" length=64K
}

test_no_cut_leaves_the_cache_behind_its_note() { cuts_in_a_load_and_a_removal 3 20 40; }
soak_no_cut_leaves_the_cache_behind_its_note() { cuts_in_a_load_and_a_removal {1..70}; }

test_notes_on_the_volume_do_not_keep_it_busy() {
	test_disks 8M 16M
	make_fs ext4 "$origin"
	create_cache thru --no-watch
	mount "$vol" mnt
	GCACHE_ORIGINS=$PWD/mnt/origins gcache_watch vol &
	GCACHE_ORIGINS=$PWD/mnt/origins gcache_ctl vol drain
	eventually 10 pgrep -x gcache_note
	sleep 1
	expect ! -e mnt/origins.seen
}

test_a_note_that_hangs_delays_no_retirement() {
	test_disks 4M 4M
	create_cache thru --no-watch
	mkdir /etc/gpucache/origins.seen
	flock /etc/gpucache/origins.seen sleep 200 &
	eventually 10 grep -q FLOCK /proc/locks
	gcache_watch vol &
	eventually 10 grep -q -- '-> FLOCK' /proc/locks
	tell ssd fail all
	blockio write "$vol" length=64K flush=1
	eventually 10 is state = retired
}

# A volume of an IMSM or DDF container starts where its disks do.
test_a_leg_of_a_firmware_mirror_is_no_ssd() {
	local a b
	a=$(loop_disk 80M) b=$(loop_disk 80M)
	test_disk origin 4M
	gcache_create --no-load -p back -s 8m vol "$a" /dev/mapper/origin
	dd if="$a" of=cache bs=1M count=8 status=none
	mdadm --create /dev/md/box --run --quiet --metadata=ddf -n 2 "$a" "$b"
	mdadm --quiet --stop /dev/md/box
	dd if=cache of="$a" bs=1M conv=fsync status=none
	exits 1 'RAID member \(ddf_raid_member' gcache_load "$a"
	exits 1 'RAID member' gcache_destroy "$a"
	expect -z "$(gcache_assemble --udev "$a")"
	wipefs -q --all --types ddf_raid_member "$a"
	expect_match "$(gcache_assemble --udev "$a")" ROLE=ssd
}

test_a_partition_that_shows_through_a_leg_is_no_ssd() {
	local leg
	leg=$(loop_disk 16M)
	test_disk origin 4M
	mdadm --create /dev/md/ssds --run --quiet --force --level=1 --metadata=1.0 -n 1 "$leg"
	sfdisk -q /dev/md/ssds <<<$'label: dos\n,8M'
	gcache_create --no-load -p back vol "$(realpath /dev/md/ssds)p1" /dev/mapper/origin
	mdadm --quiet --stop /dev/md/ssds
	partx -u "$leg"
	exits 1 'RAID member; use the array' gcache_load "${leg}p1"
	exits 1 'RAID member; use the array' gcache_create --wipe -p back vol "${leg}p1" /dev/mapper/origin
}

# Sets $first and $second, two partitions with one UUID.
twins() {
	first=$(loop_disk 12M) second=$(loop_disk 12M)
	sfdisk -q "$first" <<<$'label: gpt\n,8M'
	sfdisk -d "$first" | sfdisk -q "$second"
	first+=p1 second+=p1
}

is_held() { [[ $(ls -l "/proc/$!/fd/") == *"$1"* && $(wipefs -n -a "$1" 2>&1) == *busy* ]]; }

test_twin_origins() {
	local first second before
	twins
	test_disk ssd 4M
	test_disk spare 4M
	ssd=/dev/mapper/ssd origin=$second
	exits 1 'two paths to one disk' gcache_create -n -p back vol "$first" "$second"
	exits 0 "warning: $first has the same identity" create_cache back --no-watch
	before=$(</etc/gpucache/origins)
	exits 1 'same identity.*loaded cache vol' gcache_create -p back new /dev/mapper/spare "$first"
	exits 1 'same identity.*loaded cache vol' gcache_create -p back new "$first" /dev/mapper/spare
	expect_match "$(gcache_assemble --list)" " $second$"
	gcache_remove vol
	exits 1 'either may be the origin' gcache_create -p back new /dev/mapper/spare "$first"
	exits 1 'both .* either may be the origin' gcache_release vol
	exits 1 'both .*--origin' gcache_load "$ssd"
	expect_match "$(gcache_assemble --list)" ' -$'
	expect "$(</etc/gpucache/origins)" = "$before"
	gcache_assemble vol 2>said &
	eventually 10 is_held "$first"
	eventually 10 is_held "$second"
	grep -q 'either may be the origin' said
	gcache_load --no-watch --origin "$second" "$ssd"
	wait $!
}

test_twin_ssds() {
	local first second
	twins
	test_disk origin 4M
	test_disk copy 8M
	ssd=$first origin=/dev/mapper/origin
	create_cache thru --no-watch
	gcache_remove vol
	clone "$first" "$second"
	clone "$first" $copy
	exits 124 'either may be the newer' timeout $((3 * SLOWNESS)) gcache_assemble vol
	exits 1 'either may be the newer' gcache_release vol
	load_cache
	exits 1 'same identity.*loaded cache vol' gcache_destroy "$second"
	exits 0 'record of it stays' gcache_destroy $copy
	expect_record '^vol [^ ]* [^ ]* ssd='
}

test_a_loaded_cache_keeps_its_record_when_its_ssd_cannot_be_read() {
	test_disks 4M 4M
	test_disk copy 4M
	dirty_cache 64K
	clone "$ssd" $copy
	tell ssd fail read
	exits 0 'record of it stays' gcache_destroy --discard-dirty-data $copy
	expect_record '^vol '
}

test_salvage_from_a_log_that_cannot_be_read() {
	local a b
	test_disks 16M 4M
	create_cache back --no-watch
	hold_writeback
	write_data
	gcache_remove vol
	# The superblock's table of areas begins with the two mirrors. Page 1 has only the fingerprint.
	a=$((($(od -An -tu8 -j256 -N8 "$ssd") + 1) * 8)) b=$((($(od -An -tu8 -j272 -N8 "$ssd") + 1) * 8))
	dmsetup create holes <<-END
		0 $a linear $ssd 0
		$a 8 error
		$((a + 8)) $((b - a - 8)) linear $ssd $((a + 8))
		$b 8 error
		$((b + 8)) $((32768 - b - 8)) linear $ssd $((b + 8))
	END
	ssd=/dev/mapper/holes
	exits 1 'gcache_check --salvage' gcache_load "$ssd"
	unwritten ssd exits 4 'retired.*256 KiB to' gcache_check --salvage --drain "$ssd"
	blockio check "$origin"
	expect_record '^vol .*retired'
	unwritten origin exits 4 'retired' gcache_check --salvage --drain "$ssd"
	gcache_release vol
}

test_release_refuses_before_it_retires() {
	test_disks 4M 16M
	make_fs ext4 "$origin"
	create_cache thru --no-watch
	gcache_remove vol
	mount -o ro "$origin" mnt
	exits 1 'is mounted' gcache_release vol
	umount mnt
	dmsetup create vol --table '0 8 zero'
	exits 1 'taken' gcache_release vol
	expect "$(grep -c retired /etc/gpucache/origins)" = 0
}

test_a_load_that_is_refused_displaces_no_other_cache() {
	test_disks 4M 4M
	test_disk copy 4M
	dirty_cache 64K
	gcache_remove vol
	rm /etc/gpucache/origins
	poke "$origin" 100000 changed
	gcache_create --no-load -p thru other $copy "$origin"
	exits 1 'origin was changed' gcache_load "$ssd"
	expect "$(grep -c released /etc/gpucache/origins)" = 0
}

# killed_at_each CALLS PREPARE VERIFY COMMAND...: kills the command before each such system call in
# turn, and expects it to succeed when it is typed again.
killed_at_each() {
	local call count
	for call in $1; do
		for ((count = 1; ; count++)); do
			time_limit 120
			$2
			if strace -o /dev/null -e "inject=$call:signal=KILL:when=$count" -e "trace=$call" "${@:4}"; then
				$3
				break
			fi
			"${@:4}" || fail "${*:4} fails after a kill at $call number $count"
			$3
		done
		expect $count -gt 1
	done
}

has_new_version() {
	expect_record "^vol $(status_of vol uuid) .*version=v2"
	stop_cache
	dd if=copy.img of="$ssd" bs=1M oflag=direct status=none
	cp records /etc/gpucache/origins
}

killed_loads() {
	test_disks 4M 4M
	gcache_create --read-only-origin --dataset-version v1 --no-load vol "$ssd" "$origin"
	dd if="$ssd" of=copy.img bs=1M iflag=direct status=none
	cp /etc/gpucache/origins records
	killed_at_each "$1" true has_new_version gcache_load --no-watch --dataset-version v2 "$ssd"
}

format_cache() { create_cache thru --no-load --wipe; }
is_forgotten() { expect "$(grep -c ^vol /etc/gpucache/origins)" = 0; }
is_gone() { expect ! -e /sys/block/dm-2; }
is_bare() {
	expect_record '^vol .*retired'
	gcache_remove vol
	rm /etc/gpucache/origins
}

killed_endings() {
	test_disks 4M 4M
	killed_at_each "$1" format_cache is_forgotten gcache_destroy "$ssd"
	killed_at_each "$2" format_cache is_bare gcache_release vol
	format_cache
	killed_at_each "$2" 'gcache_load --no-watch /dev/mapper/ssd' is_gone gcache_remove vol
}

test_killed_loads() { killed_loads rename; }
test_killed_endings() { killed_endings rename unlink; }
soak_killed_loads() { killed_loads 'pwritev fdatasync rename unlink ioctl'; }
soak_killed_endings() { killed_endings 'pwritev fdatasync rename unlink write' 'unlink ioctl'; }

test_a_cache_from_the_initramfs_is_noted_on_a_host_without_any() {
	test_disks 8M 8M
	create_cache back --no-watch
	rm -r /etc/gpucache
	expect "$(gcache_assemble vol 2>&1 | grep -c 'cannot write' || true)" = 0
	expect -s "/etc/gpucache/origins.seen/$(status_of vol uuid)"
}
