# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# gcache_load, gcache_remove, gcache_destroy and the host's records.
records=/etc/gpucache/origins

test_finds_the_origin() {
	test_disks 16M 32M
	dirty_cache 1M
	expect_record "^vol $(status_of vol uuid) dm:TESTDISK-origin ssd=dm:TESTDISK-ssd$"
	exits 1 'already loaded' gcache_load "$ssd" other
	gcache_load --if-needed "$ssd"
	exits 0 '1.0 MiB of dirty data stays' gcache_remove "$vol"
	dmsetup rename origin moved
	test_disk decoy 32M
	exits 1 "not this cache's origin" gcache_load --origin /dev/mapper/decoy "$ssd"
	# Another host has no record.
	rm $records
	exits 0 'Loaded /dev/mapper/other on /dev/mapper/moved.*1.0 MiB dirty' gcache_load "$ssd" other
	expect_record '^other '
	blockio check /dev/mapper/other length=1M
	gcache_remove other
	dd if=/dev/mapper/moved of=/dev/mapper/decoy bs=1M count=1 oflag=direct status=none
	dmsetup remove moved
	exits 3 'origin is not here' gcache_load "$ssd"
	gcache_load --origin /dev/mapper/decoy --accept-new-identity "$ssd"
	gcache_remove other
	gcache_load "$ssd"
	expect_record '^other .* dm:TESTDISK-decoy '
}

# rebind DISK IMAGE: the same path is now a new device.
rebind() {
	losetup -d "$1"
	eventually 10 losetup "$1" "$2"
}

test_no_identity_is_no_licence_to_guess() {
	local image
	test_disk ssd 16M
	ssd=/dev/mapper/ssd origin=$(loop_disk 32M)
	image=$(losetup -nO BACK-FILE "$origin")
	dirty_cache 1M
	gcache_remove vol
	gcache_load "$ssd"
	gcache_remove vol
	truncate -s 32M blank
	rebind "$origin" blank
	exits 1 'nothing to know it by.*--origin' gcache_load "$ssd"
	rebind "$origin" "$image"
	gcache_load --origin "$origin" "$ssd"
	gcache_remove --drain vol
	rebind "$origin" blank
	exits 1 'does not begin as the origin did' gcache_load "$ssd"
	rebind "$origin" "$image"
	gcache_load "$ssd"
	gcache_remove vol
	cp "$image" twin
	losetup -f twin
	exits 1 'has a twin' gcache_load "$ssd"
}

test_refusals_give_the_cause() {
	test_disks 16M 32M
	exits 1 'holds no gpucache' gcache_load "$ssd"
	dirty_cache 1M
	gcache_remove vol
	tell ssd fail write
	exits 1 'SSD cannot be written.*gcache_check --drain' gcache_load "$ssd"
	tell ssd heal
	poke "$origin" 2000 changed
	exits 1 '--accept-changed-origin.*gcache_destroy' gcache_load "$ssd"
	refused 'not exist' dmsetup info vol
	gcache_load --accept-changed-origin "$ssd"
	blockio check "$vol" length=1M
}

test_a_stopped_cache_keeps_its_origin() {
	local spare=/dev/mapper/spare
	test_disks 16M 32M
	test_disk spare 16M
	dirty_cache 1M
	gcache_remove vol
	exits 1 "origin of the cache 'vol', whose SSD $ssd holds dirty" gcache_create -p back new $spare "$origin"
	exits 1 "name 'vol' is taken" gcache_create -p back vol $spare "$(loop_disk 32M)"
	dmsetup suspend ssd
	exits 1 'SSD is not here' gcache_create -p back new $spare "$origin"
	dmsetup resume ssd
	gcache_check --drain "$ssd"
	exits 0 "replaces the cache 'vol'" gcache_create -p back new $spare "$origin"
	gcache_remove new
	exits 1 'out of date' gcache_load "$ssd"
	gcache_destroy "$ssd"
	gcache_destroy $spare
	expect "$(grep -vc '^#' $records)" = 0
}

# The message that meets the failure waits for the retirement, as a write would.
fail_clean_ssd() {
	tell ssd fail write
	tell vol set read_around=0 &
	eventually 20 is state = ssd_failed
}

test_an_unwritable_record_only_warns() {
	test_disks 16M 32M
	mkdir -p /etc/gpucache
	mount --bind -o ro /etc/gpucache /etc/gpucache
	exits 0 'warning: cannot write.*not recorded' create_cache thru --no-watch
	fail_clean_ssd
	exits 1 'not on record' gcache_ctl vol retire
	expect_status state = ssd_failed
	umount /etc/gpucache
	tell origin fail flush
	exits 1 'cannot flush the origin' gcache_ctl vol retire
	expect ! -e $records
	tell origin heal
	gcache_ctl vol retire
	expect_status state = retired
}

watchers() { test "$(pgrep -cx -r R,S,D gcache_watch || true)" = "$1"; }

test_the_watcher_retires_and_load_starts_afresh() {
	local uuid
	test_disks 16M 32M
	create_cache thru --optional-ssd
	uuid=$(status_of vol uuid)
	exits 1 'refuses write-back' gcache_ctl vol mode back
	blockio write "$vol" length=1M flush=1
	warm_cache length=1M
	eventually 10 grep -qE '^VmLck:\s+[1-9]' "/proc/$(pgrep -x gcache_watch)/status"
	tell ssd fail all
	blockio write "$vol" length=1M flush=1
	expect_record "^vol $uuid .*optional-ssd,retired"
	exits 1 'WARNING.*retired' gcache_stat --check
	gcache_remove vol
	eventually 10 watchers 0
	tell ssd heal
	# The record would still allow a boot without the SSD.
	mount --bind -o ro /etc/gpucache /etc/gpucache
	exits 1 'cannot be changed durably' gcache_load "$ssd"
	umount /etc/gpucache
	exits 0 'mode thru, 0 B cached' gcache_load "$ssd"
	blockio check "$vol" length=1M
	expect_record "^vol $uuid .*released"
	expect_record "^vol $(status_of vol uuid) [^ ]* optional-ssd,ssd="
}

test_no_retirement_is_recorded_on_the_volume_itself() {
	test_disks 16M 32M
	make_fs ext4 "$origin"
	create_cache thru --no-watch
	mount -o ro "$vol" mnt
	export GCACHE_ORIGINS=$PWD/mnt/gpucache/origins
	exits 1 'lies on vol' gcache_ctl vol detach
	fail_clean_ssd
	exits 1 'lies on vol itself' gcache_ctl vol retire
	GCACHE_ORIGINS=/dev/origins exits 1 'is in RAM' gcache_ctl vol retire
	expect_status state = ssd_failed
	GCACHE_ORIGINS=/etc/origins gcache_ctl vol retire
}

test_remove_drains_with_progress() {
	test_disks 16M 32M
	dirty_cache 4M
	tell origin rate 1024
	exits 130 'interrupted.*safe on the SSD' timeout --preserve-status -s INT 1.5 gcache_remove --drain vol
	expect_status draining = 0
	mkdir -p /dev/pts
	mount -t devpts devpts /dev/pts
	exits 0 'Draining \[#* *\] +[0-9]+% of .*MB/s, [0-9]+s left.*100%' \
		env TERM=vt100 script -qec 'gcache_remove --drain vol' /dev/null
	blockio check "$origin" length=4M
}
