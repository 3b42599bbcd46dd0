# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# What gcache_stat finds around a cache, and what it must not take for a fault.

# shows CODE REGEX JQ-CONDITION METRIC-REGEX: every form of output tells of it.
shows() {
	exits "$1" "$2" gcache_stat --check vol
	expect_match "$(gcache_stat vol | tr -s ' \n' ' ')" "$2"
	expect_json "$(gcache_stat --json vol)" ".[0] | $3"
	expect_match "$(gcache_stat --prometheus vol)" "gpucache_$4"
}

# No cache has a problem or a note.
all_well() {
	exits 0 '^GPUCACHE OK' gcache_stat --check
	expect_json "$(gcache_stat --json)" 'all(.notes == [])'
}

# linear NAME DEVICE START SECTORS
linear() { dmsetup create "$1" --table "0 $4 linear $2 $3"; }

test_degraded_and_reshaping_arrays() {
	local member
	for member in leg{0,1} hdd{0,1,2,3}; do test_disk "$member" 20M; done
	mdadm --create /dev/md/mirror --run --quiet --assume-clean -e 1.2 -l1 -n2 /dev/mapper/leg[01]
	raid5 raid /dev/mapper/hdd[012]
	sfdisk -q /dev/md/mirror <<<',,'
	ssd=$(realpath /dev/md/mirror)p1 origin=/dev/md/raid
	create_cache back --no-watch
	all_well

	mdadm --quiet /dev/md/raid --add /dev/mapper/hdd3
	echo 1 | tee "$(md_folder)"/md/sync_speed_{min,max}
	mdadm --grow --quiet /dev/md/raid --raid-devices=4
	shows 1 "origin's array /dev/md[0-9]+ is reshaping" .devices.origin.reshaping 'reshaping\S*"origin"} 1'
	exits 1 'still reshaping' gcache_ctl vol grow
	echo 1000000 | tee "$(md_folder)"/md/sync_speed_{max,min}
	mdadm --wait /dev/md/raid || true
	eventually 20 gcache_stat --check
	shows 0 'origin has grown by 1.\.0 MiB' '.origin_bytes == .volume_bytes * 1.5' "origin_bytes\S* $(blockdev --getsize64 $origin)"
	gcache_ctl vol grow
	all_well

	mdadm --quiet /dev/md/mirror --fail /dev/mapper/leg1
	mdadm --quiet /dev/md/raid --fail /dev/mapper/hdd0
	shows 1 "SSD's array /dev/md[0-9]+ is degraded: 1 member.*origin's array /dev/md[0-9]+ is degraded" \
		'[.devices[].missing_members] == [1, 1]' 'missing_members\S*"ssd"} 1'
}

test_second_holders() {
	local loop
	test_disk disk 128M
	linear ssd /dev/mapper/disk 0 32768
	linear origin /dev/mapper/disk 32768 131072
	linear sibling /dev/mapper/disk 163840 32768
	ssd=/dev/mapper/ssd origin=/dev/mapper/origin
	create_cache back --no-watch
	# A neighbour, a second cache on top, and loop devices on both.
	stacked_cache upper /dev/mapper/sibling "$vol"
	losetup --find /dev/mapper/upper
	losetup --find --offset 100M /dev/mapper/disk
	all_well

	linear rival $origin 2048 8
	shows 2 'origin /dev/mapper/origin has a second holder: /dev/mapper/rival' \
		'[.devices[].other_holders] == [0, 1]' 'other_holders\S*"origin"} 1'
	dmsetup remove rival
	linear rival /dev/mapper/disk 32767 1
	exits 2 'vol: The SSD [^;]*holder: /dev/mapper/rival[^;]*Remove it\.( \||;)' gcache_stat --check vol
	dmsetup remove rival
	loop=$(losetup --find --show --offset 20M --sizelimit 1M /dev/mapper/disk)
	exits 2 "origin .*holder: $loop\." gcache_stat --check vol
	losetup --detach "$loop"
	{ exits 2 'origin .*holder: process' gcache_stat --check vol; } 3<>$origin
	{ all_well; } 3<$origin
}

test_lvm_beneath() {
	local name
	use_lvm
	for name in pv0 pv1; do test_disk $name 256M; done
	test_disk ssd 16M
	vgcreate -q vg /dev/mapper/pv[01]
	lvcreate -q --type raid1 --nosync -L 16M -n fast vg
	lvcreate -q -T -L 32M -V 32M -n home vg/pool /dev/mapper/pv0
	lvcreate -q -T -V 32M -n data vg/pool
	ssd=/dev/vg/fast origin=/dev/vg/home
	create_cache back --no-watch
	lvcreate -q -s -n other vg/data
	all_well

	lvcreate -q -s -n thin vg/home
	shows 1 'origin has the snapshot vg/thin,' '.devices.origin.unsafe_snapshots == 1' \
		'unsafe_snapshots\S*"origin"} 1'
	lvremove -qy vg/thin
	lvcreate -q -s -L 8M -n thick vg/home
	exits 1 'WARNING - vol: The origin has the snapshot /dev/mapper/vg-thick,' gcache_stat --check
	lvremove -qy vg/thick
	all_well

	tell pv1 fail write
	tell vol set read_around=0
	exits 1 "SSD's array /dev/mapper/vg-fast is degraded: 1 member" gcache_stat --check
}

test_extents_used_up() {
	test_disks 16M 512M
	create_cache back --no-watch -b 256k
	fio --name=job --filename="$vol" --direct=1 --rw=randwrite --bs=4k --io_size=4m >/dev/null
	expect_status replacements -gt 0
	shows 1 'extents are used up.* -b 4k ' .extents_used_up 'extents_used_up\S* 1'
	gcache_ctl vol detach
	gcache_ctl vol attach -b 4k "$ssd"
	fio --name=job --filename="$vol" --direct=1 --rw=randwrite --bs=4k --io_size=4m >/dev/null
	all_well
}

