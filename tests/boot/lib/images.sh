# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets here, cache and images
# The systems that guests boot, as layers over the base. Packages are installed, modules compiled and
# initramfs files made in a chroot, at the host's speed. Each image is made when it is first needed.

layers_of() {
	case $1 in
	installed | from_source) echo "$images/$1/layer:$cache/base" ;;
	*) echo "$images/$1/layer:$(layers_of installed)" ;;
	esac
}

# inside LAYERS COMMANDS
inside() {
	"$here/in-tree" "$1" chroot bash -ec "$2"
}

# Lets updates of the initramfs happen, as on any machine, while the commands run.
inside_with_updates() {
	inside "$1" "setting=/etc/initramfs-tools/update-initramfs.conf
		sed -i s/=no/=yes/ \$setting; $2; sed -i s/=yes/=no/ \$setting"
}

fill_installed() {
	cp -a "$here/system/." "$packages"/*.deb "$1"
	inside_with_updates "$2" 'trim-system; apt-get install -y --no-install-recommends /*.deb'
}

# The README's first step, on a system that would get no headers with its next kernel. The chroot's
# uname is the host's, so KDIR names the kernel.
fill_from_source() {
	cp -a "$here/system/." "$1"
	git clone -q "$here/../.." "$1/clone"
	inside_with_updates "$2" "trim-system; dpkg --remove linux-headers-amd64
		cd /clone; export KDIR=\$(echo /lib/modules/*/build)
		$(quick_start | head -n 1) || exit; rm -r /clone"
}

fill_upgraded() {
	cp -r "$cache/upgrade" "$1"
	inside_with_updates "$2" 'dpkg -i /upgrade/*.deb; rm -r /upgrade'
}

# Linux 6.12 as it is left when the module does not compile for it.
fill_unbuilt() {
	cp -r "$cache/upgrade" "$1"
	# shellcheck disable=SC2016 # for the chroot's shell
	inside_with_updates "$2" 'sed -i "1i #error this kernel is too new" /usr/src/dm-gpucache-*/dm-gpucache/*/*.c
		dpkg -i /upgrade/*.deb || true; rm -r /upgrade
		grep -q "too new" /var/lib/dkms/dm-gpucache/*/build/make.log
		update-initramfs -c -k "$(basename /lib/modules/6.12*)"'
}

# need_image NAME
need_image() {
	[ -e "$images/$1/root.img" ] && return
	[[ $1 = installed || $1 = from_source ]] || need_image installed
	say "making the image '$1'"
	rm -rf "${images:?}/$1"
	mkdir -p "$images/$1/layer"
	"fill_$1" "$images/$1/layer" "$(layers_of "$1")"
	"$here/in-tree" "$(layers_of "$1")" "$here/pack-tree" "$images/$1"
}

# Makes ./layer of what the guest exported. The chroot cannot see what is beneath the guest's root,
# so it repeats the guest's answer.
configure_layer() {
	rm -rf layer layer.work
	mkdir -p layer/usr/lib/gpucache
	tar -xf share/configuration.tar -C layer
	cp share/root-caches layer
	printf '#!/bin/sh\ncat /root-caches\n' >layer/usr/lib/gpucache/root-caches
	chmod +x layer/usr/lib/gpucache/root-caches
}

# remake_initramfs IMAGE KERNEL [dracut]: boot that kernel next, with the exported configuration.
remake_initramfs() {
	local release generate='mkinitramfs -o'
	need_image "$1"
	release=$(basename "$images/$1/vmlinuz-$2".*)
	[ "${3-}" = dracut ] && generate='dracut --quiet'
	configure_layer
	inside "$PWD/layer:$(layers_of "$1")" "$generate /initrd ${release#vmlinuz-}"
	mv layer/initrd initrd
	cp "$images/$1/$release" vmlinuz
}

# move_system IMAGE KERNEL: as if the guest had become that image by an upgrade.
move_system() {
	remake_initramfs "$1" "$2"
	rm -r layer/usr
	"$here/in-tree" "$PWD/layer:$(layers_of "$1")" "$here/pack-tree" moved
	qemu-img create -q -f qcow2 -F raw -b moved/root.img system.qcow2
}
