# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# What gcache_create refuses and warns of, on real devices. tests/tools has the signatures.

# linear NAME DEVICE START-MIB MIB
linear() { dmsetup create "$1" --uuid "LINEAR-$1" --table "0 $(($4 * 2048)) linear $2 $(($3 * 2048))"; }

plan() { gcache_create --dry-run --wipe -p back new "$@"; }

test_busy_devices() {
	test_disks 16M 32M
	test_disk spare 16M
	local spare=/dev/mapper/spare
	make_fs ext4 "$origin"
	mount "$origin" mnt
	unwritten ssd exits 1 'origin is in use: it is mounted on .*/mnt' create_cache back
	umount mnt
	unwritten origin exits 1 'holds a filesystem \(ext4.*swap the operands' \
		gcache_create -f -p back vol "$origin" "$ssd"
	exits 0 "$vol /mnt/vol ext4 defaults,discard 0 2" create_cache back
	exits 1 'belongs to the loaded cache vol' gcache_create --wipe -p back new "$ssd" $spare
	exits 1 'belongs to the loaded cache vol' gcache_create -p back new $spare "$origin"
	exits 1 'belongs to the loaded cache vol' gcache_destroy --discard-dirty-data "$ssd"
	exits 8 'belongs to the loaded cache vol' gcache_check "$ssd"
	exits 1 "name 'vol' is taken" gcache_create -p back vol $spare "$(loop_disk 32M)"
	mount "$vol" mnt
	exits 1 'vol is in use: it is mounted' gcache_remove vol
	exits 1 'not a gpucache' gcache_remove spare
	exits 1 "no cache named 'absent'" gcache_remove absent
	expect "$(status_of spare writes)" = 0
}

test_overlap() {
	local disk
	disk=$(loop_disk 96M)
	sfdisk -q "$disk" <<<$'label: gpt\n,16M\n,64M'
	exits 1 'same device' plan "$disk" "$disk"
	exits 1 overlap plan "${disk}p1" "$disk"
	exits 1 overlap plan "$disk" "${disk}p2"
	exits 0 partuuid: plan "${disk}p1" "${disk}p2"
	exits 1 overlap plan "$(losetup -f --show -o 20M "$(losetup -nO BACK-FILE "$disk")")" "${disk}p2"
	linear a "${disk}p2" 0 16
	linear b "${disk}p2" 16 32
	linear c "${disk}p2" 15 16
	exits 1 overlap plan /dev/mapper/{a,c}
	exits 1 'its partition .*p2 lies under /dev/mapper/' plan "$disk" "$(loop_disk 32M)"
	gcache_create -p back vol /dev/mapper/{a,b}
	exits 1 'overlaps /dev/mapper/a, the SSD of the loaded cache vol' plan "${disk}p1" /dev/mapper/c
}

test_arrays() {
	test_array 16M 24M
	exits 1 overlap plan /dev/mapper/hdd0 "$origin"
	exits 1 'is a member of /dev/md' plan /dev/mapper/hdd0 "$ssd"
	linear a "$origin" 0 12
	linear b "$origin" 12 24
	exits 0 dm:LINEAR-b plan /dev/mapper/{a,b}
	dmsetup remove a b
	mdadm --stop --quiet "$origin"
	unwritten hdd0 exits 1 'a RAID member' gcache_create -p back vol /dev/mapper/hdd0 "$ssd"
}

# Each leg of this mirror has the cache's superblocks where the mirror has them.
test_a_mirror_of_ssds() {
	test_disks 16M 32M
	test_disk twin 16M
	mdadm --create /dev/md/ssds --run --quiet --assume-clean --level=1 --metadata=1.0 -n 2 "$ssd" /dev/mapper/twin
	gcache_create -p back vol /dev/md/ssds "$origin"
	gcache_remove vol
	gcache_load /dev/md/ssds
	gcache_remove vol
	mdadm --stop --quiet /dev/md/ssds
	unwritten ssd exits 1 'holds a RAID member' gcache_load "$ssd"
}

test_warnings() {
	test_disks 16M 32M
	dmsetup create secret --table "0 65536 crypt aes-xts-plain64 $(printf '1%.0s' {1..63})2 0 $origin 0"
	exits 0 'no stable identity.*plain text' plan "$ssd" /dev/mapper/secret
	exits 0 'right way round' plan "$(loop_disk 64M)" "$ssd"
	expect "$(status_of ssd writes)" = 0
}

test_trim_and_fstab() {
	local disk image
	disk=$(loop_disk 16M)
	image=$(losetup -nO BACK-FILE "$disk")
	test_disk origin 32M
	make_fs ext4 /dev/mapper/origin -L data
	printf '%s\n' 'LABEL=data /my\040data ext4 noatime 0 2' >/etc/fstab
	dd if=/dev/zero of="$disk" bs=1M count=16 oflag=direct status=none
	exits 0 'replace the line.*/dev/mapper/vol /my\\040data ext4 noatime,discard 0 2' \
		gcache_create -p thru -w vol "$disk" /dev/mapper/origin
	expect "$(stat -c %b "$image")" -lt 4096
	expect_status write_only = 1
	expect "$(dmsetup info -co uuid --noheadings vol)" = "GPUCACHE-$(status_of vol uuid)"
}

test_privilege_and_module() {
	test_disks 16M 32M
	cp "$(command -v gcache_create)" /run/gcache_create
	exits 1 'needs root' setpriv --reuid=65534 /run/gcache_create -p back vol "$ssd" "$origin"
	rmmod dm-gpucache
	# shellcheck disable=SC2064 # The path is known now.
	trap "test -d /sys/module/dm_gpucache || insmod $MODULE" EXIT
	unwritten ssd exits 1 'module dm-gpucache cannot be loaded.*not installed' create_cache back
	exits 1 'module dm-gpucache cannot be loaded' create_cache back --dry-run
	mkdir -p /run/modprobe.d
	echo "install dm_gpucache $(command -v insmod) $MODULE" >/run/modprobe.d/test.conf
	create_cache back
}

