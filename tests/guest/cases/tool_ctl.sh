# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# gcache_ctl and gcache_stat.

test_settings_and_modes() {
	test_disks 16M 32M
	dirty_cache 2M
	exits 2 "unknown setting 'speed'.*dirty_limit_percent=1..95" gcache_ctl vol set read_around=0 speed=1
	exits 2 "out of range.*'dirty_thresh_pct=96'" gcache_ctl vol set dirty_thresh_pct=96
	exits 2 'unit that only sizes take' gcache_ctl vol set idle_delay_seconds=10m
	gcache_ctl vol set writeback_rate_kb=10m
	expect_status writeback_rate_kb = 10240
	expect_status read_around = 1
	gcache_ctl vol set skip_seq_thresh_kb=512 writeback_rate_kb=7 zero_stats=1
	expect_status writes = 0
	gcache_ctl vol drain
	expect_status dirty_bytes = 0
	gcache_ctl vol drop-clean
	expect_status used_bytes = 0
	blockio write "$vol" length=2M flush=1
	gcache_ctl vol reset-stats
	expect_status writes = 0
	gcache_ctl vol mode through
	expect_status mode = thru
	blockio check "$origin" length=2M
	gcache_remove vol
	gcache_load "$ssd"
	expect_json "$(gcache_ctl vol get --json)" '.mode == "thru" and .sequential_cutoff_kb == 512'
	expect "$(gcache_ctl vol get writeback_rate_kb)" = writeback_rate_kb=7
}

test_stat() {
	expect "$(gcache_stat --json | tr -d ' ')" = '[]'
	exits 3 UNKNOWN gcache_stat --check
	exits 2 'CRITICAL.*not loaded' gcache_stat --check vol
	test_disks 16M 32M
	dirty_cache 2M
	expect_hits length=2M
	expect_json "$(gcache_stat --json)" 'length == 1 and (.[0] | .name == "vol" and .mode == "back" and
		.ssd == "/dev/mapper/ssd" and .dirty_bytes == 2097152 and .read_hit_percent == 100)'
	exits 0 'vol +back +ok .* 2.0 MiB +100.0%.*/dev/mapper/ssd caches /dev/mapper/origin' gcache_stat
	exits 0 '^GPUCACHE OK' gcache_stat --check
	gcache_stat --prometheus --output mnt/gpucache.prom
	grep -qxF 'gpucache_dirty_bytes{cache="vol"} 2097152' mnt/gpucache.prom
	expect "$(ls mnt)" = gpucache.prom
	exits 1 'cannot write absent/file' gcache_stat --prometheus -o absent/file
	start_load length=2M
	gcache_stat -i 0.5 -c 2 >rates
	expect_json "$(gcache_stat --json -i 1 -c 1 vol)" '.[0].ssd_read_bytes_per_second > 0'
	stop_load
	expect "$(grep -c '^vol ' rates)" = 2
	expect "$(wc -L <rates)" -le 80
}

test_grow() {
	test_disk ssd 16M
	ssd=/dev/mapper/ssd origin=$(loop_disk 32M)
	dirty_cache 1M
	exits 0 'already has the size' gcache_ctl vol grow
	truncate -s 48M "$(losetup -nO BACK-FILE "$origin")"
	losetup -c "$origin"
	exits 0 'from 32.0 MiB to 48.0 MiB' gcache_ctl vol grow
	expect "$(blockdev --getsz "$vol")" = 98304
	expect_record sectors=98304

	# The suspend waits for the SSD. A signal then must not leave the volume suspended.
	truncate -s 64M "$(losetup -nO BACK-FILE "$origin")"
	losetup -c "$origin"
	dmsetup suspend ssd
	gcache_ctl vol grow &
	eventually 10 grep -qE '^VmLck:\s+[1-9]' /proc/$!/status
	kill -USR1 $!
	dmsetup resume ssd
	ends_with 138 $!
	expect "$(dmsetup info -co suspended --noheadings vol) $(blockdev --getsz "$vol")" = 'Active 131072'
	blockio check "$vol" length=1M
}

