# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# gcache_warm without root, and pins that have an owner and an end.

readonly home=/run/home

# shared_home [FILESYSTEM [ORIGIN-SIZE]]: 30 MiB of cache, and a folder for each of two users.
shared_home() {
	test_disks 32M "${2:-128M}"
	if [ "${1-}" = btrfs ]; then modprobe btrfs && mkfs.btrfs -q -K "$origin"; else make_fs ext4 "$origin"; fi
	create_cache around --no-watch
	mkdir -p $home
	mount -o noatime "$vol" $home
	install -d -o 1000 $home/user
	install -d -o 1001 -m 700 $home/other
	gcache_warm --serve --while-needed &
	service=$!
}

unmount_home() {
	kill "$service"
	wait "$service"
	umount $home
}

# make_set DIRECTORY MIB
make_set() {
	dataset make "$1" files=$(($2 * 4)) size=256K classes=2
	sync -f $home
	tell vol drop_clean
}

pins_are() { [ "$("${2:-command}" gcache_warm --list --json | jq -c '[.pins[] | [.uid, .path]] | sort')" = "$1" ]; }

test_users_warm_what_they_can_read_and_no_more() {
	shared_home
	make_set $home/user/set 2
	make_set $home/other/secret 1
	ln -s $home/other/secret/class0/sample0 $home/user/link
	expect_json "$(as_user gcache_warm --status --json $home/user/set)" '.paths[0] | .cached_bytes < 1e6 and .files == 8'
	expect_json "$(as_user gcache_warm --json $home/user/set)" '.paths[0] | .cached_bytes == .bytes and .method == "extents"'
	exits 1 'Permission denied' as_user gcache_warm --status $home/other/secret
	exits 1 'link: Permission denied' as_user gcache_warm $home/user
	chmod 711 $home/other
	chmod 600 $home/other/secret/class0/sample0
	exits 1 '^gcache_warm: the file that was given is not open for reading$' \
		as_user warm-noise peek $home/other/secret/class0/sample0
	expect_json "$(gcache_warm --status --json $home/other/secret)" '.paths[0] | .cached_bytes < .bytes / 2'
	chgrp 2000 $home/other/secret/class0/sample0
	chmod 640 $home/other/secret/class0/sample0
	exits 0 '100.0%' as_user gcache_warm $home/user/link
	exits 1 'not on a cached volume' as_user gcache_warm /run/bin
	exits 1 'needs root' as_user gcache_warm --set-quota 100
	unmount_home
	exits 1 'cannot reach the service' as_user gcache_warm --list
}

test_pins_belong_to_their_owners_within_a_quota() {
	shared_home
	make_set $home/common 3
	make_set $home/user/large 5
	make_set $home/other/secret 1
	as_user gcache_warm --pin $home/common
	as_other gcache_warm --pin $home/common $home/other/secret
	pins_are "[[1000,\"$home/common\"]]" as_user
	exits 0 'OWNER +UNTIL.* +- +/run/home/other/secret' gcache_warm --list
	exits 1 'not pinned by you' as_user gcache_warm --unpin $home/other/secret
	exits 1 'your quota in vol is 7.[0-9] MiB' as_user gcache_warm --pin $home/user/large
	gcache_warm --set-quota 50% 1000
	as_user gcache_warm --pin $home/user/large
	gcache_warm --set-quota default 1000
	exits 1 'your quota' as_user gcache_warm --pin $home/user/large
	as_user gcache_warm --unpin-all vol
	expect_json "$(as_other gcache_warm --list --json)" '.pins | length == 2 and all(.pinned_bytes == .bytes)'
	expect_status pinned_bytes -lt $((6 << 20))
	gcache_warm --unpin $home/common $home/other/secret
	expect_status pinned_bytes = 0

	# Whether a name exists in another's folder must not show in the state of a pin.
	install -d -o 1000 $home/user/dir/{secret,guess}
	as_user gcache_warm --pin $home/user/dir/{secret,guess}
	rm -r $home/user/dir
	ln -s $home/other $home/user/dir
	expect_json "$(as_user gcache_warm --list --json)" '[.pins[].state] == ["missing", "missing"]'
	exits 0 'GPUCACHE OK' gcache_stat --check
	unmount_home
}

