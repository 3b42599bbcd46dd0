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

test_dnf_gets_the_headers_of_each_flavour() {
	local tool
	mock rpm 'printf "kernel-%s.el9.aarch64\n" {core,modules-core,devel}-5.14.0-1 \
		{64k-core,64k-modules-core}-5.14.0-2 core-5.14.0-0'
	mock dnf 'case $* in
		*repoquery*) shift 4; printf "%s\n" "$@" | grep -v 5.14.0-0 ;;
		*) printf "%s\n" "$@" >installed; [ ! -e no-epel ] ;;
		esac'
	sed -i 1s/sh/bash/ bin/rpm
	# A system without apt.
	for tool in dirname grep sed sort uname xargs echo; do ln -s "$(type -P $tool)" bin; done
	mock sudo 'exec "$@"'
	mkdir -p tree/packaging
	cp -r "$TOP"/packaging/{ansible,install-deps,dm-gpucache.spec} tree/packaging
	exits 0 '' env PATH="$PWD/bin" tree/packaging/install-deps
	expect "$(grep -c -e '^pkgconfig(devmapper)$' -e '^dkms$' tree/installed)" = 2
	expect "$(grep ^kernel tree/installed)" = kernel-64k-devel-5.14.0-2.el9.aarch64
	touch tree/no-epel
	exits 1 'dkms is in EPEL' env PATH="$PWD/bin" tree/packaging/install-deps
	exits 0 'dnf install kernel-64k-devel-5.14.0-2.el9.aarch64 kernel-devel-5.14.0-0' \
		env PATH="$PWD/bin" tree/packaging/ansible/roles/gpucache/files/missing-headers --warn
}

test_sources_that_do_not_build_are_not_installed() {
	local register=$TOP/packaging/register
	mkdir -p headers/include/generated
	echo '#define UTS_RELEASE "6.0-new"' >headers/include/generated/utsrelease.h
	mock dkms 'echo "dm-gpucache/1, 6.0-new, x86_64: installed"'
	mock make false
	exits 1 'does not build for Linux 6.0-new, so nothing was installed' "$register" try headers
	mock make 'for last; do [ "$last" = modules ] || folder=${last#M=}; done; test -e "$folder/Kbuild"'
	"$register" try headers
}

# Version 1 is installed for three kernels. This DKMS fails for a kernel whose folder has "broken".
install_version_1() {
	local kernel
	export DPKG_ROOT=$PWD
	register=$PWD/dkms-register module=updates/dkms/dm-gpucache.ko.xz
	cp "$TOP/packaging/dkms-register" "$TOP/packaging/ansible/roles/gpucache/files/missing-headers" .
	mock apt-cache true
	mock depmod true
	mock dkms 'case $1 in
		add) mkdir -p var/lib/dkms/$2/source ;;
		install) [ ! -e lib/modules/$5/broken ] && echo ${3#*/} >lib/modules/$5/'$module' ;;
		remove) grep -lx ${2#*/} lib/modules/*/'$module' | xargs rm ;;
		*) false ;;
		esac'
	for kernel in 6.1 6.8 6.12; do mkdir -p lib/modules/$kernel/{build/include,updates/dkms}; done
	"$register" add 1
	expect "$(cat lib/modules/{6.1,6.8,6.12}/$module | xargs)" = '1 1 1'
}

test_an_upgrade_leaves_no_kernel_without_a_module() {
	install_version_1
	"$register" forget
	expect "$(ls var/lib/dkms/dm-gpucache)" = ''
	expect "$(cat lib/modules/*/$module | xargs)" = '1 1 1'
	rm -r lib/modules/6.1/build
	touch lib/modules/6.8/broken
	exits 0 'Linux 6.8, which keeps its old one' "$register" add 2
	expect "$(cat lib/modules/{6.1,6.8,6.12}/$module | xargs)" = '1 1 2'
	"$register" remove
	expect "$(find lib var -name 'dm-gpucache*')" = ''
}

test_a_failed_build_for_the_newest_kernel_fails_the_installation() {
	install_version_1
	touch lib/modules/6.12/broken
	exits 1 'Linux 6.12, which keeps its old one' "$register" add 2
	expect "$(cat lib/modules/{6.1,6.8,6.12}/$module | xargs)" = '2 2 1'
	expect "$(ls var/lib/dkms/dm-gpucache)" = 2
}

test_each_initramfs_is_remade_by_its_own_generator() {
	local script=$TOP/packaging/helpers/update-initramfs
	export DPKG_ROOT=$PWD
	mkdir -p boot lib/modules/{6.8.0-1-generic,7.0.0-1-generic}
	echo scripts/functions >boot/initrd.img-6.8.0-1-generic
	echo usr/lib/dracut/modules.txt | tee boot/initrd.img-7.0.0-1-generic{,.old-dkms} >boot/initramfs-0-rescue.img
	mock lsinitrd 'cat "$1"'
	mock dracut 'echo dracut "${3##*/}" "$4"'
	mock update-initramfs 'echo update-initramfs "$@"'
	expect "$("$script")" = 'update-initramfs -u -k 6.8.0-1-generic
dracut initrd.img-7.0.0-1-generic 7.0.0-1-generic'
	expect "$("$script" 7.0.0-1-generic)" = 'dracut initrd.img-7.0.0-1-generic 7.0.0-1-generic'
	mock update-initramfs false
	exits 1 '^dracut ' "$script"
}
