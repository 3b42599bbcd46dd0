# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# Too little memory. The guest has 2 GiB.

test_oversized_cache_is_refused_before_any_write() {
	test_disks 8T 64T
	refused '[0-9.]+ ?GiB' create_cache back
	expect "$(status_of ssd writes)" = 0
}

# A tmpfs file is pushed out to swap, and compared after it has come back. The disks are QEMU's,
# which need no memory of the guest's.
swaps() {
	local available sum i
	time_limit 900
	real_devices 256
	create_cache back -s 32m
	mkswap --quiet "$vol"
	swapon "$vol"
	mount -t tmpfs -o size=1g tmpfs mnt
	echo 200 >/proc/sys/vm/swappiness
	available=$(awk '/^MemAvailable/ { print int($2 / 1024) }' /proc/meminfo)
	insmod "$BUILD/guest/$KERNEL/testdisk/ballast.ko" mib=$((available - 16))

	head -c 1M /dev/urandom >piece
	sum=$(for ((i = 0; i < ${1%M}; i++)); do echo piece; done | xargs cat | tee mnt/file | cksum)
	expect_status write_bytes -gt $((32 << 20))
	note "$(($(status_of vol write_bytes) >> 20)) MiB were swapped out"
	expect "$(cksum <mnt/file)" = "$sum"
	expect_status read_bytes -gt $((32 << 20))
	expect_status checksum_errors = 0
	rmmod ballast
	umount mnt
	swapoff "$vol"
}

test_swap_on_the_volume_under_pressure() { swaps 96M; }
soak_swap_on_the_volume_under_pressure() { swaps 450M; }

# fail_allocations PERCENT: of those that may fail and have the module on their stack.
fail_allocations() {
	local injector start size
	trap 'fail_allocations 0' EXIT
	read -r _ size _ _ _ start _ < <(grep '^dm_gpucache ' /proc/modules)
	echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
	echo N >/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem
	for injector in /sys/kernel/debug/{failslab,fail_page_alloc}; do
		echo 0 >"$injector/verbose"
		echo N >"$injector/ignore-gfp-wait"
		echo 32 >"$injector/stacktrace-depth"
		echo "$start" >"$injector/require-start"
		printf '0x%x\n' $((start + size)) >"$injector/require-end"
		echo 1000000 >"$injector/times"
		echo "$1" >"$injector/probability"
	done
}

injected_faults() { echo $((2000000 - $(</sys/kernel/debug/failslab/times) - $(</sys/kernel/debug/fail_page_alloc/times))); }

debug_io_needs_no_free_memory() {
	local percent
	test_disks 6M 12M 4096 512
	create_cache back
	for percent in 10 100; do
		fail_allocations $percent
		stress 600 discards=1
		note "$(injected_faults) allocations failed at $percent%"
		expect "$(injected_faults)" -gt 0
		fail_allocations 0
	done
	expect_whole
}

# load_with_budget INJECTOR BUDGET: one allocation fails, the first beyond so many bytes or pages.
load_with_budget() {
	local injector=/sys/kernel/debug/$1 table status=0
	table=$(cache_table)
	time_limit 120
	echo "$2" >"$injector/space"
	echo 1 >"$injector/times"
	echo 100 >"$injector/probability"
	dmsetup create vol --table "$table" 2>/dev/null || status=1
	echo 0 >"$injector/probability"
	[ ! -e "$vol" ] || stop_cache
	return $status
}

debug_loads_without_memory_fail_cleanly() {
	local injector needed step refusals plenty=1000000000
	# The kernel dumps its stack if it cannot make a slab, so another cache keeps ours in being.
	test_disk ssd2 6M
	test_disk origin2 4M
	gcache_create -p thru --no-watch other /dev/mapper/ssd2 /dev/mapper/origin2
	test_disks 6M 4M
	dirty_cache 1M
	stop_cache
	fail_allocations 0
	for injector in failslab fail_page_alloc; do
		load_with_budget $injector $plenty
		needed=$((plenty - $(<"/sys/kernel/debug/$injector/space"))) refusals=0
		for step in {0..19}; do
			load_with_budget $injector $((needed * step / 20)) || refusals=$((refusals + 1))
		done
		note "$injector: $refusals of 20 loads were refused"
		expect $refusals -gt 0
		echo 0 >"/sys/kernel/debug/$injector/space"
	done
	load_cache
	expect_whole
}
