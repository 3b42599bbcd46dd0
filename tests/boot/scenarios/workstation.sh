# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # the quoted commands are for the guest's shell
# One machine through its life, with five caches: /home on a RAID5, LVM and LUKS on a cache each,
# a filesystem that is mounted by UUID=, and one whose SSD is optional.
array=(scsi:a scsi:b scsi:c)
origins=(virtio:pool virtio:vault virtio:data virtio:scratch)
ssds=(nvme:ssd-home nvme:ssd-pool nvme:ssd-vault nvme:ssd-data nvme:ssd-scratch)
all=("${array[@]}" "${origins[@]}" "${ssds[@]}")

all_mounted='await_boot
	mounted_from /home home_cached; mounted_from /srv/projects pool-projects
	mounted_from /srv/vault vault; mounted_from /srv/data data-cached
	await 60 mounted_from /srv/scratch scratch
	same "$(dmsetup deps -o devname pool-projects vault | grep -o "(.*)" | xargs)" \
		"(pool_cached) (vault_cached)"'
all_intact='for directory in /home /srv/{projects,vault,data}; do verify_data $directory first; done'

set_up() {
	# A kernel that was started unpacked does not wake from a suspend.
	kernel=vmlinuz boot '' "${all[@]}"
	guest await_boot
	check 'guide: a new workstation' "$(guide 'A new workstation'); mounted_from /home home_cached"
	check 'guide: LVM on a cache' "$(guide 'LVM or LUKS on a cache')"
	# The unit that the last cache started would otherwise make the next one's update for it.
	guest 'udevadm settle; systemctl start gpucache-origins-changed'
	check 'LUKS on a cache, a cache of a filesystem, and one with an optional SSD' '
		disk=/dev/disk/by-id/virtio
		gcache_create -p back vault_cached /dev/nvme2n1 $disk-vault 2>&1 | tee /run/said
		head -c 32 /dev/urandom >/etc/vault.key
		cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \
			--luks2-keyslots-size 1M /dev/mapper/vault_cached /etc/vault.key
		cryptsetup open --key-file /etc/vault.key /dev/mapper/vault_cached vault
		echo "vault UUID=$(cryptsetup luksUUID /dev/mapper/vault_cached) /etc/vault.key" >/etc/crypttab
		mkfs.ext4 -q /dev/mapper/vault
		mkfs.ext4 -q -L data $disk-data
		mkfs.ext4 -q -L scratch $disk-scratch
		cat >>/etc/fstab <<-END
			/dev/pool/projects /srv/projects ext4 X-mount.mkdir 0 2
			/dev/mapper/vault /srv/vault ext4 X-mount.mkdir 0 2
			UUID=$(blkid -p -o value -s UUID $disk-data) /srv/data ext4 X-mount.mkdir 0 2
			LABEL=scratch /srv/scratch ext4 X-mount.mkdir,nofail 0 0
		END
		gcache_create -p back data-cached /dev/nvme3n1 $disk-data
		gcache_create -p thru --optional-ssd scratch /dev/nvme4n1 $disk-scratch
		mount -a'
	check 'UUID= and LABEL= lead to the caches at once' "$all_mounted"
	check 'creating a cache asks for a new initramfs' 'grep "Updating the initramfs" /run/said'
	check 'an optional SSD refuses write-back from dmsetup' \
		'fails "" dmsetup message scratch 0 mode back; same "$(figure scratch mode)" thru'
	check 'LVM sees its volume once, even when the origin has the label too' '
		gcache_ctl vault_cached drain; gcache_ctl pool_cached drain
		same "$(pvs --noheadings -o pv_name 2>&1 | xargs)" /dev/mapper/pool_cached'
	guest 'for cache in {home,pool,vault}_cached data-cached; do stay_dirty $cache; done
		for directory in /home /srv/*; do write_data $directory first; done; export_configuration'
}

remove_by_hand() {
	check 'a dirty cache that was removed stays so, and its origin cannot be mounted' '
		umount /srv/data; gcache_remove data-cached; sleep 8
		fails "busy|find" mount /srv/data; fails busy mount /dev/disk/by-id/virtio-data /mnt
		test ! -e /dev/mapper/data-cached'
	check 'gcache_load gets past the guard' \
		'gcache_load /dev/nvme3n1; mount /srv/data; verify_data /srv/data first; is_dirty data-cached'
}

sleep_and_hibernate() {
	check 'suspend to RAM with dirty data' "rtcwake -m mem -s 10; dmesg | grep 'PM: suspend exit'
		write_data /home awake 1; echo 3 >/proc/sys/vm/drop_caches; $all_intact"
	check 'hibernation is refused, with the reason' '
		fails "" bash -c "echo disk >/sys/power/state"; dmesg | grep -i "gpucache.*hibernat"'
}

# logged_at TEXT: the second at which the kernel logged it.
logged_at() {
	sed -n "s/.*\[ *\([0-9]*\)\.[0-9]*\] $1.*/\1/p" "$console"
}

