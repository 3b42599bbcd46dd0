# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # the quoted commands are for the guest's shell
# An existing /home gets a cache and loses it again, on a system that was installed from a clone.
disks=(scsi:a scsi:b scsi:c nvme:ssd)

cache_home() {
	boot '' "${disks[@]}"
	check 'make deps brought the headers of the kernels to come' \
		'dpkg-query -Wf "\${Status}" linux-headers-amd64 | grep "ok installed"'
	# Another array has md127 for this boot only.
	guest 'await_boot; truncate -s 8M /run/other
		mdadm --create /dev/md/other --run --level=1 --raid-devices=2 "$(losetup -f --show /run/other)" missing
		mdadm --create /dev/md/raid --run --assume-clean --level=5 --raid-devices=3 /dev/sd[abc]
		mdadm --detail --scan /dev/md/raid >>/etc/mdadm/mdadm.conf; readlink -e /dev/md/raid >/root/array
		mkfs.ext4 -q /dev/md/raid; echo "/dev/md/raid  /home  ext4  defaults  0  2" >>/etc/fstab
		systemctl daemon-reload; mount /home; write_data /home old; export_configuration'
	check 'an existing /home gets a cache, with the fstab line that is printed' '
		umount /home; gcache_create -p back home_cached /dev/nvme0n1 /dev/md/raid | tee /run/said
		sed -i "\,/home,d" /etc/fstab; grep ^/dev/mapper /run/said >>/etc/fstab
		mount /home; sleep 5; mounted_from /home home_cached; verify_data /home old; gcache_stat'
	guest 'stay_dirty home_cached; write_data /home new'
	check 'the metrics timer writes its file, again and again' '
		mkdir -p /var/lib/prometheus/node-exporter; cd $_
		systemctl enable --now gpucache-metrics.timer
		await 20 grep "^gpucache_dirty_bytes{cache=\"home_cached\"} [1-9]" gpucache.prom
		rm gpucache.prom; await 30 grep -x "gpucache_caches 1" gpucache.prom
		systemctl disable --now gpucache-metrics.timer'
	# As after a power cut in gcache_create, the initramfs does not know of the cache.
	guest 'rm /var/lib/gpucache/initramfs-contents; cp /etc/fstab /etc/fstab.cached
		sed -i "s,^/dev/mapper/home_cached,UUID=$(findmnt -no UUID /home)," /etc/fstab
		echo "/dev/md/raid /mnt ext4 nofail,x-systemd.device-timeout=20 0 0" >>/etc/fstab'
	shut_down
	remake_initramfs from_source 6.1
}

name_the_array() {
	boot '' "${disks[@]}"
	check '/home by UUID= is on the cache, not on the array' '
		grep ^UUID= /etc/fstab; await_boot; mounted_from /home home_cached; is_dirty home_cached'
	check 'the array has another number than when the cache was made' \
		'now=$(readlink -e /dev/md/raid) before=$(cat /root/array); test "$now" != "$before"'
	check 'an fstab line that names the bare array times out' '
		test -b /dev/md/raid; await 30 unit_says dev-md-raid.device "timed out"; fails "" findmnt /mnt'
	check 'an update of the initramfs that was cut short is made at the next boot' '
		await 30 unit_says gpucache-origins-changed "Updating the initramfs"
		await 30 grep ^home_cached /var/lib/gpucache/initramfs-contents'
	guest 'mv /etc/fstab.cached /etc/fstab; rm -r /etc/gpucache'
	shut_down
}

lose_the_list() {
	boot '' "${disks[@]}"
	check 'without the list of origins, the cache loads whole and warm, and is listed again' '
		await_boot; mounted_from /home home_cached
		verify_data /home old new; is_warm home_cached 8; grep ^home_cached /etc/gpucache/origins
		await 30 test -e "/dev/gpucache/origin/$(lsblk -ndo KNAME /dev/md/raid)"'
}

follow_guide() {
	check 'guide: taking the cache away' "$(guide 'Taking the cache away')
		findmnt -no SOURCE /home | grep ^/dev/md; verify_data /home old new
		same \"\$(gcache_assemble --list)\" ''; ls -l /dev/disk/by-uuid | grep /md"
	check 'no unit is left behind' '
		sleep 8; same "$(systemctl list-units --no-legend --state=active,activating,failed "gpucache*@*")" ""'
	check 'guide: caching an existing /home' "$(guide 'Caching an existing /home')
		mounted_from /home home_cached; verify_data /home old new"
	check 'its scrub stays due through a change of SSD and a reload of systemd' '
		gcache_ctl home_cached detach; gcache_ctl home_cached attach /dev/nvme0n1
		udevadm settle; systemctl daemon-reload; sleep 2; systemctl is-active gpucache-scrub@home_cached.timer'
	guest "$(guide 'Taking the cache away')"
}

# Flashcache does not build for these kernels. A linear table stands in for its device, and its
# mark of a clean shutdown for its metadata.
move_from_flashcache() {
	guest 'umount /home; dmsetup create home_cached --table "0 $(blockdev --getsz /dev/md/raid) linear /dev/md/raid 0"
		printf "\xfe\xca\xce\xfa" | dd of=/dev/nvme0n1 bs=1 seek=16 conv=fsync
		mv /etc/fstab.bak /etc/fstab; systemctl daemon-reload; mount /home'
	check 'guide: moving from Flashcache' "$(guide 'Moving from Flashcache' 1)
		$(guide 'Moving from Flashcache' 2)
		same \"\$(figure home_cached dirty_limit_percent)\" 50; verify_data /home old new"
}

change_the_ssd() {
	guest 'gcache_ctl home_cached detach; write_data /home detached'
	shut_down
	boot '' scsi:{a,b,c}
	check 'a detached cache comes up with no SSD' '
		await_boot; mounted_from /home home_cached; verify_data /home old new detached'
	plug_in nvme:ssd
	check 'and takes one while mounted' '
		await 30 test -e /dev/nvme0n1; gcache_ctl home_cached attach /dev/nvme0n1
		verify_data /home old; same "$(figure home_cached state)" ok'
}

# The guests have no UEFI. Secure Boot turns on one or both of these, and neither can be turned off.
reject_the_signature() {
	guest 'umount /home; gcache_remove home_cached; await 10 rmmod dm_gpucache'
	check 'a kernel in lockdown rejects the module, and the tools say how to enrol the key' '
		echo integrity >/sys/kernel/security/lockdown; fails "not permitted" modprobe dm-gpucache
		fails "mokutil --import /var/lib/dkms/mok.pub" gcache_load /dev/nvme0n1
		test -s /var/lib/dkms/mok.pub'
	check 'and so with a kernel that enforces signatures' '
		echo 1 >/sys/module/module/parameters/sig_enforce; fails "rejected" modprobe dm-gpucache
		fails "mokutil --import /var/lib/dkms/mok.pub" gcache_load /dev/nvme0n1'
	cut_power
}

new_system from_source
new_disk 64M a b c ssd
cache_home
name_the_array
lose_the_list
follow_guide
move_from_flashcache
change_the_ssd
reject_the_signature

# shellcheck disable=SC2154 # run sets here
git clone -q "$here/../.." uninstalled/clone
record 'make uninstall leaves nothing behind' inside "$PWD/uninstalled:$(layers_of from_source)" '
	make -C /clone uninstall; test -z "$(dkms status)"
	! find /usr /var/lib/dkms -iname "*gcache_*" -o -iname "*gpucache*" | grep .'
