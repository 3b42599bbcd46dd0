# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# What a second CPU gives, in a guest whose two run at once. Emulated CPUs are so slow that the
# modelled SSD is never the limit. Only the ratio means anything; it is the median of five.

# gain NAME FIO-ARGUMENTS...
gain() {
	local name=$1 online rates ratios=()
	shift
	for _ in 1 2 3 4 5; do
		rates=()
		for online in 0 1; do
			echo $online >/sys/devices/system/cpu/cpu1/online
			io --bs=4k --size=16m --offset_increment=16m --numjobs=2 --iodepth=16 --group_reporting \
				--time_based --runtime=2 "$@"
			rates+=("$iops")
		done
		ratios+=("$(awk "BEGIN { printf \"%.2f\", ${rates[1]} / ${rates[0]} }")")
	done
	report "second-cpu.$name" "$(printf '%s\n' "${ratios[@]}" | sort -n | sed -n 3p)" times
}

second-cpu() {
	io --rw=write --bs=1m --size=32m --end_fsync=1
	io --rw=randread --bs=64k --size=32m --iodepth=8 --loops=3
	gain hits --rw=randread
	gain writes --rw=randwrite
}
