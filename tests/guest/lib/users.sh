# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# People without root.

# become UID TOOL ARGUMENT...: in place of this shell. From a copy, since the build may lie in a
# folder of root's.
become() {
	local copy=/run/bin/$BASHPID
	install -d -m 1777 /run/bin
	[ -e "/run/bin/$2" ] || { cp "$(command -v "$2")" $copy && mv $copy "/run/bin/$2"; }
	PATH=/run/bin:$PATH exec setpriv --reuid="$1" --regid="$1" --groups=$(($1 + 1000)) "${@:2}"
}

as_user() (become 1000 "$@")
as_other() (become 1001 "$@")
