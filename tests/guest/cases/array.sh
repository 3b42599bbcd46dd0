# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# What md's RAID5 gets from the cache.

member_reads() { echo $(($(status_of hdd0 reads) + $(status_of hdd1 reads) + $(status_of hdd2 reads))); }

test_default_stripe_cache_is_enlarged_and_a_chosen_one_is_kept() {
	test_array 8M 8M
	raid5 other "$(loop_disk 4M)" "$(loop_disk 4M)" "$(loop_disk 4M)"
	dmsetup create part --uuid TEST-part --table "0 16384 linear $origin 0"
	origin=/dev/mapper/part
	create_cache back --no-watch
	expect "$(<"$(stripe_cache)")" = 4096
	expect "$(cat /sys/block/md*/md/stripe_cache_size | sort -n | xargs)" = '256 4096'
	gcache_remove vol
	echo 300 >"$(stripe_cache)"
	gcache_load --no-watch "$ssd"
	expect "$(<"$(stripe_cache)")" = 300
	gcache_remove vol
	echo 256 >"$(stripe_cache)"
	gcache_load --no-watch "$ssd"
	expect "$(<"$(stripe_cache)")" = 4096
}

test_stripe_cache_stays_small_during_a_reshape() {
	test_array 8M 12M
	test_disk hdd3 12M
	create_cache back --no-load
	mdadm --quiet "$origin" --add /dev/mapper/hdd3
	echo 1 | tee "$(md_folder)"/md/sync_speed_{min,max}
	MDADM_NO_SYSTEMCTL=1 mdadm --grow --quiet "$origin" --raid-devices=4
	gcache_load --no-watch "$ssd"
	expect "$(<"$(stripe_cache)")" = 256
	echo 1000000 | tee "$(md_folder)"/md/sync_speed_{max,min}
	eventually 120 reshape_has_ended
	gcache_remove vol
	gcache_load --no-watch "$ssd"
	expect "$(<"$(stripe_cache)")" = 4096
}

test_writeback_with_the_default_chunk_reads_nothing() {
	local reads
	CHUNK_KIB=512 test_array 64M 16M
	dirty_cache 16M
	reads=$(member_reads)
	drain_cache
	expect "$(member_reads)" = "$reads"
	expect_whole
}

test_failed_part_of_a_stripe_fails_its_write() {
	local member
	test_array 8M 8M
	create_cache around --no-watch
	for member in hdd{0,1,2}; do tell "$member" fail write 4096 128; done
	refused 'Input/output error' blockio write "$vol" at=1M length=8M bs=1M
	expect_status disk_write_errors -gt 0
}

# Three quarters of each of 8 stripes, which begin $1 KiB into the volume.
dirty_parts_of_stripes() {
	local stripe
	hold_writeback
	for stripe in {1..8}; do
		blockio write "$vol" at=$(($1 + stripe * 256))K length=192K
	done
}

# padded_by_a_drain [KIB]
padded_by_a_drain() {
	dirty_parts_of_stripes "${1:-0}"
	tell vol drop_clean
	tell vol reset_stats
	drain_cache
	status_of vol padded_bytes
}

expect_no_padding() {
	expect_status padding = 0
	expect "$(padded_by_a_drain)" = 0
	expect_status disk_write_bytes = $((8 * 192 << 10))
}

# Each member read of a stripe that md got in part would come on top of our own 8.
expect_exact_padding() {
	local reads
	expect_status padding = 1
	expect_status stripe_bytes = $((256 << 10))
	expect_status stripe_offset_bytes = $(($1 << 10))
	reads=$(member_reads)
	expect "$(padded_by_a_drain $((256 - $1)))" = $((8 * 64 << 10))
	expect $(($(member_reads) - reads)) = 8
}

