# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# A shared machine: people without root, their jobs, and backups in the idle class.

test_stat_works_without_root_and_takes_a_path() {
	local keys='{ name, uuid, ssd, origin, state, mode, dirty_bytes, volume_bytes, settings }'
	test_disks 16M 32M
	make_fs ext4 "$origin"
	create_cache back --no-watch
	hold_writeback
	mkdir /run/home
	mount "$vol" /run/home
	echo text >/run/home/file
	sync -f /run/home
	expect "$(as_user gcache_stat --json /run/home/file | jq ".[0] | $keys")" = "$(gcache_stat --json vol | jq ".[0] | $keys")"
	exits 0 'vol +back +ok' as_user gcache_stat
	exits 0 'GPUCACHE OK' as_user gcache_stat --check "$vol"
	exits 0 'HIT%' as_user gcache_stat -i 0.1 -c 1 /run/home
	exits 1 'not on a cached volume' as_user gcache_stat /run
	exits 1 'needs root' as_user gcache_ctl vol drain
	gcache_ctl vol detach
	exits 0 'vol +- +detached' as_user gcache_stat /run/home
	umount /run/home
}

# in_cgroup NAME COMMAND...
in_cgroup() (
	mkdir -p "/sys/fs/cgroup/$1"
	echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs"
	"${@:2}"
)

test_requests_are_counted_for_each_job() {
	local odd='job "2"'
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	test_disks 16M 16M
	create_cache back --no-watch
	tell vol set read_around=0
	in_cgroup slurm/job_1 blockio check "$vol" at=1M length=2M
	tell vol commit
	in_cgroup slurm/job_1 blockio check "$vol" at=1M length=1M
	in_cgroup "$odd" blockio write "$vol" at=8M length=512K
	expect_json "$(as_user gcache_stat --by-job --json)" 'map({ (.job): [.read_bytes, .read_hit_bytes, .write_bytes] }) | add |
		.["/slurm/job_1"] == [3145728, 1048576, 0] and .["/job \"2\""] == [0, 0, 524288]'
	exits 0 'vol +33.3% +1.0 MiB +2.0 MiB +0 B +/slurm/job_1' gcache_stat --by-job
	exits 0 'gpucache_job_hit_bytes_total\{cache="vol",cgroup="/slurm/job_1"\} 1048576.*cgroup="/job \\"2\\""' gcache_stat --by-job --prometheus
	expect "$(gcache_stat --by-job --json -i 0.1 -c 1)" = '[]'
	rmdir /sys/fs/cgroup/{slurm/job_1,slurm,"$odd"}
	exits 0 '\(ended [0-9]+\)' gcache_stat --by-job
}

test_idle_class_is_served_but_fills_nothing() {
	test_disks 16M 16M
	blockio write "$origin"
	create_cache back --no-watch
	tell vol set read_around=0
	warm_cache at=1M length=1M
	tell vol set read_around=1
	tell vol reset_stats
	ionice -c3 blockio check "$vol"
	ionice -c3 blockio write "$vol" at=8M length=1M
	tell vol commit
	expect_status read_hit_bytes = $((1 << 20))
	expect_status used_bytes = $((1 << 20))
	expect_whole
}

test_idle_tar_through_the_page_cache_fills_nothing() {
	test_disks 16M 32M
	make_fs ext4 "$origin"
	mount "$origin" mnt
	dataset make mnt/set files=16 size=512K
	umount mnt
	create_cache back --no-watch
	mount -o ro "$vol" mnt
	tell vol drop_clean
	tell vol reset_stats
	ionice -c3 tar -C mnt -cf /dev/zero .
	tell vol commit
	expect_status read_bytes -gt $((6 << 20))
	expect_status fill_bytes = 0
	umount mnt
}

# io_stat CGROUP DEVICE KEY
io_stat() {
	sed -n "s/^$(stat -Lc %Hr:%Lr "$2") .*\b$3=\([0-9]*\).*/\1/p" "/sys/fs/cgroup/$1/io.stat" | grep . || echo 0
}

use_io_controller() {
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	echo +io >/sys/fs/cgroup/cgroup.subtree_control
}

# Loop devices, since Linux counts a cgroup's bytes on only one level of dm devices.
loop_cache() {
	use_io_controller
	ssd=$(loop_disk 64M) origin=$(loop_disk 128M)
	create_cache "$1" --no-watch
}

