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
