# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Checks. Any other command that fails ends a case too, but `! command` does not: use `refused`.

fail() {
	local frame
	echo "failed: $*" >&2
	for ((frame = 1; frame < ${#FUNCNAME[@]} - 1; frame++)); do
		echo "  in ${FUNCNAME[frame]} at ${BASH_SOURCE[frame]##*/}:${BASH_LINENO[frame - 1]}" >&2
	done
	exit 1
}

# expect ARGUMENTS-OF-TEST, as in: expect "$size" -ge 4096
expect() { test "$@" || fail "expected $*"; }

# expect_match TEXT REGEX
expect_match() { [[ $1 =~ $2 ]] || fail "expected /$2/ in: $1"; }

# refused REGEX COMMAND...: the command fails, and says something that matches.
refused() {
	local pattern=$1 output
	shift
	if output=$("$@" 2>&1); then fail "expected a failure from: $*"$'\n'"$output"; fi
	expect_match "$output" "$pattern"
}

# eventually SECONDS COMMAND...: waits until the command succeeds.
eventually() {
	local deadline=$((SECONDS + $1 * SLOWNESS))
	shift
	until "$@"; do
		((SECONDS < deadline)) || fail "still not true: $*"
		sleep 0.2
	done
}