test_fills_and_write_through_are_charged_to_their_job() {
	loop_cache thru
	in_cgroup reader dd if="$vol" of=/dev/null bs=1M skip=8 count=24 iflag=direct status=none
	in_cgroup writer dd if=/dev/zero of="$vol" bs=1M seek=80 count=4 oflag=direct status=none
	tell vol commit
	expect_status read_around_bytes -gt $((8 << 20))
	expect "$(io_stat reader "$origin" rbytes)" -ge $((24 << 20))
	expect "$(io_stat reader "$ssd" wbytes)" -ge $((24 << 20))
	expect "$(io_stat writer "$origin" wbytes)" -eq $((4 << 20))
	expect "$(io_stat writer "$ssd" wbytes)" -eq $((4 << 20))
	rmdir /sys/fs/cgroup/{reader,writer}
}

test_throttled_job_is_held_to_its_limit_and_holds_up_no_other() {
	local slow
	loop_cache thru
	mkdir /sys/fs/cgroup/slow
	in_cgroup slow dd if="$vol" of=/dev/null bs=1M skip=8 count=8 iflag=direct status=none
	tell vol commit
	echo "$(stat -Lc %Hr:%Lr "$origin") rbps=4096" >/sys/fs/cgroup/slow/io.max
	in_cgroup slow dd if="$vol" of=/dev/null bs=1M skip=16 count=24 iflag=direct status=none &
	slow=$!
	eventually 30 is disk_wait_ms -gt 0
	in_cgroup fast timeout 60 dd if="$vol" of=/dev/null bs=1M skip=80 count=16 iflag=direct status=none
	kill -0 $slow
	echo "$(stat -Lc %Hr:%Lr "$origin") rbps=max" >/sys/fs/cgroup/slow/io.max
	wait $slow
	tell vol commit
	rmdir /sys/fs/cgroup/{slow,fast}
}

test_next_boot_is_planned_on_a_mounted_origin() {
	local uuid
	test_disks 16M 32M
	records_on_disk
	make_fs ext4 "$origin"
	mkdir home
	mount "$origin" home
	uuid=$(blkid -po value -s UUID "$origin")
	exits 1 'with --at-next-boot' create_cache back
	echo "$origin /home ext4 defaults 0 2" >fstab
	LIBMOUNT_FSTAB=fstab unwritten ssd exits 1 "Put UUID=$uuid in its place" create_cache back --at-next-boot
	echo "UUID=$uuid /home ext4 defaults 0 2" >fstab
	LIBMOUNT_FSTAB=fstab exits 0 'Reboot when it suits you' create_cache back --at-next-boot
	gcache_assemble vol
	expect ! -e "$vol"
	expect -z "$(gcache_assemble --udev "$origin")"
	exits 1 'made at the next boot' gcache_load "$ssd"
	gcache_destroy "$ssd"
	expect -z "$(gcache_assemble --list)"

	create_cache writeback --at-next-boot --checksums off -s 12m
	echo since >home/file
	umount home
	rm -r /run/gpucache/planned
	gcache_assemble vol
	expect_json "$(gcache_stat --json)" '.[0] | .mode == "back" and (.checksums | not) and .cache_bytes < 12e6'
	mount "$vol" home
	expect "$(<home/file)" = since
	umount home
}

# forgets_deleted_checkpoint DEVICE OPTIONS
forgets_deleted_checkpoint() {
	make_fs ext4 "$1" -b 4096
	drain_cache
	tell vol drop_clean
	tell vol reset_stats
	mount -o "$2" "$1" mnt
	head -c 8M /dev/urandom >mnt/checkpoint
	sync -f mnt
	expect_status dirty_bytes -ge $((8 << 20))
	rm mnt/checkpoint
	sync -f mnt
	eventually 30 is used_bytes -lt $((5 << 20))
	drain_cache
	expect_status cleaned_bytes -lt $((1 << 20))
	umount mnt
}

test_deleted_checkpoint_is_neither_written_back_nor_kept() {
	local options
	test_disks 32M 64M
	options=$(create_cache back --no-watch | awk '/^.dev.mapper.vol /{ print $4 }')
	hold_writeback
	tell vol set read_around=0
	forgets_deleted_checkpoint "$vol" "$options"
	needs DM_CRYPT
	head -c 32 /dev/urandom >key
	cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 --luks2-keyslots-size 1M "$vol" key
	cryptsetup open --allow-discards -d key "$vol" secret
	forgets_deleted_checkpoint /dev/mapper/secret "$options"
}