test_padding_stops_for_the_setting_and_for_a_lost_disk() {
	test_array 256M 8M
	create_cache back --no-watch
	expect_exact_padding 0
	gcache_ctl vol set pad_stripes=0
	expect_no_padding
	gcache_ctl vol set pad_stripes=1
	expect_status padding = 1
	mdadm --quiet "$origin" --fail /dev/mapper/hdd1
	expect_no_padding
	expect_whole
}

test_array_with_a_partial_parity_log_is_not_padded() {
	ssd=/dev/mapper/ssd origin=/dev/md/raid
	test_disk ssd 32M
	mdadm --create $origin --run --quiet --assume-clean --level=5 --chunk=128 --consistency-policy=ppl \
		--raid-devices=3 "$(loop_disk 12M)" "$(loop_disk 12M)" "$(loop_disk 12M)"
	create_cache back --no-watch
	expect_no_padding
	mdadm --grow --quiet $origin --consistency-policy=resync
	expect_status padding = 1
}

test_arrays_without_parity_are_not_padded() {
	local level
	test_disk ssd 32M
	ssd=/dev/mapper/ssd origin=/dev/md/raid
	for level in 0 10; do
		mdadm --create $origin --run --quiet --assume-clean --level=$level --chunk=128 \
			--raid-devices=4 "$(loop_disk 8M)" "$(loop_disk 8M)" "$(loop_disk 8M)" "$(loop_disk 8M)"
		create_cache back --no-watch --wipe
		expect_no_padding
		gcache_remove vol
		gcache_destroy $ssd
		mdadm --stop --quiet $origin
		rm model
	done
}

test_padding_follows_a_partition_and_a_dm_device() {
	test_array 256M 8M
	sfdisk --quiet "$origin" <<<'2176,8M'
	origin=$(realpath "$origin")p1
	create_cache back --no-watch
	expect_exact_padding 64
	expect_whole
	gcache_destroy "$ssd"
	rm model

	dd if=/dev/zero of=/dev/md/raid bs=1M count=12 oflag=direct status=none
	dmsetup create slice --uuid TEST-slice --table '0 16384 linear /dev/md/raid 2432'
	origin=/dev/mapper/slice
	create_cache back --no-watch
	expect_exact_padding 192
	# Plain dmsetup does not say where the slice lies.
	stop_cache
	load_cache
	expect_no_padding
	expect_whole
}

# md's io_opt is then a multiple of the members', and no longer one stripe.
test_optimal_size_of_the_members_is_no_stripe() {
	local member
	test_disk ssd 256M
	test_disk pair 64M
	ssd=/dev/mapper/ssd origin=/dev/md/raid
	for member in 0 1 2; do
		dmsetup create hdd$member --table "0 15360 striped 2 1536 /dev/mapper/pair $((member * 32768)) /dev/mapper/pair $((member * 32768 + 15360))"
	done
	raid5 raid /dev/mapper/hdd[012]
	expect "$(blockdev --getioopt $origin)" -gt $((256 << 10))
	create_cache back --no-watch
	expect_status stripe_bytes = $((256 << 10))
	expect "$(padded_by_a_drain)" = $((8 * 64 << 10))
}

# These take the array's folder in $md, and start no program. On the debug kernel a few programs take
# longer than the 5 s for which the cache distrusts a thawed array.
count_reads() { read -r array_reads _ <"$md/stat"; }
array_has_read() { count_reads && ((array_reads >= $1)); }

sync_action() { echo "$1" >"$md/md/sync_action"; }

