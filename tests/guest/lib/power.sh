# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# The test disks' power supply; see ../module/target.c.
power=/sys/module/dm_testdisk/parameters

# cut_power_in N: before the Nth write or flush that reaches any test disk, or at once with 0.
cut_power_in() {
	echo $RANDOM >$power/seed
	echo "$1" >$power/cut_in
}

has_power() { [ "$(<$power/powered)" = 1 ]; }

# Nothing may be using the disks. They have worked on since the cut, and /etc is not on their supply,
# so it must forget the states of a cache that tools have seen meanwhile.
power_on() {
	echo 1 >$power/powered
	rm -rf /etc/gpucache/origins.seen
}

# Cuts the power unless it is cut already, and loads the cache from what survived.
crash_and_load() {
	cut_power_in 0
	stop_cache
	power_on
	load_cache
}

# Puts the host's origins file on a test disk, so that a cut hits it like the others.
records_on_disk() {
	test_disk etc 8M
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/mapper/etc
	mount /dev/mapper/etc mnt
	export GCACHE_ORIGINS=$PWD/mnt/origins
	# As under systemd, no load starts a gcache_watch, which is slow in a loop of cuts.
	mkdir -p /run/systemd/system
}

# Cuts the power unless it is cut already, and comes back with no cache loaded.
power_cycle() {
	cut_power_in 0
	[ ! -e /dev/mapper/vol ] || stop_cache
	[ ! -e /dev/mapper/etc ] || umount mnt
	power_on
	[ ! -e /dev/mapper/etc ] || mount /dev/mapper/etc mnt
}
