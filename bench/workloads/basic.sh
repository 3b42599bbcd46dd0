# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Hits, writes and training epochs, on the raw device.

hit() {
	io --rw=write --bs=1m --size=32m --end_fsync=1
	io --rw=randread --bs=64k --size=32m --iodepth=8 --loops=3
	sleep 120
	io --rw=randread --bs=4k --size=32m --iodepth=1 && report hit.4k-qd1 "$iops" IOPS
	io --rw=randread --bs=4k --size=32m --iodepth=32 --loops=2 && report hit.4k-qd32 "$iops" IOPS
	io --rw=read --bs=1m --size=32m --iodepth=4 --loops=4 && report hit.1m "$mbps" MB/s
}
burst() { io --rw=randwrite --bs=4k --size=4g --io_size=32m --iodepth=32 && report burst "$iops" IOPS; }
fsync() { io --rw=randwrite --bs=4k --size=64m --io_size=4m --ioengine=psync --fdatasync=1 && report fsync "$iops" IOPS; }
checkpoint() { io --rw=write --bs=1m --size=192m --iodepth=4 --end_fsync=1 && report checkpoint "$mbps" MB/s; }
stream() { io --rw=write --bs=1m --size=1536m --iodepth=4 --end_fsync=1 && report stream "$mbps" MB/s; }
sustained() {
	io --rw=randwrite --bs=64k --size=1g --io_size=1536m --iodepth=16 --end_fsync=1 && report sustained "$mbps" MB/s
}
epoch-fits() { epochs epoch-fits 384 2 --rw=randread --bs=128k --iodepth=8; }
epoch-2x() { epochs epoch-2x 1024 4 --rw=randread --bs=128k --iodepth=8; }
loop-2x() { epochs loop-2x 1024 3 --rw=read --bs=1m --iodepth=2; }
switch() {
	epochs old-set 1024 3 --rw=randread --bs=128k --iodepth=8 >/dev/null
	epochs switch 384 3 --offset=2g --rw=randread --bs=128k --iodepth=8 | grep -v first
}
