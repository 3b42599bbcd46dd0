# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# A machine in its second month: the cache is full, and several things happen in turn.

seed=100
shuffled() { io --rw=randread --bs=128k --iodepth=8 --randrepeat=0 --randseed=$((++seed)) "$@"; }

# Fills the cache with an earlier project, which was read twice and has been left alone for ten minutes.
used() {
	[[ $subject != raid && $subject != ssd ]] || return 0
	shuffled --offset=5g --size=576m
	shuffled --offset=5g --size=576m
	sleep 600
}

# passes NAME COUNT MIB: each epoch's rate, that of all together, and the SSD's wear.
passes() {
	local name=$1 count=$2 mib=$3 seconds=0 to_ssd epoch
	to_ssd=$(ssd_sectors_written)
	for epoch in $(seq "$count"); do
		shuffled --size="${mib}m"
		report "$name.$epoch" "$mbps" MB/s
		seconds=$(awk "BEGIN { print $seconds + $mib * 1.048576 / $mbps }")
	done
	report "$name" "$(awk "BEGIN { printf \"%.1f\", $count * $mib * 1.048576 / $seconds }")" MB/s
	report "$name.ssd-writes" $((($(ssd_sectors_written) - to_ssd) * 100 / (count * mib << 11))) %
}

new-set() { used && passes new-set 3 384; }
job-2x() { used && passes job-2x 4 1024; }

swap-2x() {
	is_ours || return 0
	gcache_ctl cached set wear_budget_percent=100000000 >/dev/null
	used
	passes swap-2x 4 1024
}

shards() {
	used
	io --rw=read --bs=128k --ioengine=psync --numjobs=8 --size=48m --offset_increment=256m --group_reporting
	report shards "$mbps" MB/s
	io --rw=read --bs=128k --ioengine=psync --numjobs=8 --size=48m --offset_increment=256m --group_reporting \
		--offset=2g --direct=0
	report shards.buffered "$mbps" MB/s
}

train-and-save() {
	local round epoch
	for round in 0 1 2 3 4; do
		shuffled --size=384m && epoch=$mbps
		io --rw=write --bs=1m --offset=$((1024 + round * 256))m --size=192m --iodepth=4 --end_fsync=1
		sleep 60
	done
	report train-and-save.epoch "$epoch" MB/s
	report train-and-save.checkpoint "$mbps" MB/s
	report train-and-save "$(awk "BEGIN { printf \"%.0f\", 576 / (384 / $epoch + 192 / $mbps) }")" MB/s
}

after-backup() {
	shuffled --size=384m && shuffled --size=384m && shuffled --size=384m
	for _ in 1 2; do io --rw=read --bs=1m --offset=2g --size=1g --iodepth=2 && sleep 600; done
	shuffled --size=384m && report after-backup "$mbps" MB/s
}

scatter() { io --rw=randwrite --bs=4k --size=4g --io_size=96m --iodepth=32 && report scatter "$iops" IOPS; }

beside-writeback() {
	io --rw=randwrite --bs=64k --offset=3g --size=2g --io_size=256m --iodepth=16 --end_fsync=1
	sleep 40
	io --rw=randread --bs=16k --size=3g --io_size=16m --iodepth=1 && report beside-writeback "$iops" IOPS
}

# checkpoint and burst, where they have to make room.
writes-when-full() {
	used
	{
		checkpoint
		burst
	} | sed "s/^$subject /&full./"
}
