# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # the quoted commands are for the guest's shell
# The root filesystem on a cache, under each initramfs. The system has Linux 6.1 with the module,
# and 6.12 without it.
on_cache='await_boot; mounted_from / root_cached'

create_in_initramfs() {
	power_on break=premount nvme:ssd
	await_console '\(initramfs\)'
	type_in "$(guide 'The root filesystem' 1)"
	read_answer
	check 'guide: root is on the cache that the initramfs created' "$on_cache"
	check 'guide: the system lists it, and turns write-back on' "$(guide 'The root filesystem' 2)
		grep ^root_cached /etc/gpucache/origins; grep -x 'early root_cached' /var/lib/gpucache/*
		same \"\$(figure root_cached mode)\" back"
	guest 'stay_dirty root_cached; write_data /root first; export_configuration'
	shut_down
}

# boot_late GENERATOR NEW-FILE OLD-FILES
boot_late() {
	remake_initramfs unbuilt 6.1 "$1"
	power_on ''
	await_console 'the SSD of root_cached is missing'
	plug_in nvme:ssd
	read_answer
	check "$1: root waits for a late SSD, and has its dirty data" \
		"$on_cache; is_dirty root_cached; verify_data /root $3"
	check "$1: udev and systemd know the devices of the initramfs" '
		same "$(readlink -f /dev/disk/by-label/system)" "$(readlink -f /dev/mapper/root_cached)"
		same "$(systemctl --failed --no-legend)" ""
		fails inactive systemctl is-active gpucache-watch@root_cached'
	guest "write_data /root $2"
}

# on_screen TEXT: in the console's last 25 lines.
on_screen() {
	grep -aF "$1" <(tail -n 25 "$console")
}

rescue_in_initramfs() {
	local rescue='gcache_check --drain /dev/nvme0n1 && gcache_release root_cached'
	remake_initramfs unbuilt 6.12
	power_on '' nvme:{ssd,spare}
	await_console '\(initramfs\)'
	record 'the shell of initramfs-tools opens with the rescue in sight' on_screen "$rescue"
	# For the next boot: what an attach leaves if the power fails before it has made its record.
	type_in 'GCACHE_ORIGINS=/run/other gcache_create --no-load -p back root_cached /dev/nvme1n1 /dev/vda'
	await_console 'From now on use'
	type_in "$rescue; exit"
	read_answer
	check 'without the module, the rescue works in the initramfs' "uname -r | grep '^6\.12'; $on_cache
		dmsetup table root_cached | grep linear; verify_data /root first second third"
	check 'the system records the release' 'await 30 grep "^root_cached .*retired" /etc/gpucache/origins'
	guest 'systemctl start gpucache-origins-changed; export_configuration'
	shut_down
}

attach_again() {
	remake_initramfs unbuilt 6.1
	boot '' nvme:spare
	check 'the next boot needs no help, and passes over a cache that never ran' \
		"$on_cache; dmsetup table root_cached | grep linear"
	check 'root takes an SSD again' "
		gcache_ctl root_cached attach --wipe /dev/nvme0n1; gcache_ctl root_cached mode back
		stay_dirty root_cached; write_data /root fourth"
	cut_power
	boot '' nvme:spare
	check 'an initramfs from before that still finds the new cache' \
		"$on_cache; is_dirty root_cached; verify_data /root first fourth"
	cut_power
}

# Another machine, with dracut alone.
create_optional() {
	new_system unbuilt
	new_disk 256M optional
	remake_initramfs unbuilt 6.1 dracut
	power_on rd.break=pre-mount nvme:optional
	enter_dracut_shell
	type_in "$(guide 'The root filesystem' 1 | sed 's/-p thru/& --optional-ssd/')"
	read_answer
	check 'guide: the same in the shell of dracut' "$on_cache
		systemctl start gpucache-origins-changed; grep '^root_cached .*optional-ssd' /etc/gpucache/origins"
	guest 'write_data /root first; export_configuration'
	shut_down
}

lose_optional() {
	remake_initramfs unbuilt 6.1 dracut
	# That is longer than any other cache waits for an optional SSD.
	power_on rd.retry=60
	enter_dracut_shell
	record 'the shell of dracut opens with the advice in sight' on_screen 'gcache_release root_cached'
	type_in 'test -e /dev/mapper/root_cached; echo "volume: $?"; gcache_release root_cached; exit'
	await_console 'volume: [01]'
	record 'root does not go on without an optional SSD by itself' grep -a 'volume: 1' "$console"
	read_answer
	check 'gcache_release works in the shell of dracut' "$on_cache; dmsetup table root_cached | grep linear
		verify_data /root first; await 30 grep '^root_cached .*retired' /etc/gpucache/origins"
	cut_power
}

new_system unbuilt
new_disk 256M ssd spare
create_in_initramfs
boot_late initramfs-tools second first
cut_power
boot_late dracut third 'first second'
shut_down
rescue_in_initramfs
attach_again
create_optional
lose_optional
