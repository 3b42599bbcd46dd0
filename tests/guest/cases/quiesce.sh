# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# gcache_ctl quiesce.

mounted_cache() {
	create_cache back --no-watch
	hold_writeback
	make_fs ext4 "$vol"
	mount "$vol" mnt
}

# Only a filesystem that is not frozen can be frozen.
thawed() { fsfreeze -f "${1:-mnt}" && fsfreeze -u "${1:-mnt}"; }

gone() { ! pgrep -x "$1"; }

# snapshot_has_the_files NAME LVCREATE-OPTION...
snapshot_has_the_files() {
	head -c 1M /dev/urandom | tee expected >mnt/synced
	sync mnt/synced
	echo "$1" >mnt/unsynced
	expect_status dirty_bytes -gt 0
	gcache_ctl vol quiesce -- lvcreate -q -s -n "$@" vg/home
	thawed
	exits 0 '^GPUCACHE OK' gcache_stat --check
	check_fs ext4 "/dev/vg/$1"
	debugfs -R 'cat synced' "/dev/vg/$1" | cmp - expected
	expect "$(debugfs -R 'cat unsynced' "/dev/vg/$1")" = "$1"
}

test_lvm_snapshots_and_growth() {
	use_lvm
	test_disk pv 256M
	test_disk ssd 16M
	vgcreate -q vg /dev/mapper/pv
	lvcreate -q -L 32M -n home vg
	ssd=/dev/mapper/ssd origin=/dev/vg/home
	mounted_cache
	snapshot_has_the_files first -L 16M
	snapshot_has_the_files second -L 16M
	lvcreate -q -s -L 8M -n careless vg/home
	exits 1 'snapshot /dev/mapper/vg-careless,' gcache_stat --check
	gcache_ctl vol quiesce true
	exits 1 'snapshot /dev/mapper/vg-careless,' gcache_stat --check
	lvremove -qy vg/{first,second,careless}

	lvextend -q -L +32M vg/home
	gcache_ctl vol grow
	resize2fs "$vol"
	expect "$(df --output=size -m mnt | tail -n 1)" -gt 50
}

test_thin_snapshot() {
	use_lvm
	test_disk pv 256M
	test_disk ssd 16M
	vgcreate -q vg /dev/mapper/pv
	lvcreate -q -T -L 64M -V 32M -n home vg/pool
	ssd=/dev/mapper/ssd origin=/dev/vg/home
	mounted_cache
	snapshot_has_the_files thin --setactivationskip n
}

# Two filesystems, one of them behind encryption and a second cache, and a writer that never stops.
test_every_filesystem_above() {
	local writer
	test_disks 16M 64M
	test_disk ssd2 16M
	create_cache back --no-watch
	hold_writeback
	dmsetup create one --table "0 32768 linear $vol 0"
	dmsetup create two --table "0 32768 crypt aes-xts-plain64 $(printf '%064d' 1) 0 $vol 32768"
	stacked_cache upper /dev/mapper/ssd2 /dev/mapper/two
	mkdir 'mnt 2' bound
	make_fs ext4 /dev/mapper/one
	make_fs ext4 /dev/mapper/upper
	mount /dev/mapper/one mnt
	mount /dev/mapper/upper 'mnt 2'
	mount --bind mnt bound
	echo one >mnt/file
	echo two >'mnt 2/file'
	while echo more >>mnt/log; do sync mnt/log; done &
	writer=$!
	gcache_ctl vol quiesce -- dd if="$origin" of=image bs=1M count=32 iflag=direct
	kill $writer
	thawed
	thawed 'mnt 2'
	check_fs ext4 image
	expect "$(debugfs -R 'cat file' image)" = one
	dmsetup create copy --table "0 32768 crypt aes-xts-plain64 $(printf '%064d' 1) 0 $(losetup --find --show image) 32768"
	check_fs ext4 /dev/mapper/copy
	expect "$(debugfs -R 'cat file' /dev/mapper/copy)" = two
}

# start_quiesce OPTION...: with a program that has a child which waits for the frozen filesystem.
start_quiesce() {
	rm -f started
	setsid gcache_ctl vol quiesce "$@" -- bash -c 'touch mnt/late & touch started; sleep 600' &
	quiesce_pid=$!
	eventually 20 test -e started
	refused 'busy' fsfreeze -f mnt
}