test_the_ssd_is_replaced_under_load() {
	test_disks 16M 32M
	test_disk new 24M 4096
	make_fs ext4 /dev/mapper/new
	dirty_cache 2M
	gcache_ctl vol set sequential_cutoff_kb=4096
	start_load length=8M
	exits 1 'detach. first' gcache_ctl vol attach /dev/mapper/new
	gcache_ctl vol detach
	expect_match "$(dmsetup table vol)" linear
	expect_record '^vol [^ ]* [^ ]* detached,'
	exits 8 'holds no gpucache' gcache_check "$ssd"
	exits 1 'WARNING.*no SSD' gcache_stat --check vol
	exits 1 'holds a filesystem' gcache_ctl vol attach /dev/mapper/new
	exits 1 'same device' gcache_ctl vol attach --wipe "$origin"
	gcache_ctl vol attach --wipe /dev/mapper/new
	await_progress
	stop_load
	expect_json "$(gcache_ctl vol get --json)" '.mode == "back" and .sequential_cutoff_kb == 4096 and .write_only == 0'
	expect "$(grep -c '^vol' /etc/gpucache/origins)" = 1
	gcache_remove vol
	gcache_load /dev/mapper/new
	expect_whole length=8M
}

test_a_failed_ssd_is_replaced() {
	test_disks 16M 32M
	test_disk new 16M
	dirty_cache 1M
	exits 1 'has not failed' gcache_ctl vol retire
	tell ssd fail all
	exits 1 'because its SSD has failed' gcache_ctl vol set read_around=0
	exits 1 '1.0 MiB of dirty data.*--discard-dirty-data' gcache_ctl vol attach /dev/mapper/new
	exits 0 'run fsck' gcache_ctl vol retire --discard-dirty-data
	make_fs ext4 /dev/mapper/new
	exits 1 'holds a filesystem' gcache_ctl vol attach /dev/mapper/new
	expect_status state = retired
	wipefs -qa /dev/mapper/new
	dmsetup create upper --table "0 8 linear $vol 0"
	exits 1 'older data while it is in use' gcache_ctl vol attach /dev/mapper/new
	dmsetup remove --retry upper
	exits 0 'run fsck' gcache_ctl vol attach /dev/mapper/new
	blockio write "$vol" length=1M flush=1
	gcache_remove vol
	tell ssd heal
	exits 1 'out of date' gcache_load "$ssd"
	unwritten origin exits 8 'out of date' gcache_check --drain "$ssd"
}

# ends_with CODE PID
ends_with() {
	local status=0
	wait "$2" || status=$?
	expect $status = "$1"
}

# While the origin fails, no drain can end by itself.
test_drains_among_other_commands() {
	test_disks 16M 32M
	dirty_cache 1M
	tell origin fail write
	gcache_ctl vol mode thru 2>said &
	eventually 10 is target_mode = thru
	gcache_ctl vol mode back
	ends_with 1 $!
	expect_match "$(<said)" 'back into write-back'

	gcache_ctl vol detach &
	eventually 10 is draining = 1
	expect_match "$(tell vol get)" 'mode=back.* write_only=0'
	kill -PIPE $!
	ends_with 130 $!
	expect_status draining = 0

	gcache_ctl vol drain &
	eventually 10 is draining = 1
	tell vol stop_drain
	eventually 10 is draining = 1
	tell origin heal
	wait $!
	blockio check "$origin" length=1M
}

waiting_for_locks() { [ "$(grep -c -- '->' /proc/locks)" = "$1" ]; }

