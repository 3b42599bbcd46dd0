# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# What else a cache meets: sparse reads, a server's mix, small files, a copy beside an fsync loop.

# Reading around cannot pay here, so a cache should cost nothing.
sparse() { io --rw=randread --bs=16k --io_size=32m --iodepth=8 && report sparse "$iops" IOPS; }

# The fio run that people try first. Bytes from the disks, in percent of those read.
first-try() {
	local before
	io --rw=randread --bs=4k --size=384m --iodepth=32
	before=$(disk_sectors_read)
	io --rw=randread --bs=4k --size=384m --io_size=64m --iodepth=32 --randrepeat=0 --randseed=2
	report first-try.from-disk $((($(disk_sectors_read) - before) * 100 / (64 << 11))) %
}

server() {
	local seed
	for seed in 1 2; do
		io --rw=randrw --rwmixread=70 --bssplit=4k/50:16k/30:64k/20 --size=2g --io_size=192m \
			--random_distribution=zoned:80/5:15/15:5/80 --norandommap --iodepth=16 --fdatasync=32 \
			--randrepeat=0 --randseed=$seed
	done
	report server "$iops" IOPS
}

# small_files COUNT: written and synced one by one, then read twice in random order from a new mount.
# Sets $microseconds, without the mounts and fio's start.
small_files() {
	local pass began
	mount -o noinit_itable,noatime "$dev" /run/files
	mkdir "/run/files/$1"
	fio --name=f --directory="/run/files/$1" --nrfiles="$1" --filesize=32k --bs=32k --rw=write \
		--openfiles=1 --create_on_open=1 --file_service_type=sequential --fsync_on_close=1 \
		--clocksource=clock_gettime --output-format=json --output=/run/fio.json >/dev/null
	microseconds=$(jq '.jobs[0].write.runtime * 1000' /run/fio.json)
	for pass in 1 2; do
		umount /run/files
		mount -o noinit_itable,noatime "$dev" /run/files
		head -c 1M <(yes $pass) >/run/order
		began=${EPOCHREALTIME/./}
		"${loader[@]}" "$ram/find" "/run/files/$1" -type f |
			"${loader[@]}" "$ram/shuf" --random-source=/run/order |
			"${loader[@]}" "$ram/xargs" "${loader[@]}" "$ram/cat" >/dev/null
		microseconds=$((microseconds + ${EPOCHREALTIME/./} - began))
	done
	umount /run/files
}

files() {
	local microseconds count=1000
	mkfs.ext4 -q -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 "$dev" 1g
	mkdir -p /run/files
	copy_to_ram find shuf xargs cat
	# This loads what fio needs of the host's files once it runs.
	small_files 2
	small_files $count
	report files $((count * 3000000 / microseconds)) files/s
}

# write_files COUNT: sets $microseconds.
write_files() {
	local began
	fio --name="f$1" --directory=/run/files --nrfiles="$1" --filesize=20k-200k --bs=4k --rw=write --openfiles=1 \
		--create_on_open=1 --file_service_type=sequential --fallocate=none --clocksource=clock_gettime \
		--output-format=json --output=/run/fio.json >/dev/null
	began=${EPOCHREALTIME/./}
	"${loader[@]}" "$ram/sync" -f /run/files
	microseconds=$((${EPOCHREALTIME/./} - began))
	microseconds=$((microseconds + $(jq '.jobs[0].write.runtime * 1000' /run/fio.json)))
}

many-files() {
	local microseconds count=1500
	mkfs.ext4 -q "$dev"
	mkdir -p /run/files
	mount "$dev" /run/files
	copy_to_ram sync
	write_files 2
	write_files $count
	report many-files $((count * 1000000 / microseconds)) files/s
	umount /run/files
}

beside-copy() {
	fio --eta=never --filename="$dev" --direct=1 --clocksource=clock_gettime --output-format=json --output=/run/fio.json \
		--name=copy --ioengine=libaio --rw=write --bs=1m --offset=1g --size=1g --iodepth=4 --exitall \
		--name=loop --ioengine=psync --rw=randwrite --bs=4k --size=64m --sync=dsync --thinktime=5ms
	report beside-copy.p99 "$(jq '.jobs[1].write.clat_ns.percentile["99.000000"] / 1e5 | round / 10' /run/fio.json)" ms
}

# The hit and checkpoint workloads again, after ten times the SSD's size in mixed writes.
aged() {
	is_ours || return 0
	io --rw=randwrite --bssplit=4k/30:16k/20:64k/20:256k/15:1m/15 --offset=1g --size=1g --io_size=5g \
		--norandommap --iodepth=16 --end_fsync=1
	sleep 300
	{
		checkpoint
		hit
	} | sed "s/^$subject /&aged./"
}