test_pins_end_with_their_time_or_their_command() {
	local first second
	shared_home
	mkdir $home/user/data
	make_set $home/user/data/imagenet 2
	expect_json "$(as_user gcache_warm --pin --for 5s --json $home/user/data)" '.paths[0] | .pinned_bytes == .bytes'
	eventually 30 is pinned_bytes = 0
	exits 7 '100.0% +[^ ]+ +pid:' as_user gcache_warm --pin $home/user/data --run sh -c 'gcache_warm --list; exit 7'
	eventually 30 is pinned_bytes = 0
	exits 127 'cannot run' gcache_warm --pin $home/user/data --run no-such-program
	eventually 30 is pinned_bytes = 0

	# Two jobs from the example, with a stand-in for the training.
	printf '#!/bin/sh\ntouch %s/user/runs.$$\nexec sleep 600\n' $home >/run/bin/python3
	chmod +x /run/bin/python3
	cp "$TOP/examples/train.sbatch" /run/bin
	HOME=$home/user become 1000 bash /run/bin/train.sbatch &
	first=$!
	HOME=$home/user become 1000 bash /run/bin/train.sbatch &
	second=$!
	eventually 60 test -e $home/user/runs.$first -a -e $home/user/runs.$second
	kill -KILL $first
	eventually 30 pins_are "[[1000,\"$home/user/data/imagenet\"]]"
	expect_status pinned_bytes -gt $((1 << 20))
	kill -KILL $service
	kill -TERM $second
	gcache_warm --serve &
	service=$!
	eventually 30 is pinned_bytes = 0
	unmount_home
}

test_warm_displaces_no_more_than_the_quota() {
	local quota report
	shared_home
	make_set $home/other/set 26
	make_set $home/user/set 20
	gcache_warm $home/other/set
	dataset read $home/other/set files=104 size=256K classes=2
	quota=$(($(status_of vol cache_bytes) / 4))
	report=$(as_user gcache_warm --partial --json $home/user/set 2>said)
	expect_json "$report" ".displaced_bytes | . > $quota / 2 and . <= $quota"
	expect_match "$(<said)" 'may displace 7.[0-9] MiB.*this displaced [4-7].[0-9] MiB'
	exits 1 'is not loaded: your warms may displace' as_user gcache_warm $home/user/set
	expect_json "$(gcache_warm --status --json $home/other/set)" ".paths[0].cached_bytes > 2.3 * $quota"
	exits 0 'this displaced' gcache_warm $home/user/set
	unmount_home
}

test_long_pin_holds_up_nobody_else_and_has_its_room_set_aside() {
	local job loader unpin
	shared_home
	make_set $home/large 18
	make_set $home/other/large 6
	make_set $home/other/small 1
	as_other gcache_warm --pin $home/other/small
	become 1001 gcache_warm --pin $home/other/small --run sh -c 'touch /run/bin/runs; exec sleep 600' &
	job=$!
	eventually 30 test -e /run/bin/runs
	gcache_warm --status $home/large $home/other
	tell origin rate 1024
	gcache_warm --pin $home/large &
	loader=$!
	eventually 30 is filling_bytes -gt $((4 << 20))
	kill -STOP $loader
	tell origin rate 0
	expect_status pinned_bytes -lt $((3 << 20))
	exits 1 'does not fit.* (18|19|20).[0-9] MiB is pinned for other' as_other gcache_warm --pin $home/other/large
	kill $job
	eventually 30 pins_are "[[0,\"$home/large\"],[1001,\"$home/other/small\"]]"
	as_other gcache_warm --unpin $home/other/small
	gcache_warm --unpin $home/large 2>said &
	unpin=$!
	eventually 30 grep -q 'waiting for another' said
	kill -CONT $loader
	wait $loader
	wait $unpin
	pins_are '[]'
	expect_status pinned_bytes = 0
	unmount_home
}

test_warms_at_once_are_each_charged_their_own() {
	local loader
	shared_home
	make_set $home/set 28
	make_set $home/user/set 3
	make_set $home/more 20
	gcache_warm $home/set
	dataset read $home/set files=112 size=256K classes=2
	gcache_warm --status $home/more $home/user/set
	tell vol reset_stats
	tell origin rate 2048
	gcache_warm $home/more &
	loader=$!
	eventually 30 is filling_bytes -gt 0
	expect_json "$(as_user gcache_warm --json $home/user/set)" '.displaced_bytes < 5e6'
	wait $loader
	expect_status displaced_bytes -gt $((12 << 20))
	unmount_home
}

