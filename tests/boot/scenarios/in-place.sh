# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # the quoted commands are for the guest's shell
# An existing /home gets a cache and loses it again, on a system that was installed from a clone.
disks=(scsi:a scsi:b scsi:c nvme:ssd)

new_system from_source
new_disk 64M a b c ssd
boot '' "${disks[@]}"
guest 'await_boot
	mdadm --create /dev/md/raid --run --assume-clean --level=5 --raid-devices=3 /dev/sd[abc]
	mkfs.ext4 -q /dev/md/raid; echo "/dev/md/raid  /home  ext4  defaults  0  2" >>/etc/fstab
	mount /home; write_data /home old'
check 'guide: caching an existing /home' "$(guide 'Caching an existing /home')
	mounted_from /home home_cached; verify_data /home old"
guest 'stay_dirty home_cached; write_data /home new; cp /etc/fstab /etc/fstab.cached
	sed "/home/s/defaults/nofail/" /etc/fstab.bak >/etc/fstab'
shut_down

boot '' "${disks[@]}"
check 'an fstab line that names the bare array mounts nothing' '
	await_boot; await 30 is_dirty home_cached
	fails "" findmnt /home; fails "inactive|activating" systemctl is-active dev-md-raid.device'
guest 'mv /etc/fstab.cached /etc/fstab; rm -r /etc/gpucache'
shut_down

boot '' "${disks[@]}"
check 'without the list of origins, the cache loads whole and warm, and is listed again' '
	await_boot; mounted_from /home home_cached
	verify_data /home old new; is_warm home_cached 8; grep ^home_cached /etc/gpucache/origins'
check 'guide: taking the cache away' "$(guide 'Taking the cache away')
	findmnt -no SOURCE /home | grep ^/dev/md; verify_data /home old new
	same \"\$(gcache_assemble --list)\" ''; ls -l /dev/disk/by-uuid | grep /md"
check 'no unit is left behind' '
	sleep 8; same "$(systemctl list-units --no-legend --state=active,activating,failed "gpucache*@*")" ""'

# Flashcache does not build for these kernels. A linear table stands in for its device, and its
# mark of a clean shutdown for its metadata.
guest 'umount /home; dmsetup create home_cached --table "0 $(blockdev --getsz /dev/md/raid) linear /dev/md/raid 0"
	printf "\xfe\xca\xce\xfa" | dd of=/dev/nvme0n1 bs=1 seek=16 conv=fsync
	mv /etc/fstab.bak /etc/fstab; systemctl daemon-reload; mount /home'
check 'guide: moving from Flashcache' "$(guide 'Moving from Flashcache' 1)
	$(guide 'Moving from Flashcache' 2)
	same \"\$(figure home_cached dirty_limit_percent)\" 50; verify_data /home old new"
guest 'gcache_ctl home_cached detach; write_data /home detached'
shut_down

boot '' scsi:{a,b,c}
check 'a detached cache comes up with no SSD' '
	await_boot; mounted_from /home home_cached; verify_data /home old new detached'
plug_in nvme:ssd
check 'and takes one while mounted' '
	await 30 test -e /dev/nvme0n1; gcache_ctl home_cached attach /dev/nvme0n1
	verify_data /home old; same "$(figure home_cached state)" ok'
cut_power

# shellcheck disable=SC2154 # run sets here
mkdir layer && git clone -q "$here/../.." layer/clone
record 'make uninstall leaves nothing behind' inside "$PWD/layer:$(layers_of from_source)" '
	make -C /clone uninstall; test -z "$(dkms status)"
	! find /usr /var/lib/dkms -iname "*gcache_*" -o -iname "*gpucache*" | grep .'
