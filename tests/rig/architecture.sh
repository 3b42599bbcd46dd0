# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # For the scripts that include this.
# All that the rig knows of each architecture, by Debian's name for it.
host_architecture=$(dpkg --print-architecture)

describe_architecture() {
	architecture=$1
	case $1 in
	amd64)
		triplet=x86_64-linux-gnu default_flavour=amd64 qemu_package=qemu-system-x86
		qemu=(qemu-system-x86_64 -M q35) cpu_model=Westmere,+rdrand console=ttyS0
		;;
	arm64)
		triplet=aarch64-linux-gnu default_flavour=arm64 qemu_package=qemu-system-arm
		qemu=(qemu-system-aarch64 -M 'virt,gic-version=max') cpu_model=neoverse-n1 console=ttyAMA0
		;;
	ppc64el)
		triplet=powerpc64le-linux-gnu default_flavour=powerpc64le qemu_package=qemu-system-ppc
		qemu=(qemu-system-ppc64 -M 'pseries,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off')
		cpu_model=power9 console=hvc0
		;;
	*) die "no guest of the architecture $1 is known; add it to tests/rig/architecture.sh" ;;
	esac
}

# describe_kernel FOLDER: only a kernel of another architecture than the host's names it.
describe_kernel() {
	if [ -e "$1/architecture" ]; then
		describe_architecture "$(<"$1/architecture")"
	else
		describe_architecture "$host_architecture"
	fi
}

is_foreign() { [ "$architecture" != "$host_architecture" ]; }

# use_compiler_of FOLDER: for Kbuild.
use_compiler_of() {
	describe_kernel "$1"
	PATH=$1/compiler:$PATH
	! is_foreign || export CROSS_COMPILE=$triplet-
}
