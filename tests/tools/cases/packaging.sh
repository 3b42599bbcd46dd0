# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # The mocks expand their own words.
# The scripts that install the module, against mocks of the programs that they call.

# mock NAME SCRIPT
mock() {
	mkdir -p bin
	printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
	PATH=$PWD/bin:$PATH
}

test_headers_follow_the_installed_kernels() {
	local script=$TOP/packaging/ansible/roles/gpucache/files/missing-headers
	mock dpkg-query 'printf "installed linux-%s\n" image-amd64 headers-amd64 image-6.12-amd64 \
		image-generic-hwe-24.04 image-unsigned-6.8.0-9-nvidia image-5.10.0-1-amd64
		echo config-files linux-image-cloud-amd64'
	mock apt-cache 'printf "linux-headers-%s\n" amd64 6.12-amd64 generic-hwe-24.04 6.8.0-9-nvidia cloud-amd64'
	expect "$("$script")" = 'linux-headers-6.12-amd64 linux-headers-6.8.0-9-nvidia linux-headers-generic-hwe-24.04'
	exits 0 'apt install linux-headers-6.12-amd64 ' "$script" --warn
	mock apt-cache true
	exits 0 '^$' "$script" --warn
}

# dracut_needs FOLDER-OF-A-MODULE
dracut_needs() {
	mkdir -p "modules.d/$1"
	dracutbasedir=$PWD bash -c '. "$0"; depends' "$TOP/packaging/dracut/module-setup.sh"
}

test_dracut_gets_its_queue_where_that_is_a_module() {
	expect "$(dracut_needs 90dm)" = dm
	expect "$(dracut_needs 77initqueue)" = 'dm initqueue'
}

test_dkms_conf_has_nothing_deprecated() {
	exits 0 '^$' bash -c '. "$0"; printf %s "${CLEAN-}"' "$TOP/dkms.conf"
}

test_a_failed_build_leaves_the_module_installed() {
	local register=$TOP/packaging/register
	mkdir -p headers/include/generated
	echo '#define UTS_RELEASE "6.0-new"' >headers/include/generated/utsrelease.h
	mock dkms 'case $* in
		"status dm-gpucache" | status*6.0-new) echo "dm-gpucache/1, 6.0-new, x86_64: installed" ;;
		*6.0-new* | *--all*) echo "$*" >>calls ;;
		esac'
	mock make false
	mock systemctl true
	mock udevadm true
	exits 1 'does not build for Linux 6.0-new, so nothing was installed' "$register" try headers
	expect ! -e calls
	mock make 'for last; do [ "$last" = modules ] || folder=${last#M=}; done; test -e "$folder/Kbuild"'
	"$register" try headers
	"$register" add 1 headers
	expect "$(<calls)" = 'unbuild dm-gpucache/1 -k 6.0-new
install --force dm-gpucache/1 -k 6.0-new --kernelsourcedir headers'
}

test_an_upgrade_leaves_no_kernel_without_a_module() {
	local script=$TOP/packaging/spare-modules kernel module=updates/dkms/dm-gpucache.ko.xz
	export DPKG_ROOT=$PWD
	mock depmod 'echo "$3" >>calls'
	for kernel in built failed removed; do
		mkdir -p lib/modules/$kernel/{kernel,updates/dkms}
		echo old >lib/modules/$kernel/$module
	done
	"$script" keep
	rm -r lib/modules/{failed/updates,removed}
	echo new >lib/modules/built/$module
	exits 0 'Linux failed, which keeps its old one' "$script" restore
	expect "$(cat lib/modules/*/$module calls | xargs)" = 'new old failed'
	"$script" drop
	expect "$(cat lib/modules/*/$module)" = new
}
