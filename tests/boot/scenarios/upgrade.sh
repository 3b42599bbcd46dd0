# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # the quoted commands are for the guest's shell
# From the released packages to these, with a dirty cache mounted. Then kernels arrive that get no module.
disks=(scsi:a scsi:b scsi:c nvme:ssd)

use_the_release() {
	boot '' "${disks[@]}"
	guest await_boot
	check 'the release caches /home' "$(guide 'A new workstation'); mounted_from /home home_cached
		stay_dirty home_cached; write_data /home old; is_dirty home_cached"
}

# The compiler would take an hour here, so DKMS is told to copy what it built in the chroot.
upgrade_while_mounted() {
	cp "$packages"/*.deb "$images"/after_release/layer/usr/lib/modules/*/updates/dkms/dm-gpucache.ko share
	check 'the packages upgrade under a mounted, dirty cache' '
		mount_share; mkdir -p /lib/modules/$(uname -r)/build/include
		echo "MAKE[0]=\"cp /share/dm-gpucache.ko .\"" >/etc/dkms/dm-gpucache.conf
		dpkg -i /share/*.deb; umount /share'"
		same \"\$(modinfo -F version dm-gpucache)\" $version"
	check 'the new tools work with the old module' "
		test \"\$(cat /sys/module/dm_gpucache/version)\" != $version
		fails 'too old' gcache_ctl home_cached upgrade
		await 60 systemctl is-active gpucache-warm
		gcache_stat --check; write_data /home between; is_dirty home_cached; export_configuration"
	shut_down
	remake_initramfs after_release 6.1
	boot '' "${disks[@]}"
	check 'after the reboot the new module has all data, still dirty' "
		await_boot; mounted_from /home home_cached; same \"\$(cat /sys/module/dm_gpucache/version)\" $version
		is_dirty home_cached; verify_data /home old between; gcache_stat --check"
	check 'it gets checksums, and its timer scrubs it' '
		gcache_ctl home_cached upgrade; verify_data /home old between
		systemctl is-active gpucache-scrub@home_cached.timer; systemctl start gpucache-scrub@home_cached
		await 60 unit_says gpucache-scrub@home_cached "none of it is bad"'
	cut_power
}

# in_upgraded_system COMMANDS: at the host's speed, with the guest's list of caches and Linux 6.12 at hand.
in_upgraded_system() {
	configure_layer
	cp -r "$cache/upgrade" "$packages"/*.deb layer
	inside "$PWD/layer:$(layers_of after_release)" "$1"
}

version=$(<"$here/../../VERSION")
need_image after_release
new_system released
new_disk 64M a b c ssd
use_the_release
upgrade_while_mounted

record 'apt ends with a warning when a kernel has no headers, or the build for it fails' in_upgraded_system '
	apt-get install -y /upgrade/linux-image-*.deb 2>&1 | tail -n 4 | tee /said
	grep "WARNING: Linux 6.12.* install its headers" /said; grep "Run: apt install .*linux-headers-6.12" /said
	sed -i "1i #error this kernel is too new" /usr/src/dm-gpucache-*/dm-gpucache/*/*.c
	if apt-get install -y /upgrade/*.deb >/said 2>&1; then false; fi
	tail -n 4 /said | grep "WARNING: Linux 6.12.* remove that kernel"'
record 'a reinstallation whose build fails leaves the module, and a removal takes it' in_upgraded_system '
	echo "MAKE[0]=false" >/etc/dkms/dm-gpucache.conf
	if apt-get install -y --reinstall /dm-gpucache-dkms_*.deb >/said 2>&1; then false; fi
	grep "keeps its old one" /said; kernel=$(ls /lib/modules); modinfo -k "$kernel" -n dm-gpucache
	apt-get remove -y dm-gpucache-dkms
	! find /usr/lib/modules /var/lib/dkms -name "dm-gpucache*" | grep .'
