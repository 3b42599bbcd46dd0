# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# The main job on real drivers: an NVMe SSD in front of an md RAID5, with far more data than cache.

fio_verifies() {
	real_devices
	create_cache "$1" -s 8m
	local job=(--name=job --direct=1 --ioengine=libaio --iodepth=16 --size=48m --rw=randwrite
		--bsrange=4k-256k --verify=xxhash --verify_fatal=1 --randseed="$SEED" --minimal)
	fio "${job[@]}" --filename="$vol" --verify_backlog=32 --fsync=50
	expect_status read_bytes -ge $((40 << 20))
	expect_status used_bytes -gt 0
	gcache_remove vol
	gcache_load "$ssd"
	fio "${job[@]}" --filename="$vol" --verify_only
	gcache_remove --drain vol
	fio "${job[@]}" --filename="$origin" --verify_only
}

test_fio_back() { fio_verifies back; }
test_fio_thru() { fio_verifies thru; }
test_fio_around() { fio_verifies around; }

# The filesystem is there before the cache, and is whole without it afterwards.
filesystem_survives() {
	real_devices 160
	make_fs "$1" "$origin"
	create_cache back -s 16m
	churn_files 60
	eventually 60 is cleanings -gt 0
	gcache_remove vol
	gcache_load "$ssd"
	expect_files "$1" "$vol"
	gcache_remove --drain vol
	expect_files "$1" "$origin"
}

test_ext4() { filesystem_survives ext4; }
test_xfs() { filesystem_survives xfs; }

test_killed_guest() {
	real_devices
	make_fs ext4 "$origin"
	create_cache back -s 64m
	hold_writeback
	mount "$vol" mnt
	fileio churn mnt seed="$SEED" ops=20
	expect_status dirty_bytes -gt $((1 << 20))
	cp ledger /out/ledger
	cp -r /usr/include mnt &
	await_progress 1
	kill_guest after_killed_guest
}

after_killed_guest() {
	ssd=/dev/nvme0n1 origin=/dev/md/renamed
	mv /out/ledger .
	mdadm --assemble --quiet "$origin" /dev/vd[abc]
	gcache_load "$ssd"
	expect_status dirty_bytes -gt $((1 << 20))
	expect_files ext4 "$vol"
	gcache_remove --drain vol
	expect_files ext4 "$origin"
}

# Nothing is removed or unmounted, and draining would take hours.
test_reboot_with_a_dirty_cache_on_a_slow_array() {
	real_devices
	dmsetup create slow --table "0 $(blockdev --getsz "$origin") delay $origin 0 0"
	origin=/dev/mapper/slow
	create_cache back -s 64m --no-watch
	dmsetup reload slow --table "0 $(blockdev --getsz $origin) delay /dev/md/raid 0 0 /dev/md/raid 0 3600000"
	dmsetup resume slow
	blockio write "$vol" base=1M size=16M flush=1
	tell vol drain
	cp model /out/model
	time_limit 60
	reboot_guest after_reboot
}

after_reboot() {
	ssd=/dev/nvme0n1 origin=/dev/md/raid
	mv /out/model .
	mdadm --assemble --quiet "$origin" /dev/vd[abc]
	load_cache
	expect_status dirty_bytes = $((16 << 20))
	expect_whole
}

# With no shutdown hook, md's notifier comes before ours, and finds writeback at work.
test_reboot_amid_writeback_leaves_the_array_clean() {
	local disk
	ssd=/dev/nvme0n1 origin=/dev/md/raid
	nvme-format $ssd 512
	for disk in a b c; do
		blkdiscard --force /dev/vd$disk 2>/dev/null
		dmsetup create slow$disk --table "0 65536 delay /dev/vd$disk 0 0 /dev/vd$disk 0 300"
	done
	raid5 raid /dev/mapper/slow[abc]
	create_cache back -s 64m --no-watch
	hold_writeback
	blockio write "$vol" base=1M size=16M flush=1
	cp model /out/model
	tell vol drain
	eventually 30 is disk_writes -gt 0
	time_limit 60
	reboot_guest expect_clean_array
}

expect_clean_array() {
	ssd=/dev/nvme0n1 origin=/dev/md/raid
	expect "$(mdadm --examine /dev/vd[abc] | grep -c ' State : clean')" = 3
	mv /out/model .
	mdadm --assemble --quiet "$origin" /dev/vd[abc]
	load_cache
	expect_status dirty_bytes -gt 0
	expect_whole
}

# Overlapping requests of all sizes race with fills, eviction and writeback on disks that reorder.
races() {
	test_disks 6M 12M
	blockio write "$origin"
	create_cache "$1"
	tell ssd delay 6
	tell origin delay 20
	stress "$2" threads=24 discards=1
	expect_status fills -gt 0
	expect_status read_hits -gt 0
	expect_whole
}

test_races_back() { races back 3000; }
test_races_thru() { races thru 2000; }
test_races_around() { races around 2000; }
soak_races_back() { time_limit 900 && races back 40000; }
soak_races_thru() { time_limit 900 && races thru 20000; }
soak_races_around() { time_limit 900 && races around 20000; }

# dm-crypt decrypts in place, in the very pages that a careless cache would fill itself from.
test_races_under_dm_crypt() {
	test_disks 6M 8M
	create_cache back
	dmsetup create plain --table "0 16384 crypt aes-xts-plain64 $(printf '%064x' "$SEED") 0 $vol 0"
	blockio write /dev/mapper/plain
	drain_cache
	tell vol drop_clean
	tell origin delay 20
	vol=/dev/mapper/plain stress 1000 threads=16 bs=64K
	expect_status fills -gt 0
	blockio check /dev/mapper/plain
}

# Writers race for the same blocks, so any of them may win, but the same one on both devices.
test_racing_writes_reach_both_devices_alike() {
	test_disks 8M 1M
	create_cache thru
	tell ssd delay 10
	tell origin delay 10
	fio --name=job --filename="$vol" --direct=1 --ioengine=libaio --iodepth=32 --rw=randwrite \
		--bsrange=512-64k --norandommap --refill_buffers --io_size=16m --randseed="$SEED" --minimal
	cp "$vol" cached
	expect_status read_hits -gt 0
	stop_cache
	cmp cached "$origin"
}
