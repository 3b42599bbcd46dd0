# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # the quoted commands are for the guest's shell
# The main job on Debian 13: from the packages that this host built, and from `make install` in a clone.
disks=(scsi:a scsi:b scsi:c nvme:ssd)

# main_job IMAGE
main_job() {
	rm -f ./*.img
	new_system "$1"
	new_disk 64M a b c ssd
	boot '' "${disks[@]}"
	guest await_boot
	check "$1: guide: a new workstation" "$(guide 'A new workstation'); mounted_from /home home_cached"
	guest 'stay_dirty home_cached; write_data /home first; export_configuration'
	cut_power
	remake_initramfs "$1" ''
	boot '' "${disks[@]}"
	check "$1: after a power cut /home is there, dirty and healthy" '
		await_boot; mounted_from /home home_cached; is_dirty home_cached; verify_data /home first
		gcache_stat --check; same "$(systemctl --failed --no-legend)" ""'
	check "$1: guide: taking the cache away" "$(guide 'Taking the cache away')
		findmnt -no SOURCE /home | grep ^/dev/md; verify_data /home first"
	cut_power
}

dkms_is_content() {
	grep -q 'Installing .*dm-gpucache.ko' "$images/$1/log" && ! grep -iE 'deprecated|warning.*(dkms|gpucache)' "$images/$1/log"
}

for image in trixie_installed trixie_from_source; do
	main_job $image
	record "$image: DKMS gives no warning" dkms_is_content $image
done
