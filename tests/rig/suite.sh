# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Packages from any suite, through an apt of our own. The host's stays as it is.

# The host's mirror for the archive with this label.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands it.
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p | grep . ||
		die "apt knows no mirror of $1; add it to apt's sources, or use KERNELS=host"
}

# A suite such as trixie-backports only adds to its base.
suite_sources() {
	local main more
	main=$(debian_mirror Debian) || exit
	echo "deb $main ${1%-*} main"
	case $1 in
	*-security) more=$(debian_mirror Debian-Security) || exit ;;
	*-*) more=$main ;;
	*) return ;;
	esac
	echo "deb $more $1 main"
}

# bootstrap ARGUMENT...: mmdebstrap, which takes a dated snapshot for a mirror if the host's apt does.
bootstrap() {
	local policy
	mapfile -t policy < <(apt-config dump Acquire::Check-Valid-Until | sed 's/^/--aptopt=/')
	unshare --mount mmdebstrap --mode=root --variant=apt --skip=chroot/mount "${policy[@]}" "$@"
}

# use_suite FOLDER SUITE|host ARCHITECTURE: from now on, apt sees that suite, and nothing as installed.
use_suite() {
	local apt=$1
	unset APT_CONFIG
	mkdir -p "$apt"/{lists/partial,cache/archives/partial,empty}
	: >"$apt/status"
	echo "Dir::State::status \"$apt/status\"; Dir::Cache \"$apt/cache\";" >"$apt/conf"
	if [ "$2" != host ]; then
		suite_sources "$2" >"$apt/sources.list"
		cat >>"$apt/conf" <<-END
			Dir::Etc::sourcelist "$apt/sources.list"; Dir::Etc::sourceparts "$apt/empty";
			Dir::State::lists "$apt/lists"; APT::Default-Release "$2"; Acquire::Languages "none";
			APT::Architecture "$3"; APT::Architectures "$3";
		END
	fi
	export APT_CONFIG=$apt/conf
	[ "$2" = host ] || apt-get -qq update --error-on=any ||
		die "cannot read Debian's suite $2; tests/rig/kernels.list has the kernels' names"
}

# closure PACKAGE...: their names, and those of all that they depend on.
closure() { apt-get --simulate --no-install-recommends install "$@" | awk '$1 == "Inst" { print $2 }'; }
