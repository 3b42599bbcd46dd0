# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets here, cache and images
# The systems that guests boot, as layers over the base. Packages are installed, modules compiled and
# initramfs files made in a chroot, at the host's speed. Each image is made when it is first needed.

readonly RELEASED=23a9906

# parent_of IMAGE: another image, or the suite of a base.
parent_of() {
	case $1 in
	installed | from_source | released) echo bookworm ;;
	trixie_* | testing_*) echo "${1%%_*}" ;;
	after_release) echo released ;;
	*) echo installed ;;
	esac
}

is_suite() { [[ $1 =~ ^(bookworm|trixie|testing)$ ]]; }

folder_of_suite() { if [ "$1" = bookworm ]; then echo "$cache"; else echo "$cache/$1"; fi; }

layers_of() {
	if is_suite "$1"; then
		echo "$(folder_of_suite "$1")/base"
	else
		echo "$images/$1/layer:$(layers_of "$(parent_of "$1")")"
	fi
}

# release_of IMAGE [SERIES]: its oldest kernel, of that series if one is given.
release_of() {
	find "$images/$1" -maxdepth 1 -name "vmlinuz-${2:+$2.}*" -printf '%f\n' | sort -V | sed -n '1s/^vmlinuz-//p'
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
	inside_with_updates "$2" 'trim-system; apt-get install -y --no-install-recommends /*.deb; rm /*.deb'
}

# The README's first step, on a system that would get no headers with its next kernel. The chroot's
# uname is the host's, so KDIR names the kernel.
fill_from_source() {
	cp -a "$here/system/." "$1"
	git clone -q "file://$(realpath "$here/../..")" "$1/clone"
	inside_with_updates "$2" "trim-system; dpkg --remove linux-headers-amd64
		cd /clone; export KDIR=\$(echo /lib/modules/*/build)
		$(quick_start | head -n 1) || exit; rm -r /clone"
}

fill_released() {
	mkdir "$1/../sources"
	git -C "$here/../.." archive $RELEASED | tar -x -C "$1/../sources"
	env -u MAKEFLAGS -u BUILD make -C "$1/../sources" -j"$(nproc)" deb
	packages=$1/../sources/build/deb fill_installed "$@"
}

fill_after_release() {
	cp -r "$packages" "$1/new"
	inside_with_updates "$2" 'apt-get install -y --no-install-recommends /new/*.deb; rm -r /new'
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
	local parent
	[ -e "$images/$1/root.img" ] && return
	parent=$(parent_of "$1")
	if is_suite "$parent"; then "$here/make-base" "$(folder_of_suite "$parent")" "$parent"; else need_image "$parent"; fi
	say "making the image '$1'"
	rm -rf "${images:?}/$1"
	mkdir -p "$images/$1/layer"
	"fill_${1#"$parent"_}" "$images/$1/layer" "$(layers_of "$1")" 2>&1 | tee "$images/$1/log"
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
	release=$(release_of "$1" "$2")
	[ "${3-}" = dracut ] && generate='dracut --quiet'
	configure_layer
	inside "$PWD/layer:$(layers_of "$1")" "$generate /initrd $release"
	mv layer/initrd initrd
	cp "$images/$1/vmlinuz-$release" vmlinuz
}

# move_system IMAGE KERNEL: as if the guest had become that image by an upgrade.
move_system() {
	remake_initramfs "$1" "$2"
	rm -r layer/usr
	"$here/in-tree" "$PWD/layer:$(layers_of "$1")" "$here/pack-tree" moved
	qemu-img create -q -f qcow2 -F raw -b moved/root.img system.qcow2
}
