# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# gcache_check.

test_reports_without_writing() {
	local ending
	for ending in stop crash; do
		dirty_images $ending
		unchanged exits 0 '2.1 MiB dirty.*sound.* 0 +128 dirty.* 8192 +4096 dirty' \
			gcache_check --list-dirty ssd
		expect_json "$(gcache_check --json --list-dirty ssd)" \
			".result == \"sound\" and .error == null and .dirty_bytes == 2162688 and
			.stopped == (\"$ending\" == \"stop\") and
			[.ranges[] | .start_sector, .sectors] == [0, 128, 8192, 4096]"
	done
}

test_exit_codes() {
	blank_images
	exits 16 'too few operands' gcache_check
	exits 16 'only with --drain' gcache_check --origin origin ssd
	exits 8 'cannot find' gcache_check absent
	exits 8 'holds no gpucache' gcache_check ssd
	: >empty
	exits 8 'holds no gpucache' gcache_check empty
	expect_json "$(gcache_check --json $'"\xff' 2>/dev/null)" '.result == "failed" and .ssd == "\"?"'
	format -p back
	exits 8 'in use' flock ssd gcache_check ssd
	truncate -s 8M ssd
	exits 4 'too small' gcache_check ssd
}

test_repair_mends_either_mirror() {
	local second log_a log_b damage
	dirty_images stop
	read -r second log_a log_b < <(cache_io ssd)
	cp ssd whole
	for damage in 0 "$second" "$log_a 16" "$log_b 16"; do
		cp whole ssd
		# shellcheck disable=SC2086 # A block and a count.
		spoil $damage
		unchanged exits 4 '--repair restores' gcache_check ssd
		exits 1 Repaired gcache_check --repair ssd
		exits 0 '2.1 MiB dirty' gcache_check ssd
	done
	gcache_check --drain ssd
	cmp origin expected
}

test_damage_in_both_mirrors_is_left_alone() {
	local log_a log_b
	dirty_images stop
	read -r _ log_a log_b < <(cache_io ssd)
	spoil "$log_a" 16
	spoil "$log_b" 16
	unchanged exits 4 'both mirrors, which cannot be repaired' gcache_check --repair --drain ssd
}

test_drain_brings_the_data_home() {
	local ending
	for ending in stop crash; do
		dirty_images $ending
		exits 0 'Draining.*100%.*0 B dirty.*Drained: +2.1 MiB' gcache_check --drain ssd
		cmp origin expected
		unchanged exits 0 sound gcache_check --drain ssd
		gcache_destroy ssd
	done
}

test_drain_keeps_a_partial_last_block() {
	blank_images $(((32 << 20) + 1536))
	format -p back
	head -c 5632 /dev/urandom >data
	cache_io ssd origin stop $(((32 << 20) - 4096)) data
	gcache_check --drain --origin origin ssd
	cmp data origin 0 $(((32 << 20) - 4096))
}

test_drain_refuses_a_changed_origin() {
	dirty_images stop
	poke origin 100000 changed
	poke expected 100000 changed
	unchanged exits 8 'does not begin as the origin did.*--origin' gcache_check --drain ssd
	unchanged exits 8 '--accept-changed-origin.*gcache_destroy' gcache_check --drain --origin origin ssd
	gcache_check --drain --origin origin --accept-changed-origin ssd
	cmp origin expected
}

# The drain from an unwritable SSD writes the origin's head last, and no fingerprint follows it.
test_drain_finishes_a_torn_head_and_nothing_else() {
	local place
	dirty_images stop
	cp expected origin
	dd if=/dev/zero of=origin bs=512 seek=3 count=50 conv=notrunc status=none
	cp origin torn
	for place in 2000 60000 100000 $((5 << 20)); do
		poke origin "$place" changed
		unchanged exits 8 'changed without its cache' gcache_check --drain --origin origin ssd
		cp torn origin
	done
	exits 0 'cut short' gcache_check --drain --origin origin ssd
	cmp origin expected
}

test_drain_refuses_a_wrong_origin() {
	dirty_images stop
	unchanged exits 8 'same device' gcache_check --drain --origin ssd ssd
	truncate -s 5M origin
	unchanged exits 8 'beyond the end' gcache_check --drain --origin origin ssd
}

test_drain_refuses_data_older_than_the_origin() {
	local uuid
	dirty_images stop
	uuid=$(gcache_check --json ssd | jq -r .uuid)
	echo "vol $uuid none retired" >origins
	unchanged exits 8 'out of date' gcache_check --drain --origin origin ssd
	echo "vol $uuid none retierd" >origins
	unchanged exits 8 'line 1.*correct it first' gcache_check --drain --origin origin ssd
	# It has run since it was retired, so its data is the newer.
	echo "vol $uuid none retired,epoch=0" >origins
	gcache_check --drain --origin origin ssd
	cmp origin expected
}
