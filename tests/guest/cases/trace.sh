# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# The tracepoints.

test_each_event_names_its_volume() {
	local event device
	test_disks 4M 8M
	create_cache back
	device=$(dmsetup info -c --noheadings -o major,minor vol)
	mount -t tracefs tracefs mnt
	echo 1 >mnt/events/gpucache/enable
	warm_cache at=1M length=64K
	blockio check "$vol" at=1M length=64K
	blockio write "$vol" at=2M length=6M flush=1
	drain_cache
	blockio write "$vol" at=6M length=1M bs=4K flush=1
	echo 0 >mnt/events/gpucache/enable
	cat mnt/trace >events
	for event in miss fill hit; do
		grep -q "gpucache_$event: dev=$device sector=2048 sectors=" events || fail "no $event in: $(tail events)"
	done
	for event in evict writeback commit; do
		grep -q "gpucache_$event: dev=$device " events || fail "no $event in: $(tail events)"
	done
}