test_it_always_thaws() {
	local signal status
	test_disks 16M 64M
	mounted_cache
	exits 7 '' gcache_ctl vol quiesce -- bash -c 'exit 7'
	exits 137 '' gcache_ctl vol quiesce -- bash -c 'kill -KILL $$'
	exits 127 'no shell' gcache_ctl vol quiesce -- 'echo a'
	# shellcheck disable=SC2016 # No shell may expand it.
	expect "$(gcache_ctl vol quiesce echo '$HOME;' -t '*')" = '$HOME; -t *'
	thawed

	for signal in TERM HUP USR1 TSTP; do
		start_quiesce
		kill -$signal $quiesce_pid
		status=0
		wait $quiesce_pid || status=$?
		expect $status = 130
		thawed
		gone sleep
	done
	start_quiesce
	expect "$(pgrep -f gcache_ctl)" = $quiesce_pid
	kill -KILL -- -$quiesce_pid
	eventually 10 gone gpucache-thaw
	thawed
	gone sleep

	start_quiesce --timeout $((3 * SLOWNESS))
	kill -STOP $quiesce_pid
	eventually 20 thawed
	kill -CONT $quiesce_pid
	status=0
	wait $quiesce_pid || status=$?
	expect $status = 124
	exits 124 'time limit of 2 s' gcache_ctl vol quiesce -t 2 -- bash -c 'trap "" TERM; touch mnt/late; exec sleep 600'
	thawed
	eventually 5 eval '! pgrep -x -r S sleep'
}

test_refusals() {
	local never=(gcache_ctl vol quiesce -- touch ran)
	test_disks 16M 64M
	mounted_cache
	exits 2 'too few' gcache_ctl vol quiesce --
	exits 2 'whole seconds' gcache_ctl vol quiesce -t 0 true

	mkdir mnt/root
	for name in usr bin sbin lib lib64 dev proc sys run; do
		mkdir mnt/$name
		mount --rbind /$name mnt/$name
	done
	cp "$(command -v gcache_ctl)" .
	exits 1 'holds the root filesystem.*hangs' chroot mnt /run/case/gcache_ctl vol quiesce -- true
	umount --recursive --lazy mnt/{usr,bin,sbin,lib,lib64,dev,proc,sys,run}
	mount --bind mnt/root /var/log
	exits 1 'holds /var/log' "${never[@]}"
	umount /var/log
	exits 1 'standard output is a file on vol' bash -c '"$@" >mnt/log' - "${never[@]}"

	head -c 1M /dev/zero >mnt/swap
	mkswap -q mnt/swap
	swapon mnt/swap
	exits 1 'swap space' "${never[@]}"
	swapoff mnt/swap
	{ exits 1 'process .* open for writing' "${never[@]}"; } 3<>"$vol"
	mount -t tmpfs none mnt
	exits 1 'cannot be frozen from here' "${never[@]}"
	umount mnt

	fsfreeze -f mnt
	exits 1 'frozen already' "${never[@]}"
	fsfreeze -u mnt
	expect ! -e ran
	exits 1 'something else has thawed' gcache_ctl vol quiesce -- fsfreeze -u mnt
}

test_raw_volumes_and_other_modes() {
	local mode
	test_disks 16M 64M
	dirty_cache 1M
	gcache_ctl vol quiesce -- blockio check "$origin" length=1M
	exits 1 'something wrote to vol' gcache_ctl vol quiesce -- blockio write "$vol" length=1M flush=1

	# What is not flushed is lost in the cut.
	for mode in thru around; do
		gcache_ctl vol mode $mode
		head -c 1M /dev/urandom >expected
		dd if=expected of="$vol" bs=1M oflag=direct
		gcache_ctl vol quiesce -- tee "$power/cut_in" <<<0
		power_cycle
		cmp -n 1M expected "$origin"
		gcache_load --no-watch "$ssd"
	done
	gcache_ctl vol detach
	gcache_ctl vol quiesce -- true
}

test_lost_data() {
	test_disks 16M 64M
	dirty_cache 1M
	tell ssd fail read
	exits 1 'cannot be read from the SSD' gcache_ctl vol quiesce -- touch ran
	expect ! -e ran
}
