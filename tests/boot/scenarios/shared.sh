# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # the quoted commands are for the guest's shell
# A server whose /home is never unmounted, and whose users have no root.
array=(scsi:a scsi:b scsi:c scsi:d)
as_ada='setpriv --reuid=ada --regid=ada --init-groups env PATH=/usr/bin:/bin'

follow_readme() {
	local create
	create=$(quick_start | sed -n 2p)
	boot '' "${array[@]}" nvme:ssd
	guest 'await_boot; mdadm --create /dev/md/raid --run --assume-clean --level=5 --raid-devices=3 /dev/sd[abc]
		mdadm --detail --scan /dev/md/raid >>/etc/mdadm/mdadm.conf
		mkfs.ext4 -q /dev/md/raid; echo "/dev/md/raid /home ext4 defaults 0 2" >>/etc/fstab
		systemctl daemon-reload; mount /home; useradd -m ada; write_data /home old'
	check 'README: an fstab line that names the array is refused, with what to put there' "
		fails 'Put UUID=.* in its place' $create | tee /run/said"'
		sed -i "s,^/dev/md/raid,$(grep -o "UUID=[^ ]*" /run/said)," /etc/fstab; systemctl daemon-reload'
	check 'README: /home stays mounted and in use until the reboot' "$create"'
		udevadm trigger --action=change --subsystem-match=block; udevadm settle; sleep 5
		findmnt -no SOURCE /home | grep ^/dev/md; write_data /home since; export_configuration'
	shut_down
	remake_initramfs installed 6.1
}

come_up() {
	boot '' "${array[@]}"
	check 'without its SSD, /home comes up uncached, and the journal says why' '
		await_boot; mounted_from /home home_cached; dmsetup table home_cached | grep linear
		journal_says home_cached "uncached, because its SSD is missing"
		verify_data /home old since; write_data /home uncached'
	shut_down
	boot '' "${array[@]}" nvme:{ssd,spare}
	check 'with it, /home is on a write-back cache' '
		await_boot; mounted_from /home home_cached; same "$(figure home_cached mode)" back
		verify_data /home old since uncached; fails "" grep -E "retired|planned" <(grep -v released /etc/gpucache/origins)'
}

serve_users() {
	cp "$here/../../examples/train.service" share
	guest 'mkdir -p /home/ada/data/imagenet; write_data /home/ada/data/imagenet shard
		printf "#!/bin/sh\\nexec sleep 600\\n" >/usr/local/bin/python3; chmod +x /usr/local/bin/python3
		mount_share; cp /share/train.service /etc/systemd/system; umount /share; systemctl daemon-reload'
	check 'a user sees the cache and warms it, through a service that started by itself' "
		$as_ada gcache_stat /home; $as_ada gcache_warm /home/ada/data | grep 100.0%"
	check "the example's unit holds its pin until it is killed, and units are counted as jobs" "
		systemctl start train; await 60 pgrep -u ada sleep; $as_ada gcache_warm --list | grep ' ada .*imagenet'
		$as_ada gcache_stat --by-job | grep /test-agent.service"'
		systemctl kill --signal=KILL train; await 30 eval "same \$(figure home_cached pinned_bytes) 0"'
}

follow_guide() {
	check 'guide: a backup brings nothing into the cache' "
		mkdir /backup; gcache_ctl home_cached drain; udevadm settle; gcache_ctl home_cached set read_around=0
		gcache_ctl home_cached drop-clean; echo 3 >/proc/sys/vm/drop_caches; $(guide 'Backups')"'
		gcache_stat; test "$(figure home_cached used_bytes)" -lt 2000000; tar -tf /backup/home.tar ./old; rm /backup/*'
	check "guide: changing the SSD keeps a user's pin" "
		$as_ada gcache_warm --pin /home/ada/data
		$(guide 'Changing the SSD' | sed 's,/dev/nvme1n1,/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_spare,')
		await 60 eval '$as_ada gcache_warm --list | grep \"100.0% *ada\"'"
	check 'guide: growing the array' "before=\$(df --output=size /home | tail -n 1)
		$(guide 'Growing the array' | sed 's,/dev/sdd,/dev/disk/by-id/scsi-*_d,')"'
		test "$(df --output=size /home | tail -n 1)" -gt $((before * 4 / 3)); verify_data /home old since'
	cut_power
}

share_the_ssd() {
	new_system installed
	boot '' virtio:large nvme:shared
	guest 'await_boot; vgcreate vg /dev/disk/by-id/virtio-large
		for name in home data; do lvcreate --name $name --size 64M vg; mkfs.ext4 -q /dev/vg/$name; done'
	check 'guide: one SSD for two volumes, and another split' "
		$(guide 'One SSD for two volumes' 1 | sed 's,md/raid,vg/home,; s,md/data,vg/data,')
		echo '/dev/mapper/home_cached /home ext4 defaults 0 2' >>/etc/fstab
		systemctl daemon-reload; mount /home; write_data /home first
		$(guide 'One SSD for two volumes' 2)"'
		test "$(figure data_cached cache_bytes)" -gt "$(figure home_cached cache_bytes)"'
	check 'guide: a snapshot has the dirty data' "
		mkdir /backup; stay_dirty home_cached; write_data /home second; is_dirty home_cached
		$(guide 'Snapshots' | sed 's/20G/16M/')
		tar -C /backup -xf /backup/home.tar; verify_data /backup first second; write_data /home third"
	cut_power
	boot '' virtio:large nvme:shared
	check 'both caches come back' '
		await_boot; is_dirty home_cached; verify_data /home first second third
		await 30 eval "same \$(figure data_cached state) ok"'
}

# The system has no /boot of its own, so write-back is turned on afterwards.
cache_root() {
	check 'the root filesystem is planned for, but not in write-back with /boot on it' '
		root=$(findmnt -no SOURCE /); gcache_ctl data_cached detach
		fails "/boot lies on" gcache_create -p back --at-next-boot root_cached /dev/ssd/data $root'
	plug_in nvme:for-root
	check 'a plan that is called off leaves nothing for the initramfs to wait for' '
		await 30 test -e /dev/nvme1n1
		gcache_create -p thru --at-next-boot first /dev/nvme1n1 "$(findmnt -no SOURCE /)"
		same "$(/usr/lib/gpucache/root-caches)" first; gcache_destroy /dev/nvme1n1
		same "$(/usr/lib/gpucache/root-caches)" ""'
	guest 'gcache_create -p thru --at-next-boot root_cached /dev/nvme1n1 "$(findmnt -no SOURCE /)"
		write_data /root planned; export_configuration'
	shut_down
	remake_initramfs installed 6.1
	boot '' virtio:large nvme:{shared,for-root}
	check 'the next boot puts it on its cache' '
		await_boot; mounted_from / root_cached; await 90 eval "same \$(figure root_cached state) ok"
		verify_data /root planned; gcache_ctl root_cached mode back; stay_dirty root_cached; write_data /root dirty'
	cut_power
	boot '' virtio:large nvme:{shared,for-root}
	check 'and the boot after a power cut has its dirty data' '
		await_boot; mounted_from / root_cached; is_dirty root_cached; verify_data /root planned dirty'
	cut_power
}

new_system installed
new_disk 64M a b c d ssd spare
new_disk 256M large shared for-root
follow_readme
come_up
serve_users
follow_guide
share_the_ssd
cache_root
