# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # The libraries set and use $vol, $ssd and $origin.
# An md RAID1 as the SSD. A cut takes from each leg what it likes.

mirrored_disks() {
	ssd=/dev/md/mirror origin=/dev/mapper/origin
	test_disk leg0 6M
	test_disk leg1 6M
	test_disk origin 6M
	mdadm --create $ssd --run --quiet --assume-clean --level=1 --raid-devices=2 --metadata=1.2 \
		--bitmap=none /dev/mapper/leg[01]
}

mirror_says() { [ "$(<"$(md_folder "$ssd")/md/$1")" = "$2" ]; }
tell_mirror() { echo "$2" >"$(md_folder "$ssd")/md/$1"; }

finish_resync() {
	tell_mirror sync_action idle
	eventually 60 mirror_says resync_start none
	eventually 60 mirror_says degraded 0
	eventually 60 mirror_says sync_action idle
}

# The resync is held, as if it had not yet got to the cache's metadata.
boot_mirror() {
	cut_power_in 0
	stop_cache
	mdadm --stop --quiet "$ssd"
	power_on
	mdadm --assemble --quiet --readonly "$ssd" /dev/mapper/leg[01]
	tell_mirror sync_action frozen
	mdadm --readwrite "$ssd"
	# It stays marked active, as under steady writes.
	tell_mirror safe_mode_delay 0
}

legs_differ() { ! cmp -s <(read_leg 0) <(read_leg 1); }
read_leg() { dd if="/dev/mapper/leg$1" bs=1M skip=1 iflag=direct status=none; }

# Recovery has read leg 0. Then either that fails, or it is write-mostly, and md copies leg 1 over it.
turn_to_leg_1() {
	if [ "$1" = failed ]; then
		mdadm --quiet "$ssd" --fail /dev/mapper/leg0 --remove /dev/mapper/leg0
	else
		tell_mirror rd0/state writemostly
		finish_resync
	fi
}

mend_mirror() {
	if [ "$1" = failed ]; then
		mdadm --zero-superblock /dev/mapper/leg0
		mdadm --quiet "$ssd" --add /dev/mapper/leg0
		finish_resync
	else
		tell_mirror rd0/state -writemostly
	fi
}

# Half of the requests are flushes, so that most cuts fall into a commit.
cut_mirror() {
	cut_power_in $((10 + RANDOM % 200))
	stress 400 threads=2 reads=10 flushes=45 bs=16K
	boot_mirror
	! legs_differ || differed=$((differed + 1))
	load_cache
	blockio recover "$vol"
	stress 20 flushes=20 bs=16K
	turn_to_leg_1 "$1"
	stop_cache
	load_cache
	blockio check "$vol"
	mend_mirror "$1"
}

mirror_cuts() {
	local cut differed=0 fates=(failed write-mostly)
	mirrored_disks
	create_cache back --no-watch
	tell_mirror safe_mode_delay 0
	for ((cut = 0; cut < $1 || (!differed && cut < $1 + 20); cut++)); do
		time_limit 120
		cut_mirror "${fates[cut % 2]}"
	done
	note "$cut cuts, after $differed of which the legs differed"
	expect "$differed" -gt 0
	expect_whole
}

test_cuts() { mirror_cuts 4; }
soak_cuts() { mirror_cuts 100; }

fsync_reads() {
	tell vol reset_stats
	blockio write "$vol" at=1M length=4K flush=1
	status_of vol ssd_reads
}

test_only_a_single_ssd_is_read_back() {
	mirrored_disks
	dmsetup create slice --table "0 8192 linear $ssd 0"
	ssd=/dev/mapper/slice
	create_cache back --no-watch
	expect_status ssd_mirrored = 1
	expect "$(fsync_reads)" = 0

	# As by pvmove, under the running cache.
	dmsetup suspend vol
	test_disk single 4M
	dd if="$ssd" of=/dev/mapper/single bs=1M iflag=direct oflag=direct conv=fsync status=none
	dmsetup reload slice --table '0 8192 linear /dev/mapper/single 0'
	dmsetup resume slice
	dmsetup resume vol
	eventually 20 is ssd_mirrored = 0
	expect "$(fsync_reads)" = 1
	expect_whole
}