# Between mdadm's freeze and the reshape, md shows "idle", and its reads cannot be trusted.
test_read_that_meets_the_start_of_a_reshape_is_repeated() {
	local md array_reads before reader thawer member
	test_array 16M 8M
	test_disk hdd3 8M
	blockio write "$origin" flush=1
	mdadm --quiet "$origin" --add /dev/mapper/hdd3
	create_cache back --no-watch
	tell vol set read_around=0
	md=$(md_folder)
	count_reads
	before=$array_reads
	sync_action frozen
	echo 4 >"$md/md/raid_disks"
	for member in "$md"/md/dev-*; do
		echo $(($(<"$member/offset") - 512)) >"$member/new_offset"
	done
	sync_action idle
	blockio check "$vol" at=1M length=64K &
	reader=$!
	eventually 20 array_has_read $((before + 1))
	# Each thaw renews the wait.
	until [ -e enough ]; do sync_action frozen && sleep 0.2 && sync_action idle && sleep 0.2; done &
	thawer=$!
	sleep 1
	expect_status fills = 0
	touch enough
	wait $thawer
	sync_action reshape
	wait $reader
	count_reads
	expect "$array_reads" = $((before + 2))
	expect_status disk_read_errors = 0
	expect_whole
}

test_reads_go_on_after_a_thaw_without_a_reshape() {
	local md
	test_array 16M 8M
	md=$(md_folder)
	blockio write "$origin" flush=1
	create_cache back --no-watch
	sync_action frozen
	blockio check "$vol" at=1M length=64K
	sync_action idle
	blockio check "$vol" at=12M length=64K
	expect_status disk_read_errors = 0
}

reshape_has_ended() { [ "$(<"$(md_folder)/md/reshape_position")" = none ]; }

reshape_is_past() {
	local position
	position=$(<"$(md_folder)/md/reshape_position")
	[ "$position" = none ] || [ "$position" -gt "$1" ]
}

# grow_under_load MDADM-OPTION: misses, padding and partial blocks all read the array meanwhile.
grow_under_load() {
	local member readers
	# As on real disks, there is more room to move the data into than the stripe cache holds.
	DATA_OFFSET=8M test_array 48M 19M
	test_disk hdd3 19M
	blockio write "$origin" flush=1
	create_cache back --no-watch
	tell vol set read_around=0 dirty_limit_percent=4
	mdadm --quiet "$origin" --add /dev/mapper/hdd3
	# md writes where it has only just begun to read. A large stripe cache, or disks that reorder,
	# ruin a bare array too. So this is as the guide says, and these are slow but keep the order.
	echo 256 >"$(stripe_cache)"
	for member in 0 1 2; do tell hdd$member rate $((3000 - 1000 * member)); done
	# Apart, since a miss beside a write is not cached, and then gets what the bare array gives.
	blockio stress "$vol" seed=$RANDOM at=8M threads=8 writes=0 fuas=0 flushes=0 bs=32K >/dev/null &
	readers=$!
	start_load at=4M length=4M threads=4 reads=0 writes=30 fuas=0 flushes=1 bs=32K
	await_progress 10
	MDADM_NO_SYSTEMCTL=1 mdadm --grow --quiet "$origin" "$1"
	[ "$(status_of vol padding)" = 0 ] || reshape_has_ended
	echo 100000 >"$(md_folder)/md/sync_speed_min"
	eventually 120 reshape_is_past 8192
	# With no rate at all, new requests would overtake those that wait.
	for member in 0 1 2; do tell hdd$member rate 1000000; done
	await_progress 10
	stop_load
	kill "$readers"
	wait "$readers"
	expect_status uncached_reads = 0
	eventually 120 reshape_has_ended
	expect_status stripe_bytes = $(($2 << 10))
	expect_whole
}

test_grow_by_a_disk_under_load() { grow_under_load --raid-devices=4 384; }
soak_new_chunk_size_under_load() { grow_under_load --chunk=256 512; }

test_pause_waits_for_the_running_batch() {
	local writes
	test_disks 32M 32M
	dirty_cache 8M
	tell origin rate 2048
	tell vol drain
	eventually 20 is disk_writes -gt 0
	tell vol pause_writeback
	expect_status cleaned_bytes = "$(status_of vol disk_write_bytes)"
	expect_status dirty_bytes -gt 0
	writes=$(status_of origin writes)
	sleep 2
	expect "$(status_of origin writes)" = "$writes"
	tell origin rate 0
	tell vol resume_writeback
	expect_whole
}
