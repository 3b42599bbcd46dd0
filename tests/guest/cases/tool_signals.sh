# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# A tool gets a signal at one step after another, and is then run again.

# at_each_step SIGNAL all|tables AFTER COMMAND...: AFTER checks the result, and sets the start up again.
at_each_step() {
	local signal=$1 steps=$2 after=$3 step status
	shift 3
	# As under systemd, nothing starts a gcache_watch.
	mkdir -p /run/systemd/system
	for ((step = 1; ; step++)); do
		time_limit 60
		status=0
		signal-at "$(kill -l "$signal")" "$steps" $step "$@" >said 2>&1 || status=$?
		[ $status != 1 ] || fail "$* failed: $(<said)"
		# It may have caught the signal, and finished.
		if [ $status = 0 ] && ! { [ "$signal" != KILL ] && has_finished; }; then
			"$@" || fail "$* failed after SIG$signal at step $step: $(<said)"
		fi
		$after
		[ $status = 0 ] || break
	done
	expect $step -gt 3
}

has_finished() { grep -qE 'now has|now runs|has grown' said; }

expect_running() {
	expect -b "$vol"
	expect "$(dmsetup info -c --noheadings -o attr vol)" = L--w
}

after_create() {
	expect_running
	expect_status mode = back
	expect "$(grep -c "^vol $(status_of vol uuid)" /etc/gpucache/origins) $(grep -c ^vol /etc/gpucache/origins)" = '1 1'
	stop_cache
	gcache_destroy "$ssd"
}

signals_in_create() {
	test_disks 4M 8M
	at_each_step "$1" "$2" after_create gcache_create -p back vol "$ssd" "$origin"
}

after_load() {
	expect_running
	expect_status dirty_bytes = 262144
	blockio check "$vol" length=256K
	stop_cache
}

signals_in_load() {
	test_disks 4M 8M
	dirty_cache 256K
	stop_cache
	at_each_step "$1" "$2" after_load gcache_load "$ssd"
}

expect_settings_kept() {
	expect_running
	expect_match "$(tell vol get)" 'mode=back.* write_only=0'
	expect_status dirty_limit_percent = 95
	expect "$(grep -c "^vol $(status_of vol uuid)" /etc/gpucache/origins)" = 1
}

after_attach() {
	expect_settings_kept
	blockio check "$vol" length=256K
	gcache_ctl vol detach
}

signals_in_attach() {
	test_disks 4M 8M
	dirty_cache 256K
	gcache_ctl vol detach
	at_each_step "$1" "$2" after_attach gcache_ctl vol attach "$ssd"
}

after_detach() {
	expect_running
	blockio check "$origin" length=256K
	# Without --wipe, so the SSD must have been erased.
	cmp -n 4096 "$ssd" /dev/zero
	gcache_ctl vol attach "$ssd"
	expect_settings_kept
	blockio write "$vol" length=256K flush=1
}

signals_in_detach() {
	test_disks 4M 8M
	dirty_cache 256K
	at_each_step "$1" "$2" after_detach gcache_ctl vol detach
}

enlarge_origin() {
	truncate -s +1M "$(losetup -nO BACK-FILE "$origin")"
	losetup -c "$origin"
}

after_grow() {
	expect_running
	expect "$(blockdev --getsz "$vol")" = "$(blockdev --getsz "$origin")"
	expect_record "sectors=$(blockdev --getsz "$vol")"
	blockio check "$vol" length=256K
	enlarge_origin
}

signals_in_grow() {
	test_disk ssd 4M
	ssd=/dev/mapper/ssd origin=$(loop_disk 8M)
	dirty_cache 256K
	enlarge_origin
	at_each_step "$1" "$2" after_grow gcache_ctl vol grow
}

test_create() { signals_in_create KILL tables; }
test_load() { signals_in_load KILL tables; }
test_attach() { signals_in_attach KILL tables; }
test_detach() { signals_in_detach KILL tables; }
test_grow() { signals_in_grow KILL tables; }

with_each_signal() {
	local signal
	for signal in KILL INT TERM HUP; do
		"signals_in_$1" $signal all
		dmsetup remove_all
		rm -r /etc/gpucache
	done
}

soak_create() { with_each_signal create; }
soak_load() { with_each_signal load; }
soak_attach() { with_each_signal attach; }
soak_detach() { with_each_signal detach; }
soak_grow() { with_each_signal grow; }

test_a_half_made_device_is_cleared() {
	test_disks 4M 8M
	dirty_cache 256K
	stop_cache
	dmsetup create vol --notable --uuid GPUCACHE-00
	dmsetup load vol --table "$(cache_table)"
	dmsetup create foreign --notable
	exits 2 'not loaded' gcache_stat --check vol
	exits 0 'removed the half-made device vol' gcache_remove vol
	dmsetup remove foreign
	gcache_load --no-watch "$ssd"
	blockio check "$vol" length=256K
}

test_only_a_killed_command_is_taken_over() {
	test_disks 4M 8M
	create_cache back --no-load
	exits 1 'add --wipe' create_cache back
	create_cache back --wipe --no-watch
	exits 1 'belongs to the loaded cache' create_cache back --wipe --no-watch
	dmsetup suspend vol
	exits 1 'is suspended' gcache_ctl vol detach
	exits 1 'is suspended' gcache_ctl vol grow
	dmsetup resume vol
	gcache_ctl vol detach
	exits 1 'has no SSD' gcache_ctl vol detach
	gcache_ctl vol attach "$ssd"
	exits 1 'detach. first' gcache_ctl vol attach "$ssd"
}
