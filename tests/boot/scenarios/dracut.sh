# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # the quoted commands are for the guest's shell
# The root filesystem on a cache under the current dracut, from Debian's testing.
new_system testing_installed
new_disk 256M ssd
remake_initramfs testing_installed '' dracut
power_on 'rd.break=pre-mount SYSTEMD_SULOGIN_FORCE=1' nvme:ssd
enter_dracut_shell
type_in "$(guide 'The root filesystem' 1)"
read_answer
check 'guide: root is on the cache that the initramfs created' "
	await_boot; mounted_from / root_cached; dracut --version; $(guide 'The root filesystem' 2)"
guest 'stay_dirty root_cached; write_data /root first; export_configuration'
cut_power

remake_initramfs testing_installed '' dracut
power_on ''
await_console 'the SSD of root_cached is missing'
plug_in nvme:ssd
read_answer
check 'root waits for a late SSD, and has its dirty data' \
	'await_boot; mounted_from / root_cached; is_dirty root_cached; verify_data /root first'
cut_power
