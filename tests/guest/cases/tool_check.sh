# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# gcache_check --drain on devices that fail. tests/tools has the rest, on images.

# Makes the SSD fail reads of the volume's 4 KiB block at 512 KiB, which has to be cached.
fail_one_block() {
	local offset
	poke "$vol" $((512 << 10)) 'the block that fails'
	offset=$(dd if="$ssd" bs=1M iflag=direct status=none | grep -abo 'the block that fails')
	tell ssd fail read $((${offset%%:*} / 512)) 8
}

test_drain_needs_no_module_and_survives_cuts() {
	local cut
	test_disks 16M 32M
	records_on_disk
	dirty_cache 3M
	power_cycle
	rmmod dm-gpucache
	# shellcheck disable=SC2064 # The path is known now.
	trap "insmod $MODULE" EXIT
	for cut in 4 12 20 28 36; do
		cut_power_in $cut
		gcache_check --drain "$ssd" || true
		power_cycle
	done
	gcache_check --drain "$ssd" || expect $? = 1
	cut_power_in 0
	power_on
	blockio check "$origin" length=3M
}

test_drain_from_an_unwritable_ssd() {
	test_disks 16M 32M
	dirty_cache 3M
	gcache_remove vol
	blockdev --setro "$ssd"
	tell origin fail write 4096 8
	exits 8 'only copied.*cannot write to the origin' gcache_check --drain "$ssd"
	tell origin heal
	blockdev --setrw "$ssd"
	tell ssd fail write
	exits 0 'only copied.*origin is whole' gcache_check --drain "$ssd"
	blockio check "$origin" length=3M
	expect_record '^vol .*retired'
	unwritten origin exits 0 'origin is whole' gcache_check --drain "$ssd"
}

test_lost_data_is_reported_and_retried() {
	test_disks 16M 32M
	dirty_cache 1M
	fail_one_block
	exits 1 'cannot be read from the SSD.*list-lost' gcache_remove --drain vol
	expect_json "$(gcache_ctl vol list-lost --json)" '. == [{start_sector: 1024, sectors: 8}]'
	exits 2 'CRITICAL.*lost' gcache_stat --check vol
	exits 1 'cannot be read' gcache_ctl vol retry-lost
	exits 1 'vol keeps its SSD' gcache_ctl vol detach
	expect_status target_mode = back
	gcache_remove vol
	exits 4 'origin has older data.* lost$' gcache_check --drain --list-dirty "$ssd"
	blockdev --setro "$ssd"
	exits 4 '4.0 KiB of dirty data cannot be read.* 1024 +8 lost$' gcache_check --drain --list-dirty "$ssd"
	blockdev --setrw "$ssd"
	tell ssd heal
	gcache_check --drain "$ssd"
	blockio check "$origin" length=512K
	expect "$(dd if="$origin" bs=1 skip=512K count=20 status=none)" = 'the block that fails'
}