reboot_full() {
	local disk started ended
	# At the dirty limit, a large write would go to the array, and replace dirty data by none.
	guest 'rm -f /home/{large,unsynced}; gcache_ctl home_cached drain; gcache_ctl home_cached drop-clean
		dmsetup message home_cached 0 set writeback_rate_kb=100; write_data /home large 36
		dmsetup status home_cached
		(($(figure home_cached dirty_bytes) > 30 << 20))'
	for disk in a b c; do
		tell_qemu "block_set_io_throttle $disk 0 0 500000 0 0 0"
	done
	# The log's clock, unlike the uptime, stands still in a suspend.
	guest 'echo "<0>about to reboot" >/dev/kmsg'
	shut_down
	started=$(logged_at 'about to reboot') ended=$(logged_at 'reboot: Restarting system')
	# A drain would take over 30 seconds, at the array's 1 MB/s.
	record "a reboot with a full dirty cache is prompt: $((ended - started)) s" \
		test $((${ended:?} - ${started:?})) -lt 20
}

swapped_names() {
	boot '' nvme:ssd-{scratch,data,vault,pool,home} scsi:{c,a,b} virtio:{scratch,data,vault,pool}
	check 'all is mounted from its cache after the devices changed names' "$all_mounted"
	check 'the reboot did not drain' '(($(figure home_cached dirty_bytes) > 15 << 20))'
	check 'the data is there, and warm' "$all_intact; is_warm data-cached 4; verify_data /home large awake"
	check 'each cache has its watcher, the array has its monitor, and no unit failed' '
		for unit in gpucache-watch@{home_cached,scratch,"data\x2dcached"} mdmonitor \
			gpucache-scrub@{home_cached,"data\x2dcached"}.timer; do
			systemctl is-active "$unit"
		done
		same "$(systemctl --failed --no-legend)" ""'
	guest 'for directory in /home /srv/{projects,vault,data}; do write_data $directory second 2; done
		(head -c 20M /dev/urandom >/home/unsynced &) &>/dev/null; sleep 1'
	cut_power
}

