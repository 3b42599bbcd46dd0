# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the rig's scripts. Each kernel is a folder in $cache with boot/, lib/modules/, a
# "build" link for KDIR, compiler/ for the PATH, and a "release" file that is written last.
cache=${GPUCACHE_RIG:-${XDG_CACHE_HOME:-$HOME/.cache}/dm-gpucache}
# shellcheck disable=SC2034 # For the scripts that include this.
rig=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Holds the named lock until the script ends, so that parallel runs set a thing up once.
lock() {
	mkdir -p "$cache"
	exec 8>"$cache/$1.lock"
	flock 8
}

# Downloads Debian packages and unpacks them into a folder, without installing them.
unpack_packages() {
	local into=$1 debs deb
	shift
	mkdir -p "$into"
	debs=$(mktemp -d)
	chmod a+rwx "$debs"
	(cd "$debs" && apt-get download -qq "$@") || die "cannot download $*; try 'apt-get update'"
	for deb in "$debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner -C "$into"
	done
	rm -rf "$debs"
}

as_root() {
	if [ "$EUID" = 0 ]; then "$@"; else sudo "$@"; fi
}

# One at a time, because `apt-get update` does not wait for apt's own lock.
apt_get() (
	lock apt
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
)
