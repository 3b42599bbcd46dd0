# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The modelled machine, a workstation at 1:1000: a RAID5 of three 3 GiB disks with 128 KiB chunks, and
# a 512 MiB SSD. With ARRAY=mdadm it has five disks, and what mdadm gives such an array by default.
# attach sets $dev to $subject on top of them.
ssd=/dev/mapper/ssd raid=/dev/md0

is_ours() { [[ $subject = gpucache || $subject = unchecked ]]; }
sectors() { blockdev --getsz "$1"; }
map() { dmsetup create "$1" --table "$2"; }

case ${ARRAY-} in
'') disks=(0 1 2) layout=(--bitmap=none --chunk=128) ;;
mdadm) disks=(0 1 2 3 4) layout=(--bitmap=internal --chunk=512) ;;
*) echo "ARRAY is 'mdadm' or empty, not '$ARRAY'" >&2 && exit 2 ;;
esac

plug_in() {
	local i
	modprobe brd rd_nr=7 rd_size=$((6 << 20))
	for i in "${disks[@]}"; do map "hdd$i" "0 $((3 << 21)) model /dev/ram$i hdd"; done
	map ssd "0 $((1 << 20)) model /dev/ram5 ssd"
	mdadm --create $raid --run --quiet --assume-clean --level=5 "${layout[@]}" \
		--raid-devices=${#disks[@]} "${disks[@]/#//dev/mapper/hdd}" 2>/dev/null
	[ "${ARRAY-}" ] || echo 4096 >/sys/block/md0/md/stripe_cache_size
}

unplug() {
	mdadm --stop --quiet $raid
	dmsetup remove ssd "${disks[@]/#/hdd}"
	rmmod brd
}

# Each peer runs in write-back mode, with the settings that its own manual suggests for benchmarks.
attach() {
	dev=/dev/mapper/cached
	local size
	size=$(sectors $raid)
	case $subject in
	raid) dev=$raid ;;
	ssd) map cached "0 $size model /dev/ram6 ssd" ;;
	gpucache) gcache_create -p back cached $ssd $raid >/dev/null ;;
	unchecked) gcache_create -p back --checksums off cached $ssd $raid >/dev/null ;;
	dm-cache)
		map meta "0 8192 linear $ssd 0"
		map data "0 $(($(sectors $ssd) - 8192)) linear $ssd 8192"
		map cached "0 $size cache /dev/mapper/meta /dev/mapper/data $raid 128 2 metadata2 writeback smq 2 migration_threshold 16384"
		;;
	dm-writecache) map cached "0 $size writecache s $raid $ssd 4096 0" ;;
	bcache)
		modprobe bcache
		make-bcache --writeback --data-offset 512 -C $ssd -B $raid >/dev/null
		for device in $ssd $raid; do echo "$device" >/sys/fs/bcache/register; done
		until [ -e /sys/block/md0/bcache/cache ]; do sleep 1; done
		echo 0 | tee /sys/block/md0/bcache/{sequential_cutoff,cache/congested_{read,write}_threshold_us} >/dev/null
		dev=/dev/$(basename "$(readlink /sys/block/md0/bcache/dev)")
		;;
	*) echo "unknown subject: $subject" >&2 && exit 2 ;;
	esac
}

detach() {
	case $subject in
	raid) ;;
	gpucache | unchecked) gcache_remove cached >/dev/null ;;
	dm-cache) dmsetup remove cached data meta ;;
	bcache)
		echo 1 >/sys/block/md0/bcache/stop
		echo 1 >"$(echo /sys/fs/bcache/*-*)/stop"
		while compgen -G '/sys/fs/bcache/*-*' >/dev/null || [ -e /sys/block/md0/bcache ]; do sleep 1; done
		sleep 2
		;;
	*) dmsetup remove cached ;;
	esac
}