upgrade_with_late_devices() {
	move_system upgraded 6.12
	boot '' "${origins[@]}" nvme:ssd-home
	check 'the journal says what is missing, and what to type' '
		await 60 journal_says pool_cached "gcache_release --discard-dirty-data pool_cached"
		await 40 journal_says home_cached "waiting for its origin, md:"'
	check 'LABEL=, LVM and LUKS cannot reach a bare origin' '
		test ! -e /dev/disk/by-label/data; fails busy mount LABEL=data /mnt
		fails "in use" cryptsetup open --key-file /etc/vault.key /dev/disk/by-id/virtio-vault bare
		fails busy vgchange -ay --config "devices/global_filter=\"a|.*|\"" pool
		test ! -e /dev/pool/projects'
	guest 'until (($(cut -d. -f1 /proc/uptime) >= 40)); do sleep 1; done; cat /proc/uptime'
	plug_in "${array[@]}" nvme:ssd-{pool,vault,data}
	check 'late SSDs and a late array assemble on arrival' "$all_mounted"
	check 'all that was synced under 6.1 survived the power cut and the upgrade' "
		uname -r | grep '^6\.12'; is_dirty home_cached; $all_intact
		for directory in /home /srv/{projects,vault,data}; do verify_data \$directory second; done"
	check 'without its optional SSD a cache is retired, and its origin serves' '
		grep "^scratch .*retired" /etc/gpucache/origins; dmsetup table scratch | grep linear
		verify_data /srv/scratch first
		dd if=/dev/urandom of=/srv/scratch/first bs=1M count=4 conv=notrunc,fsync
		cd /srv/scratch; cksum first >first.sum'
	guest 'write_data /home third; is_dirty home_cached; export_configuration'
}

failed_build() {
	move_system unbuilt 6.12
	boot '' "${array[@]}" nvme:ssd-home virtio:data
	check 'without the module, the journal gives the rescue' '
		await 90 journal_says home_cached "gcache_check --drain /dev/nvme0n1 && gcache_release home_cached"'
	check 'the mounts fail, and nothing is mounted bare' '
		await 150 systemctl is-active emergency.target; fails "" findmnt /home; fails "" findmnt /srv/data
		fails busy mount /dev/md/raid /mnt; fails busy mount /srv/data'
	check 'gcache_release refuses to drop dirty data' '
		fails "gcache_check --drain" gcache_release home_cached
		fails "discard-dirty-data" gcache_release data-cached'
	check 'the rescue brings all data home' '
		gcache_check --drain /dev/nvme0n1 && gcache_release home_cached
		systemctl start home.mount; verify_data /home first second third large'
	check 'the emergency shell outlasts the rescue' '
		await 30 unit_says gpucache-origins-changed Finished; systemctl is-active emergency.target'
	check 'an origin whose SSD is dead is released, with a warning' '
		gcache_release --discard-dirty-data data-cached 2>&1 | tee /run/said
		grep -q "fsck -f /dev/mapper/data-cached" /run/said; dmsetup table data-cached | grep linear
		fsck -fy /dev/mapper/data-cached || (($? == 1))'
	guest 'write_data /home fourth; export_configuration'
	shut_down
}

recovered() {
	move_system upgraded 6.12
	boot '' "${array[@]}" "${origins[@]}" nvme:ssd-{home,pool,vault,scratch}
	check 'with the module back, /home has a cache again, and the released origin needs no SSD' "$all_mounted
		same \"\$(figure home_cached mode)\" back; verify_data /home first third fourth
		dmsetup table data-cached | grep linear"
	check 'an optional SSD that returns is used again, and brings back nothing stale' '
		same "$(figure scratch mode)" thru; verify_data /srv/scratch first'
	check 'an origin that is forgotten is an ordinary device again' '
		umount /srv/data; gcache_remove data-cached; gcache_release --forget data-cached
		systemctl start srv-data.mount; findmnt -no SOURCE /srv/data | grep /dev/vd'
	check 'removing either package warns of dirty data' '
		for package in dm-gpucache-dkms gcache-tools; do
			dpkg --no-triggers --remove $package 2>&1 | tee /run/said
			grep "WARNING: cache home_cached" /run/said; fails "" grep "cache scratch" /run/said
		done'
	cut_power
}

new_system installed
new_disk 64M a b c pool vault data scratch
new_disk 64M ssd-{pool,vault,data,scratch}
new_disk 48M ssd-home
set_up
remove_by_hand
sleep_and_hibernate
reboot_full
remake_initramfs installed 6.1
swapped_names
upgrade_with_late_devices
reboot_full
failed_build
recovered
