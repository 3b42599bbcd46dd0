# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# gcache_bench. Only its hit rates are judged: the speeds are the emulator's.

bench_volume() {
	test_disks 48M 160M
	create_cache back --no-watch
	make_fs ext4 "$vol"
	mount "$vol" mnt
}

free_blocks() { sync -f mnt && stat -fc %f mnt; }
has_free_blocks() { [ "$(free_blocks)" = "$1" ]; }

test_measures_and_cleans_up() {
	local directory='mnt/<b>:a&' free
	bench_volume
	mkdir "$directory"
	dataset make mnt/set files=10
	free=$(free_blocks)
	gcache_bench --yes --json --html page.html "$directory" >report 2>said
	expect_match "$(<said)" 'displaces all that vol has cached'
	expect_json "$(<report)" '.results | all(.iops > 0) and (map({ (.test): .hit_percent }) | add |
		.checkpoint > 90 and .random_warm > 99 and .sequential_warm > 99 and .epoch_3 > 99 and
		.random_cold < 10 and .sequential_cold < 10 and .epoch_1 < 10)'
	expect_json "$(<report)" '[.results[] | select(.test == "working_set").hit_percent] |
		length == 6 and .[0] > 99 and .[5] < 55'
	expect_json "$(<report)" '.bare_origin | length == 3 and all(.iops > 0 and .hit_percent == null)'
	expect "$(grep -c '<svg' page.html)" = 5
	expect "$(grep -c '>Bare origin<' page.html)" = 3
	expect_match "$(<page.html)" 'mnt/&#60;b&#62;:a&#38;'
	expect -z "$(ls -A "$directory")"
	has_free_blocks "$free"
	umount mnt
	mount "$vol" mnt
	dataset read mnt/set files=10
}

test_refusals_and_interrupts() {
	local free used signal status
	bench_volume
	free=$(free_blocks) used=$(status_of vol used_bytes)
	exits 1 'needs 1.0 GiB.*has .* MiB free.*--size' gcache_bench -y -s 1g mnt
	exits 1 'displaces.*--yes' gcache_bench mnt </dev/null
	exits 1 'not a directory' gcache_bench -y "$vol"
	exits 1 'not on a cached volume' gcache_bench -y .
	exits 1 'cannot write nowhere/page' gcache_bench -y --html nowhere/page mnt
	exits 1 'not a regular file' gcache_bench -y --html /dev/null mnt
	exits 1 'install it' env PATH=/nowhere "$(command -v gcache_bench)" -y mnt
	expect_status used_bytes -ge "$used"

	for signal in INT:130 KILL:137; do
		tell vol reset_stats
		gcache_bench -y -s 64m mnt &
		eventually 30 is write_bytes -gt 2000000
		kill -"${signal%:*}" $!
		wait $! && status=0 || status=$?
		expect "$status" = "${signal#*:}"
		eventually 10 has_free_blocks "$free"
		expect "$(ls -A mnt)" = lost+found
	done
}