test_entering_write_back_on_a_ram_disk_warns() {
	modprobe brd rd_nr=1 rd_size=16384
	test_disk origin 64M
	ssd=/dev/ram0 origin=/dev/mapper/origin
	create_cache thru --no-watch
	exits 0 'warning: .*/dev/ram0' gcache_ctl vol mode back
	gcache_remove vol
	rmmod brd
}

pinned_set() {
	test_disks 32M 64M
	create_cache back --no-watch
	make_fs ext4 "$vol"
	mount "$vol" mnt
	mkdir -p mnt/set/a/b
	echo one >mnt/set/a/b/$'odd %\nname'
	echo two >mnt/set/a/file
	echo outside >mnt/target
	ln -s ../target mnt/set/link
	gcache_warm --pin mnt/set
}

pin_is() { expect_json "$(gcache_warm --list --json)" "[.pins[].state] == [\"$1\"]"; }

test_pinned_paths() {
	local change
	pinned_set
	cat mnt/set/a/b/* mnt/set/link
	chmod 600 mnt/set/a/file
	touch mnt/neighbour
	all_well
	umount mnt
	pin_is unmounted
	all_well
	mount "$vol" mnt
	pin_is ok

	for change in 'echo more >>mnt/set/a/b/odd*' 'echo new >mnt/set/a/b/new' 'echo more >>mnt/target' \
		'cp -a mnt/set mnt/copy; rm -r mnt/set; mv mnt/copy mnt/set'; do
		eval "$change"
		pin_is changed
		exits 1 'pinned path /run/case/mnt/set has changed' gcache_stat --check
		gcache_warm --pin mnt/set
		pin_is ok
	done

	# A pin without stamps is judged by its top.
	rm /var/lib/gpucache/pins-*/*.stamps
	pin_is ok
	rm mnt/set/link
	exits 0 ' changed /run/case/mnt/set' gcache_warm --list
	rm -r mnt/set
	exits 0 ' missing /run/case/mnt/set' gcache_warm --list
	shows 1 'pinned path /run/case/mnt/set is missing' '.pinned_paths.missing == 1' 'pinned_paths\S*"missing"} 1'
	exits 0 'next SSD that is attached gets its pins \(1\)' gcache_ctl vol detach
}

test_answers_while_the_filesystem_hangs() {
	pinned_set
	fsfreeze -f mnt
	all_well
	fsfreeze -u mnt
	umount mnt
	mount "$vol" mnt
	dmsetup suspend ssd
	exits 0 'Pinned paths could not be checked' gcache_stat --check
	expect_json "$(gcache_stat --json)" '.[0] | .pinned_paths.ok == null and .devices.ssd.other_holders == 0'
	expect "$(pgrep -cx -r D gcache_stat)" -le 1
	dmsetup resume ssd
	eventually 10 is ssd_wait_ms = 0
	all_well
}

soak_devices_that_do_not_answer() {
	time_limit 200
	test_disks 16M 64M
	dirty_cache 1M
	dmsetup suspend ssd origin
	dd if="$vol" of=/dev/null bs=4k count=1 iflag=direct &
	dd if="$vol" of=/dev/null bs=4k count=1 skip=5000 iflag=direct &
	exits 0 '^GPUCACHE OK' gcache_stat --check
	expect_json "$(gcache_stat --json)" '.[0].notes | length == 1 and (.[0] | startswith("With idle_delay_seconds=0"))'
	eventually 90 is ssd_wait_ms -ge 63000
	shows 2 'SSD /dev/mapper/ssd has not answered for 1m.*origin /dev/mapper/origin has not answered' \
		'all(.devices[]; .stalled)' 'device_wait_seconds\S*"ssd"} [6-9][0-9]\.'
	exits 1 'SSD /dev/mapper/ssd has not answered' gcache_ctl vol set read_around=0
	exits 0 'read_around=1' gcache_ctl vol get
	dmsetup resume ssd origin
	wait
	eventually 10 gcache_stat --check
}

# More entries than one run of gcache_stat compares.
soak_a_change_deep_in_a_large_pinned_tree() {
	time_limit 600
	test_disks 64M 256M
	create_cache back --no-watch -b 4k
	make_fs ext4 "$vol" -N 40000
	mount "$vol" mnt
	dataset make mnt/set files=30000 size=0 classes=30
	gcache_warm --pin mnt/set
	all_well
	pin_is ok
	echo more >>"mnt/set/$(tail -n 1 /var/lib/gpucache/pins-*/*.stamps | cut -d' ' -f2)"
	eventually 200 eval '! gcache_stat --check'
	exits 1 'has changed' gcache_stat --check
}

test_a_kernel_without_the_module() {
	mount -t tmpfs tmpfs /boot
	mount -t tmpfs tmpfs /lib/modules
	mkdir /lib/modules/99.0.0-1-nvidia
	touch /boot/vmlinuz-99.0.0-1-nvidia
	exits 0 '^$' gcache_assemble --check-kernels
	test_disks 8M 8M
	create_cache back --no-watch
	shows 1 'Linux 99.0.0-1-nvidia has no dm-gpucache module' '.health == "warning"' 'health\S* 1'
	exits 1 'WARNING: Linux 99.0.0-1-nvidia .* install its headers' gcache_assemble --check-kernels
	rm /boot/vmlinuz-*
	all_well
	exits 0 '^$' gcache_assemble --check-kernels
}
