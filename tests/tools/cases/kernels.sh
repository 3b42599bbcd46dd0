# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Which kernels the next boot may take without the module. depmod and libkmod are the real ones.

# add_kernel RELEASE
add_kernel() {
	mkdir -p boot "lib/modules/$1/updates"
	touch "boot/vmlinuz-$1" "lib/modules/$1"/modules.{order,builtin,builtin.modinfo}
	index_modules "$1"
}

index_modules() { PATH=$PATH:/usr/sbin depmod -b "$PWD" "$1"; }

add_module() { cc -c -x c /dev/null -o "lib/modules/$1/updates/dm-gpucache.ko"; }

add_whole_kernel() { add_kernel "$1" && add_module "$1" && index_modules "$1"; }

test_a_new_kernel_needs_the_module() {
	exits 0 '^$' kernels_test "$PWD" 6.8.0-9-generic
	add_whole_kernel 6.8.0-9-generic
	add_kernel 6.8.0-10-generic
	exits 1 "^Linux 6.8.0-10-generic has no .* install its headers and run 'dkms autoinstall -k 6.8.0-10-generic'" \
		kernels_test "$PWD" 6.8.0-9-generic
	mkdir -p lib/modules/6.8.0-10-generic/build/include
	add_module 6.8.0-10-generic
	exits 1 "reboot, run 'dkms autoinstall" kernels_test "$PWD" 6.8.0-9-generic
	index_modules 6.8.0-10-generic
	exits 0 '^$' kernels_test "$PWD" 6.8.0-9-generic
	rm lib/modules/*/updates/dm-gpucache.ko
	exits 1 '^Linux 6.8.0-10-generic \(and 1 more\) ' kernels_test "$PWD" 6.8.0-9-generic
}

test_old_and_removed_kernels_do_not_count() {
	add_kernel 6.1.0-1-amd64
	add_whole_kernel 6.12.1-amd64
	add_kernel 7.0.0-amd64
	rm boot/vmlinuz-7.0.0-amd64
	exits 0 '^$' kernels_test "$PWD" 6.12.1-amd64
}

test_the_newest_kernel_counts_whatever_runs() {
	add_kernel 6.1.0-1-powerpc64le
	mv boot/vmlinu{z,x}-6.1.0-1-powerpc64le
	exits 1 '^Linux 6.1.0-1-powerpc64le has no' kernels_test "$PWD" 7.0.0
}
