# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the rig's scripts. Each kernel is a folder in $cache with boot/, lib/modules/, a
# "build" link for KDIR, compiler/ for the PATH, and a "release" file that is written last. One of
# another architecture than the host's also has system/, with the programs that its guests run.
cache=${GPUCACHE_RIG:-${XDG_CACHE_HOME:-$HOME/.cache}/dm-gpucache}
rig=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

command -v apt-get >/dev/null || die "the tests and the demo need Debian or Ubuntu"
# shellcheck source=tests/rig/architecture.sh
. "$rig/architecture.sh"

is_debian() { grep -qx ID=debian /etc/os-release; }

# package_names LIST...
package_names() { sed 's/ *#.*//; /^$/d' "$@" | sort -u; }

# Holds the named lock until the script ends, so that parallel runs set a thing up once.
lock() {
	mkdir -p "$cache"
	exec 8>"$cache/$1.lock"
	flock --wait 7200 8 || die "another run has held $cache/$1.lock for two hours"
}

# Downloads Debian packages and unpacks them into a folder, without installing them.
unpack_packages() {
	local into=$1 debs
	shift
	mkdir -p "$into"
	debs=$(mktemp -d)
	chmod a+rwx "$debs"
	(cd "$debs" && apt-get download -qq "$@") || die "cannot download $*; try 'apt-get update'"
	# shellcheck disable=SC2016 # The inner shell expands them.
	find "$debs" -name '*.deb' -print0 | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c \
		'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink --no-same-owner -C "$0"' "$into"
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
