# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# LVM and btrfs, which look for devices by themselves, and the hook at shutdown.

# As 'make install' would, on a system with no initramfs.
install_helpers() {
	mkdir -p /usr/lib/gpucache
	mount -t tmpfs tmpfs /usr/lib/gpucache
	cp "$TOP"/packaging/helpers/* /usr/lib/gpucache
	ln -sf /bin/true /usr/lib/gpucache/update-initramfs
	ln -s "$(command -v gcache_assemble)" /usr/sbin
}

# A volume group "pool" on $origin, which is not active.
lvm_on_origin() {
	use_lvm "$@"
	test_disks 8M 32M
	vgcreate -qq pool "$origin"
	lvcreate -qq -an -Zn -L 8M -n data pool
}

expect_pool_on() {
	vgchange -qq -ay pool
	expect_match "$(dmsetup deps -o devname pool-data)" "1 dependencies.: .$1.\$"
	vgchange -qq -an pool
}

test_the_devices_file_follows_the_cache() {
	lvm_on_origin 'devices { use_devicesfile = 1 }'
	exits 0 'nothing here hides it from LVM' create_cache back --dry-run
	install_helpers
	create_cache back --no-watch
	expect_pool_on vol
	expect "$(lvm lvmdevices | grep -c Device)" = 1
	gcache_remove --drain vol
	# LVM finds the origin by its label, and lists it again.
	lvm lvmdevices --update --config 'devices/search_for_devnames="all"'
	expect_match "$(lvm lvmdevices)" "Device $origin"
	gcache_load --no-watch "$ssd"
	expect_pool_on vol
	gcache_remove --drain vol
	gcache_destroy "$ssd"
	expect_pool_on origin
	expect "$(lvm lvmdevices | grep -c Device)" = 1
	expect -z "$(ls /etc/gpucache/lvm)"
}

# What udev does for an origin.
link_origin() {
	mkdir -p /dev/gpucache/origin
	trap 'rm -r /dev/gpucache' EXIT
	ln -s "$origin" /dev/gpucache/origin/link
}

test_lvm_is_asked_whether_a_filter_works() {
	local rule='"r|^/dev/gpucache/origin/|"' tell=/usr/lib/gpucache/tell-lvm
	lvm_on_origin
	install_helpers
	link_origin
	create_cache back --no-watch &>said
	expect "$(grep -c 'Hiding the origins' said) $(grep -c 'LVM sees' said)" = '1 0'
	expect_pool_on vol
	echo "devices { global_filter = [ $rule, \"a|.*|\" ] }" >>/etc/lvm/lvm.conf
	exits 0 'lvm.conf has no effect' $tell
	rm /etc/lvm/lvmlocal.conf
	exits 0 'LVM sees .*, the origin of vol' $tell
	sed -i 's/, "a|.*|"//' /etc/lvm/lvm.conf
	exits 0 '^$' $tell
	expect ! -e /etc/lvm/lvmlocal.conf
}

test_a_logical_volume_as_the_origin() {
	use_lvm
	test_disks 4M 64M
	vgcreate -qq pool "$origin"
	lvcreate -qq -Zn -L 8M -n data pool
	lvcreate -qq -Zn -L 16M -V 8M -T pool/thin-pool -n thin
	gcache_create --dry-run -p back vol "$ssd" /dev/mapper/pool-data 2>said
	expect "$(grep -c 'gcache_ctl vol quiesce -- lvcreate' said) $(grep -c already said)" = '1 0'
	lvcreate -qq -s -L 4M -n nightly pool/data
	lvcreate -qq -s -n weekly pool/thin
	exits 0 'snapshots already: pool/nightly.Change' gcache_create --dry-run -p back vol "$ssd" /dev/mapper/pool-data
	dmsetup create upper --table '0 16384 linear /dev/mapper/pool-thin 0'
	exits 0 'pool-thin has snapshots already: pool/weekly.Change' \
		gcache_create --dry-run -p thru vol "$ssd" /dev/mapper/upper
}

test_a_btrfs_mirror_on_two_caches() {
	local disk line
	needs BTRFS_FS
	modprobe btrfs
	for disk in ssd{1,2}; do test_disk "$disk" 8M; done
	for disk in origin{1,2}; do test_disk "$disk" 130M; done
	mkfs.btrfs -q -K -L data -d raid1 -m raid1 /dev/mapper/origin{1,2}
	echo 'LABEL=data /run/case/mnt btrfs noatime,device=/dev/mapper/origin2 0 0' >/etc/fstab
	gcache_create --no-watch -p back one /dev/mapper/{ssd1,origin1}
	line=$(gcache_create --no-watch -p back two /dev/mapper/{ssd2,origin2} | tail -n 1)
	expect "$line" = '/dev/mapper/two /run/case/mnt btrfs noatime,discard=async,device=/dev/mapper/one,device=/dev/mapper/two 0 0'
	# mkfs has put the origins in btrfs's list.
	mount /dev/mapper/one mnt
	umount mnt
	btrfs device scan --forget
	btrfs device scan /dev/mapper/origin{1,2}
	echo "$line" >/etc/fstab
	mount /run/case/mnt
	expect "$(cat /sys/fs/btrfs/*/devices/*/dm/name | sort | xargs)" = 'one two'
}

test_the_shutdown_hook_ends_writeback() {
	local hook=$TOP/packaging/shutdown/gpucache
	exits 0 '^$' "$hook" reboot
	test_disks 16M 32M
	dirty_cache 2M
	exits 0 '^$' "$hook" reboot
	tell vol drain
	sleep 1
	expect_status dirty_bytes = $((2 << 20))
	tell vol resume_writeback
	eventually 20 is dirty_bytes = 0
}
