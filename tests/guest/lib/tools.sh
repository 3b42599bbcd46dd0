# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For the tools' cases, in a guest and on the host.

# exits CODE REGEX COMMAND...: the command ends with that code, and says something that matches.
exits() {
	local output status=0
	output=$("${@:3}" 2>&1) || status=$?
	[ "$status" = "$1" ] || fail "expected exit code $1, not $status, from: ${*:3}"$'\n'"$output"
	expect_match "$output" "$2"
}

# expect_json TEXT JQ-CONDITION
expect_json() { [ "$(jq "$2" <<<"$1")" = true ] || fail "expected $2 in: $1"; }

# poke FILE OFFSET BYTES: writes bytes that are given as printf's escapes.
poke() { printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc,fsync status=none; }

# expect_record REGEX: some line of the host's origins file matches.
expect_record() {
	local file=${GCACHE_ORIGINS:-/etc/gpucache/origins}
	grep -qE "$1" "$file" || fail "expected /$1/ in: $(<"$file")"
}

# unwritten DISK COMMAND...: the command does not write to that test disk.
unwritten() {
	local before
	before=$(status_of "$1" writes)
	"${@:2}"
	expect "$(status_of "$1" writes)" = "$before"
}
