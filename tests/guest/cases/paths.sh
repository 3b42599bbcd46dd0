# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # The libraries set and use $vol, $ssd and $origin.
# Which device gets which I/O, and in how many requests. These count; they measure no time.

# during DISK KEY COMMAND...: prints by how much the command raised a counter.
during() {
	local before
	before=$(status_of "$1" "$2")
	"${@:3}" >&2
	echo $(($(status_of "$1" "$2") - before))
}

test_back_leaves_the_origin_alone() {
	test_disks 16M 16M
	create_cache back
	hold_writeback
	expect "$(during origin flushes blockio write "$vol" at=1M length=4M flush=1)" = 0
	expect "$(status_of origin writes)" = 0
	expect_status write_hit_bytes = $((4 << 20))
	expect_hits at=1M length=4M
}

test_thru_writes_both_devices() {
	test_disks 16M 16M
	create_cache thru
	blockio write "$vol" length=4M
	blockio check "$origin"
	expect_status dirty_bytes = 0
	tell vol commit
	expect_hits length=4M
}

test_around_caches_only_reads() {
	test_disks 16M 16M
	create_cache around
	warm_cache length=4M
	blockio write "$vol" length=4M
	blockio check "$origin"
	expect "$(tell vol resident 0 8192)" = 'cached_bytes=0 dirty_bytes=0 pinned_bytes=0'
	warm_cache length=4M
	expect_hits length=4M
}

test_large_requests_stay_large() {
	test_disks 64M 64M
	create_cache back
	hold_writeback
	# A buffer of scattered pages may itself take two bios for each MiB.
	expect "$(during ssd writes blockio write "$vol" at=1M length=16M)" -le 40
	expect "$(during ssd reads blockio check "$vol" at=1M length=16M)" -le 32
	# Writeback comes in adjacent requests of 256 KiB.
	expect "$(during origin writes drain_cache)" -le 64
	tell vol drop_clean
	expect "$(during origin reads warm_cache at=1M length=16M)" -le 48
	expect "$(during ssd reads expect_hits at=1M length=16M)" -le 32
}

test_hits_write_nothing() {
	test_disks 16M 16M
	create_cache thru
	warm_cache length=4M
	# The last commit is sealed about a second later.
	sleep $((3 * SLOWNESS))
	expect "$(during ssd writes expect_hits length=4M bs=16K)" = 0
}

test_concurrent_flushes_share_commits() {
	local flushes commits
	test_disks 32M 16M
	create_cache back
	hold_writeback
	tell ssd delay 40
	fio --name=job --filename="$vol" --direct=1 --rw=randwrite --bs=4k --offset=1m --fdatasync=1 \
		--numjobs=16 --thread --number_ios=25 --group_reporting --minimal
	flushes=$(status_of vol flushes) commits=$(status_of vol commits)
	note "$flushes flushes took $commits commits"
	expect "$flushes" -ge 300
	expect $((3 * commits)) -le "$flushes"
}

test_writeback_is_in_origin_order() {
	test_disks 64M 256M
	create_cache back
	hold_writeback
	stress 600 bs=16K reads=0 fuas=0 flushes=0 at=1M size=256M
	expect "$(during origin backward_writes drain_cache)" -le 10
	expect "$(status_of origin writes)" -ge 200
	expect "$(status_of origin flushes)" -le 50
}

test_eviction_and_writeback_run_under_load() {
	test_disks 6M 32M
	create_cache back
	start_load bs=64K
	eventually 60 is cleanings -gt 200
	eventually 60 is replacements -gt 200
	stop_load
	expect_whole
}

# No flush from above, and a cut in place of a stop.
test_clean_fills_are_durable_within_30_seconds() {
	test_disks 16M 16M
	blockio write "$origin" flush=1
	create_cache thru
	blockio check "$vol" length=4M
	blockio write "$vol" at=4M length=1M
	sleep 30
	expect_status flushes = 0
	crash_and_load
	expect_status dirty_bytes = 0
	expect_hits length=5M
}

test_warm_after_a_stop_in_every_mode() {
	local mode
	test_disks 16M 4M
	blockio write "$origin" flush=1
	create_cache back
	for mode in back thru around; do
		tell vol mode $mode
		tell vol drop_clean
		blockio check "$vol"
		eventually 30 is filling_bytes = 0
		stop_cache
		load_cache
		expect_status mode = $mode
		expect_hits
	done
}

test_limit_that_was_set_on_the_origin_cuts_no_hit() {
	ssd=/dev/mapper/ssd origin=$(loop_disk 16M)
	test_disk ssd 16M
	echo 64 >"/sys/block/${origin##*/}/queue/max_sectors_kb"
	create_cache back --no-watch
	expect "$(blockdev --getmaxsect "$vol")" = 2048
}

test_io_uring_needs_no_worker_threads() {
	local trace=/sys/kernel/debug/tracing
	needs IO_URING
	real_devices
	create_cache back -s 16m --no-watch
	echo 1 >$trace/events/io_uring/io_uring_queue_async_work/enable
	echo >$trace/trace
	fio --name=ring --filename="$vol" --direct=1 --ioengine=io_uring --iodepth=8 --rw=randwrite --bs=16k \
		--offset=1m --size=2m --verify=crc32c --output=fio.log
	fio --name=ring --filename="$vol" --direct=1 --ioengine=io_uring --iodepth=8 --rw=randread --bs=16k \
		--offset=32m --size=64m --io_size=1m --output=fio.log
	echo 0 >$trace/events/io_uring/io_uring_queue_async_work/enable
	expect "$(grep -c io_uring_queue_async_work $trace/trace)" -lt 20
	expect_status ssd_write_errors = 0
	expect_status disk_read_errors = 0
}

# in_job COMMAND...: in a cgroup of its own.
in_job() { (echo "$BASHPID" >cgroup/job/cgroup.procs && "$@"); }

# job_bytes DEVICE rbytes|wbytes
job_bytes() { grep "^$(stat -Lc %Hr:%Lr "$1") " cgroup/job/io.stat | grep -oP "$2=\\K\\d+"; }

test_misses_and_write_through_are_charged_to_their_cgroup() {
	needs BLK_CGROUP
	test_disk ssd 16M
	ssd=/dev/mapper/ssd origin=$(loop_disk 16M)
	create_cache thru --no-watch
	tell vol set read_around=0
	mkdir cgroup
	mount -t cgroup2 none cgroup
	echo +io >cgroup/cgroup.subtree_control
	mkdir -p cgroup/job
	in_job blockio check "$vol" at=1M length=1M
	in_job blockio write "$vol" at=4M length=2M
	expect_status fill_bytes -ge $((1 << 20))
	expect "$(job_bytes "$origin" rbytes)" = $((1 << 20))
	expect "$(job_bytes "$origin" wbytes)" = $((2 << 20))
	rmdir cgroup/job
}