test_list_of_paths_is_one_pin() {
	shared_home
	make_set $home/user/set 4
	printf 'class0/sample0\r\n\r\nclass0/sample1\r\n' >$home/user/set/train.txt
	expect_json "$(as_user gcache_warm --pin --json --from-file $home/user/set/train.txt)" \
		'.paths[0] | .files == 2 and .pinned_bytes == .bytes'
	expect_json "$(as_user gcache_warm --list --json)" '[.pins[].state] == ["ok"]'
	expect_json "$(gcache_warm --status --json $home/user/set/class0/sample1 $home/user/set)" \
		'.paths | .[0].pinned_bytes == .[0].bytes and .[1].cached_bytes < .[1].bytes / 2'
	exits 1 'save the list as a file' gcache_warm --pin --from-file - <<<$home/user/set
	printf '%s\n' $home/user/set/{class0,gone} /run/bin/gcache_warm >list
	exits 1 "line 2: left out '/run/home/user/set/gone'" gcache_warm --from-file list
	as_user gcache_warm --unpin --from-file $home/user/set/train.txt
	expect_status pinned_bytes = 0
	unmount_home
}

test_btrfs_is_pinned_block_for_block() {
	needs BTRFS_FS
	shared_home btrfs 160M
	btrfs -q subvolume create $home/user/volume
	make_set $home/user/volume/set 3
	make_set $home/other/set 3
	expect_json "$(as_user gcache_warm --status --json $home/user)" '.paths[0] | .cached_bytes == 0 and .bytes > 2e6'
	expect_json "$(as_user gcache_warm --pin --json $home/user)" '.paths[0] | .pinned_bytes == .bytes and .files == 12'
	expect_json "$(as_user gcache_warm --list --json)" '[.pins[].state] == ["ok"]'
	expect_json "$(gcache_warm --status --json $home/other)" '.paths[0] | .cached_bytes < .bytes / 4'
	tell vol drop_clean
	tell vol set write_only=1
	echo 1 >/proc/sys/vm/drop_caches
	tell vol reset_stats
	dataset read $home/user/volume/set files=12 size=256K classes=2
	expect_status read_hit_bytes -ge "$(cat $home/user/volume/set/*/* | wc -c)"
	unmount_home
}

test_service_outlasts_a_client_that_talks_nonsense() {
	local pinned
	shared_home
	install -o 1000 <(head -c 100K /dev/urandom) $home/user/file
	head -c 3M /dev/urandom >$home/user/large
	make_set $home/root 1
	gcache_warm --pin $home/root
	pinned=$(status_of vol pinned_bytes)
	as_user gcache_warm --list
	as_user warm-noise twice $home/user/{file,large}
	as_user gcache_warm --unpin-all vol
	# What shares a region with the pin of root stays.
	expect_status pinned_bytes -lt $((pinned + (1 << 20)))
	note "seed $SEED"
	(cd $home/user && become 1000 warm-noise talk calls=150 seed="$SEED") >said
	expect_match "$(tail -n 1 said)" '^[1-9][0-9] succeeded'
	expect -z "$(kernel_log | grep -E 'segfault|traps:')"
	as_user gcache_warm --unpin-all vol
	pins_are "[[0,\"$home/root\"]]"
	expect_json "$(gcache_warm --list --json)" '.pins[0] | .pinned_bytes == .bytes'
	expect_status pinned_bytes -ge "$pinned"
	unmount_home
}

test_service_starts_by_itself_and_new_ssd_gets_the_pins() {
	test_disks 16M 64M
	test_disk second 16M
	records_on_disk
	rmdir /run/systemd/system
	make_fs ext4 "$origin"
	create_cache back
	mkdir -p $home
	mount "$vol" $home
	make_set $home/set 2
	make_set $home/brief 1
	as_user gcache_warm --pin --for 1h $home/set
	become 1000 gcache_warm --pin $home/brief --run sh -c 'touch /run/bin/runs; exec sleep 600' &
	eventually 30 test -e /run/bin/runs
	gcache_ctl vol detach
	kill $!
	exits 0 'pins \(2\) are being warmed again' gcache_ctl vol attach /dev/mapper/second
	eventually 60 eval '! ls /var/lib/gpucache/pins-*/restore'
	expect_json "$(as_user gcache_warm --list --json)" '.pins[0] | .pinned_bytes == .bytes and .expires and .state == "ok"'
	as_user gcache_warm --unpin $home/set
	expect_status pinned_bytes = 0
	umount $home
	gcache_remove --drain vol
	eventually 30 test ! -e /run/gpucache/warm.socket
}