test_detach_and_attach_refuse_before_they_write() {
	local holder first
	test_disks 16M 32M
	test_disk new 16M
	make_fs ext4 "$origin"
	create_cache thru --no-watch
	mount "$vol" mnt
	truncate -s 16M mnt/image
	mount --bind -o ro /etc/gpucache /etc/gpucache
	exits 1 'cannot write.*vol keeps its SSD' gcache_ctl vol detach
	expect_match "$(tell vol get)" 'mode=thru.* write_only=0'
	umount /etc/gpucache
	sed -i.whole 's/^vol.*/vol ?/' /etc/gpucache/origins
	exits 1 'damaged.*correct it first' gcache_ctl vol mode back
	mv /etc/gpucache/origins{.whole,}
	gcache_ctl vol detach
	exits 1 'lies on vol itself' gcache_ctl vol attach "$(losetup -f --show mnt/image)"

	tell origin fail flush
	unwritten new exits 1 'origin cannot be read or flushed' gcache_ctl vol attach /dev/mapper/new
	tell origin heal
	blockdev --setro "$origin"
	unwritten new exits 1 'origin is read-only' gcache_ctl vol attach /dev/mapper/new
	blockdev --setrw "$origin"

	flock --no-fork /run/gpucache/lock sleep infinity &
	holder=$!
	eventually 10 grep -q "FLOCK.* $holder " /proc/locks
	gcache_ctl vol attach "$ssd" 2>>said &
	first=$!
	gcache_ctl vol attach /dev/mapper/new 2>>said &
	eventually 10 waiting_for_locks 2
	kill $holder
	if wait $first; then ends_with 1 $!; else wait $!; fi
	expect_match "$(<said)" 'another command has changed the SSD'
	expect "$(grep -c '^vol' /etc/gpucache/origins)" = 1
}

# The record and the list of pins belong to the cache, not to one of its copies.
test_a_cloned_ssd_keeps_the_record() {
	local copy=/dev/mapper/copy pins
	test_disks 4M 8M
	test_disk copy 4M
	create_cache thru --no-watch
	pins=/var/lib/gpucache/pins-$(status_of vol uuid)
	mkdir -p "$pins"
	touch "$pins/unfinished.Xa3b1c"
	stop_cache
	dd if="$ssd" of=$copy bs=1M oflag=direct status=none
	exits 0 "$copy holds the cache 'vol' too" gcache_destroy "$ssd"
	dd if=$copy of="$ssd" bs=1M oflag=direct status=none
	gcache_create --wipe --no-load -p thru other "$ssd" "$(loop_disk 8M)"
	expect_record '^vol '
	expect -e "$pins"
	gcache_destroy $copy
	expect "$(grep -c '^vol' /etc/gpucache/origins)" = 0
	expect ! -e "$pins"
}

cache_with_records_on_disk() {
	test_disks 16M 32M
	records_on_disk
	create_cache back --no-watch
}

is_detached() { [[ $(dmsetup table vol) == *linear* ]]; }

# cut_at N attach|detach: cuts the power at that write of the command, and boots. Sets $finished.
cut_at() {
	if [ "$2" = attach ]; then
		is_detached || gcache_ctl vol detach
		set -- "$1" attach --wipe "$ssd"
	else
		! is_detached || gcache_ctl vol attach --wipe "$ssd"
		tell vol set mode=back write_only=0
	fi
	blockio write "$vol" length=256K flush=1
	cut_power_in "$1"
	gcache_ctl vol "${@:2}"
	finished=$(has_power && echo 1 || echo 0)
	power_cycle
	timeout 30 gcache_assemble vol
	# With no real reboot, a cache that never started looks like one made with --no-load.
	if [ ! -e "$vol" ]; then
		expect_json "$(gcache_check --json "$ssd")" '.epoch == 0'
		gcache_load --no-watch "$ssd"
	fi
	blockio check "$vol" length=256K
	# The cut may have torn the only superblock, and the volume is then its origin alone.
	if [[ $2 = attach && $(gcache_check "$ssd" 2>&1 || true) = *'superblocks are damaged'* ]]; then
		is_detached
		note "cut $1 tore the superblock"
		gcache_ctl vol attach --wipe --discard-dirty-data "$ssd"
	fi
}

test_power_cuts_in_detach_and_attach() {
	cache_with_records_on_disk
	for _ in 1 2; do
		cut_at $((RANDOM % 50 + 1)) detach
		cut_at $((RANDOM % 30 + 1)) attach
	done
}

cut_at_each_write() {
	local cut finished
	cache_with_records_on_disk
	for ((cut = 1, finished = 0; !finished; cut++)); do
		time_limit 120
		cut_at $cut "$1"
	done
	note "$((cut - 2)) cuts"
	expect $cut -gt 10
}

soak_a_power_cut_at_each_write_of_detach() { cut_at_each_write detach; }
soak_a_power_cut_at_each_write_of_attach() { cut_at_each_write attach; }
