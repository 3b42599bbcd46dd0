# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# For how long a checkpoint is on the SSD alone.

# time_to_array NAME OFFSET COMMAND: writes a checkpoint, and repeats the command until the disks
# have had as much, and its parity.
time_to_array() {
	local name=$1 wanted began
	wanted=$(($(disk_sectors_written) + (192 << 11) * ${#disks[@]} / (${#disks[@]} - 1)))
	io --rw=write --bs=1m --offset="$2" --size=192m --iodepth=4 --end_fsync=1
	began=$EPOCHSECONDS
	while (($(disk_sectors_written) < wanted && EPOCHSECONDS - began < 600)); do "$3"; done
	report "$name" $((EPOCHSECONDS - began)) s
}

log_lines() { io --rw=write --bs=4k --offset=2g --size=20k --ioengine=psync --fdatasync=1 --rate_iops=1; }

train_and_log() {
	shuffled --size=3g --bs=16k --time_based --runtime=10
	io --rw=write --bs=4k --offset=5g --size=4k --end_fsync=1
}

exposure() { [ "$subject" = ssd ] || time_to_array exposure 0 log_lines; }

exposure-in-training() {
	[ "$subject" != ssd ] || return 0
	shuffled --size=3g --io_size=256m
	time_to_array exposure-in-training 4g train_and_log
}

# In the one above, a cache that is full of the job's data may pass the checkpoint by. Here it has it.
exposure-then-training() {
	[ "$subject" = ssd ] || time_to_array exposure-then-training 4g train_and_log
}