# refused_early REGEX SSD ORIGIN: a dry run and a real one both refuse, and the SSD stays as it is.
refused_early() {
	local before
	before=$(cksum <"$2")
	exits 1 "$1" plan "$2" "$3"
	exits 1 "$1" gcache_create --wipe -p back new "$2" "$3"
	expect "$(cksum <"$2")" = "$before"
}

test_refusals_come_before_the_first_write() {
	local odd
	test_disks 8M 32M
	mkfs.ext2 -q "$ssd"
	tell origin fail flush
	refused_early 'origin cannot be read or flushed' "$ssd" "$origin"
	tell origin heal
	blockdev --setro "$ssd"
	refused_early 'ssd is read-only' "$ssd" "$origin"
	blockdev --setrw "$ssd"
	odd=$(loop_disk $(((16 << 20) + 512)) 4096)
	[ $(($(blockdev --getsz "$odd") % 8)) = 0 ] || refused_early 'ends within a sector' "$ssd" "$odd"

	test_disk lower 8M
	gcache_create --no-watch --optional-ssd -p thru vol /dev/mapper/lower "$origin"
	refused_early 'origin .*vol is, or lies on, the cache vol.*cannot be stacked' "$ssd" "$vol"
	linear slice "$vol" 4 16
	refused_early 'origin .*slice .*cannot be stacked' "$ssd" /dev/mapper/slice
	exits 1 'SSD .*slice .*cannot be stacked' plan /dev/mapper/slice "$ssd"
	dmsetup remove --retry slice
	gcache_remove vol
	mount --bind -o ro /etc/gpucache /etc/gpucache
	refused_early 'cannot be changed durably' "$ssd" "$origin"
}

test_zoned_devices() {
	needs BLK_DEV_ZONED
	test_disks 8M 32M
	mkfs.ext2 -q "$ssd"
	modprobe null_blk zoned=1 zone_size=8 zone_nr_conv=1 gb=1
	trap 'dmsetup remove zones; rmmod null_blk' EXIT
	refused_early 'origin /dev/nullb0 is a zoned device' "$ssd" /dev/nullb0
	exits 1 'SSD /dev/nullb0 is a zoned device' plan /dev/nullb0 "$origin"
	linear zones /dev/nullb0 0 64
	refused_early 'origin .*zones is a zoned device' "$ssd" /dev/mapper/zones
}

test_write_back_to_ram() {
	local disk
	needs ZRAM
	test_disks 8M 2G
	modprobe brd rd_nr=1 rd_size=8192
	modprobe null_blk gb=1
	modprobe zram
	trap 'dmsetup remove vol part; rmmod brd null_blk zram' EXIT
	echo 8M >/sys/block/zram0/disksize
	for disk in /dev/{ram0,zram0,nullb0} "$(loop_disk 8M)"; do
		exits 0 "SSD $disk keeps its data in RAM\\." plan "$disk" "$origin"
	done
	disk=$(losetup -f --show "$ssd")
	expect -z "$(plan "$disk" "$origin" 2>&1 >/dev/null)"
	linear part /dev/ram0 0 6
	expect -z "$(gcache_create --no-watch -p thru vol /dev/mapper/part "$origin" 2>&1 >/dev/null)"
	gcache_ctl vol detach
	exits 0 'part keeps its data in RAM \(on /dev/ram0\)' gcache_ctl vol attach -p back /dev/mapper/part
}

# The origin begins to fail between the format and the load.
test_a_failure_leaves_nothing_behind() {
	test_disks 16M 32M
	mkdir -p /usr/lib/gpucache
	mount -t tmpfs tmpfs /usr/lib/gpucache
	printf '#!/bin/sh\ndmsetup message origin 0 fail flush\n' >/usr/lib/gpucache/origins-changed
	chmod +x /usr/lib/gpucache/origins-changed
	exits 1 'origin cannot be read or flushed' create_cache back
	expect ! -e "$vol"
	refused 'not exist' dmsetup info vol
	expect "$(grep -c '^vol' /etc/gpucache/origins)" = 0
	umount /usr/lib/gpucache
	tell origin heal
	create_cache back
}

test_read_only_origin() {
	test_disks 16M 32M
	blockio write "$origin" length=1M flush=1
	blockdev --setro "$origin"
	exits 1 'add --read-only-origin' create_cache around
	gcache_create --read-only-origin --dataset-version 'v1, "a"' vol "$ssd" "$origin"
	expect "$(blockdev --getro "$vol")" = 1
	exits 1 'only the mode around' gcache_ctl vol mode thru
	warm_cache length=1M
	expect_json "$(gcache_stat --json)" '.[0].dataset_version == "v1, \"a\""'
	exits 1 'loaded with version' gcache_load --if-needed --dataset-version v2 "$ssd"
	gcache_remove vol
	gcache_load "$ssd"
	expect_hits length=1M
	gcache_remove vol
	# A change that the fingerprint cannot see.
	blockdev --setrw "$origin"
	blockio write "$origin" at=512K length=64K flush=1
	unwritten origin exits 0 'new version' gcache_load --dataset-version v2 "$ssd"
	blockio check "$vol" length=1M
	gcache_remove vol
	sed -i s/version=v2/version=v3/ /etc/gpucache/origins
	exits 0 'new version.* 0 B cached' gcache_load "$ssd"
}
