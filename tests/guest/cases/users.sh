# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# A shared machine: people without root, their jobs, and backups in the idle class.

# as_user TOOL ARGUMENT...: from a copy, since the build may lie in a folder of root's.
as_user() {
	cp -u "$(command -v "$1")" /run/"$1"
	setpriv --reuid=1000 --regid=1000 --clear-groups /run/"$1" "${@:2}"
}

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
