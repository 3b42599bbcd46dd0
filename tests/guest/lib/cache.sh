# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cache that most cases use: "vol", of $ssd in front of $origin.
vol=/dev/mapper/vol

# test_disks SSD-SIZE ORIGIN-SIZE [SSD-SECTOR ORIGIN-SECTOR]: sets $ssd and $origin.
test_disks() {
	ssd=/dev/mapper/ssd origin=/dev/mapper/origin
	test_disk ssd "$1" "${3:-512}"
	test_disk origin "$2" "${4:-512}"
}

# create_cache MODE [OPTION...]
create_cache() { gcache_create -p "$@" vol "$ssd" "$origin"; }

# cache_table [OPTION...]
cache_table() { echo "0 $(blockdev --getsz "$origin") gpucache $ssd $origin${1:+ $# $*}"; }

# load_cache [OPTION...] and stop_cache use plain dmsetup.
load_cache() { dmsetup create vol --table "$(cache_table "$@")"; }
stop_cache() { dmsetup remove --retry vol; }

# is KEY OPERATOR VALUE: compares a value of the cache's status, as in: is dirty_bytes -gt 0
is() { test "$(status_of vol "$1")" "$2" "$3"; }

expect_status() { is "$@" || fail "expected $* in: $(dmsetup status --noflush vol)"; }

# Keeps dirty data on the SSD for as long as there is room.
hold_writeback() { tell vol set idle_delay_seconds=0 dirty_limit_percent=95; }

drain_cache() {
	tell vol drain
	eventually 120 is draining = 0
	expect_status dirty_bytes = 0
}
