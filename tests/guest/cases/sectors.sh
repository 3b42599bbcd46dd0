# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# Sector sizes, odd requests, and the volume's geometry.

geometry() { blockdev --getsize64 --getss --getpbsz --getiomin --getioopt --getalignoff "$1" | xargs; }

# The stress has odd offsets and lengths, in buffers that are aligned to 512 bytes only.
pairing() {
	local mode
	test_disks 6M 10M "$1" "$2"
	blockio write "$origin"
	create_cache back
	expect "$(geometry "$vol")" = "$(geometry "$origin")"
	for mode in around thru back; do
		tell vol mode $mode
		stress 700 bs=64K discards=1
	done
	crash_and_load
	blockio recover "$vol"
	expect_whole
}

test_ssd_512_origin_512() { pairing 512 512; }
test_ssd_512_origin_4096() { pairing 512 4096; }
test_ssd_4096_origin_512() { pairing 4096 512; }
test_ssd_4096_origin_4096() { pairing 4096 4096; }

# The NVMe driver, unlike a test disk, cares where each piece of a buffer begins and ends.
test_nvme_with_4096_byte_sectors() {
	real_devices
	nvme-format "$ssd" 4096
	expect "$(blockdev --getss "$ssd")" = 4096
	create_cache back -s 8m
	stress 1500 size=12M
	expect_whole
	nvme-format "$ssd" 512
}

# dm-crypt fails a buffer that is cut within one of its sectors. These writes wait for each other.
test_whole_pages_at_odd_sectors_reach_an_encrypted_ssd() {
	test_disks 16M 8M
	dmsetup create crypt --table "0 32768 crypt aes-xts-plain64 $(printf '%064d' 1) 0 $ssd 0 1 sector_size:4096"
	ssd=/dev/mapper/crypt create_cache back
	fio --name=odd --filename="$vol" --direct=1 --ioengine=libaio --iodepth=32 --rw=write --bs=16k \
		--offset=1049088 --size=1m --verify=crc32c --output=fio.log
	expect_status ssd_write_errors = 0 uncached_writes = 0
}

test_odd_buffers_on_nvme() {
	real_devices
	create_cache back -s 8m
	stress 1000 size=12M bs=2M
	expect_whole
}

small_blocks() {
	test_disks 16M 320M 4096 512
	make_fs "$1" "$origin" "${@:2}"
	create_cache back
	churn_files 25
	crash_and_load
	expect_files "$1" "$vol"
	gcache_remove --drain vol
	expect_files "$1" "$origin"
}

test_xfs_with_512_byte_sectors() { small_blocks xfs -s size=512 -b size=1024; }
test_ext4_with_1k_blocks() { small_blocks ext4 -b 1024; }

test_small_reads_hit() {
	local sector_size
	for sector_size in 512 4096; do
		test_disks 8M 4M $sector_size 512
		rm -f model
		blockio write "$origin"
		create_cache thru --no-watch
		warm_cache at=1049088 length=150K bs=1536
		expect_hits at=1049088 length=150K bs=512
		gcache_remove vol
		gcache_destroy "$ssd"
		dmsetup remove ssd origin
	done
}

test_partial_last_block() {
	local mode size=$(((1 << 20) + 3 * 512))
	test_disks 6M $size
	blockio write "$origin"
	create_cache back
	expect "$(blockdev --getsize64 "$vol")" = $size
	for mode in around thru back; do
		tell vol mode $mode
		stress 300 at=1008K bs=16K discards=2
		blockio write "$vol" at=$((size - 512)) flush=1
		crash_and_load
		blockio recover "$vol"
	done
	expect_whole
	expect "$(status_of origin errors)" = 0
}

# The windows would fall on each other if a sector or block number lost its upper bits.
test_huge_origin() {
	local base bases=(0 2T 16T 1024T $(((4096 << 40) - (4 << 20))))
	test_disks 12M 4096T
	create_cache back
	for base in "${bases[@]}"; do stress 300 model="at$base" base="$base" size=4M; done
	stop_cache
	load_cache
	for base in "${bases[@]}"; do blockio check "$vol" model="at$base"; done
	drain_cache
	stop_cache
	for base in "${bases[@]}"; do blockio check "$origin" model="at$base"; done
}

# Four disks, so that a stripe is not a power of two.
test_raid_hints_are_unchanged() {
	local member
	for member in hdd{0..3}; do test_disk "$member" 8M; done
	raid5 raid /dev/mapper/hdd[0-3]
	test_disk ssd 8M 4096
	ssd=/dev/mapper/ssd origin=/dev/md/raid
	create_cache back
	expect "$(blockdev --getioopt "$origin")" = $((3 * 128 << 10))
	expect "$(geometry "$vol")" = "$(geometry "$origin")"
	stress 1000 bs=1M
	expect_whole
}

# The sectors are equal, and only the SSD's DMA alignment says that it cannot take these buffers.
test_odd_buffers_reach_an_encrypted_ssd_with_the_origins_sector_size() {
	test_disks 16M 8M 512 4096
	dmsetup create crypt --table "0 32768 crypt aes-xts-plain64 $(printf '%064d' 1) 0 $ssd 0 1 sector_size:4096"
	ssd=/dev/mapper/crypt create_cache back --no-watch
	stress 300 bs=32K
	expect_status ssd_write_errors = 0
	expect_status ssd_read_errors = 0
	expect_whole
}
