# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The cache that most cases use: "vol", of $ssd in front of $origin.
# shellcheck disable=SC2034 # The cases use it.
vol=/dev/mapper/vol

# test_disks SSD-SIZE ORIGIN-SIZE [SSD-SECTOR ORIGIN-SECTOR]: sets $ssd and $origin.
test_disks() {
	ssd=/dev/mapper/ssd origin=/dev/mapper/origin
	test_disk ssd "$1" "${3:-512}"
	test_disk origin "$2" "${4:-512}"
}

# test_array SSD-SIZE MEMBER-SIZE: the same, but the origin is a RAID5 of hdd0, hdd1 and hdd2.
test_array() {
	local member
	ssd=/dev/mapper/ssd origin=/dev/md/raid
	test_disk ssd "$1"
	for member in hdd{0,1,2}; do test_disk "$member" "$2"; done
	raid5 raid /dev/mapper/hdd[012]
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

# Keeps dirty data on the SSD until it fills about half of the cache.
hold_writeback() { tell vol set idle_delay_seconds=0 dirty_limit_percent=95; }

drain_cache() {
	tell vol drain
	eventually 120 is draining = 0
	expect_status dirty_bytes = 0
}

# reload_cache: loads the table again, at the origin's present length, and swaps it in.
reload_cache() {
	dmsetup reload vol --table "$(cache_table)"
	dmsetup resume vol "$@"
}

# dirty_cache SIZE: a write-back cache whose first SIZE bytes are dirty and flushed.
dirty_cache() {
	create_cache back --no-watch
	hold_writeback
	blockio write "$vol" length="$1" flush=1
	expect_status dirty_bytes = "$(bytes "$1")"
}

# warm_cache [BLOCKIO-OPTION...]: reads the range, and waits until the copies are durable.
warm_cache() {
	blockio check "$vol" "$@"
	tell vol commit
}

# expect_hits [BLOCKIO-OPTION...]: the range is right, and all of it comes from the SSD.
expect_hits() {
	tell vol reset_stats
	blockio check "$vol" "$@"
	expect_status read_hit_bytes = "$(status_of vol read_bytes)"
}

# The volume is right, and so is the origin alone once the cache is drained and stopped.
expect_whole() {
	blockio check "$vol" "$@"
	drain_cache
	stop_cache
	blockio check "$origin" "$@"
}
