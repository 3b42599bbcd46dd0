# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# gcache_check --salvage, and old copies in images.

# trials HOW COUNT: see salvage_trial.c. Prints its lines.
trials() {
	local seed first=$((${SEED:-1} * 1000))
	for ((seed = first; seed < first + $2; seed++)); do
		rm -f ssd origin
		truncate -s 6M ssd
		truncate -s 16M origin
		format -p back -b $((4 << seed % 3))k >/dev/null 2>&1
		salvage_trial "$1" $seed 2>said || fail "seed $seed: $(<said)"
	done
}

# Each outcome has to occur, or the trials would show nothing.
expect_all_outcomes() { awk '{ a += $1; b += $2; c += $3 } END { print a, b, c; exit !(a && b && c) }'; }

test_random_rot() { trials rot "${TRIALS:-25}" | expect_all_outcomes; }
test_random_pages_that_make_no_sense() { trials nonsense "${TRIALS:-10}" | expect_all_outcomes; }
test_records_that_contradict_each_other() { trials overlap 3; }
test_hostile_pages() { trials hostile "${TRIALS:-15}"; }

# spoil_page SEQUENCE: in both mirrors, of a log that has not wrapped.
spoil_page() {
	local log_a log_b
	read -r _ log_a log_b < <(cache_io ssd)
	spoil $((log_a + $1))
	spoil $((log_b + $1))
}

# three_commits stop|crash: pages 1 and 2 have the fingerprint, and 3, 4 and 5 the files a, b and c.
three_commits() {
	local name
	blank_images
	poke origin 70000 'something to know the origin by'
	format -p back
	for name in a b c; do seq -f "file $name %08g" 512 >$name; done
	cache_io ssd origin crash $((1 << 20)) a
	cache_io ssd origin crash $((2 << 20)) b
	cache_io ssd origin "$1" $((3 << 20)) c
}

holds() { cmp -s -n 8192 "$1" origin 0 $(($2 << 20)); }

test_says_what_is_sure_and_saves_it() {
	local before
	three_commits stop
	spoil_page 4
	unchanged exits 4 'both mirrors.*gcache_check --salvage' gcache_check --drain ssd
	unchanged exits 4 '1 log pages are missing.*16.0 KiB dirty, 8.0 KiB unsure.* 2048 +16 unsure.* 6144 +16 dirty' \
		gcache_check --salvage --repair --list-dirty ssd
	expect_json "$(gcache_check --salvage --json --list-dirty ssd)" \
		'.result == "damaged" and .missing_log_pages == 1 and .max_missing_records == 167 and
		.unsure_bytes == 8192 and [.ranges[].state] == ["unsure", "dirty"]'
	unchanged exits 12 'damaged log.*--origin' gcache_check --salvage --drain ssd
	before=$(cksum ssd)
	exits 4 'fsck.*Drained: +16.0 KiB.* 2048 +16 unsure$' gcache_check --salvage --drain --list-dirty --origin origin ssd
	expect "$(cksum ssd)" = "$before"
	holds a 1
	holds /dev/zero 2
	holds c 3
}

test_a_torn_last_commit_is_left_out() {
	local offset
	three_commits crash
	spoil_page 3
	exits 4 ' 4096 +16 dirty.* 6144 +16 dirty$' gcache_check --salvage --list-dirty ssd
	# The data of the last commit has not arrived.
	offset=$(grep -abo 'file c 00000300' ssd)
	poke ssd "${offset%%:*}" 'not there'
	exits 4 ' 4096 +16 dirty$' gcache_check --salvage --list-dirty ssd
}

test_the_origin_is_checked_as_far_as_it_is_known() {
	three_commits stop
	spoil_page 2
	# Page 2 had the hashes of the sectors from 167 on.
	poke origin $((200 * 512)) changed
	cp origin unknown
	poke origin $((100 * 512)) changed
	unchanged exits 12 'does not begin as.*--accept-changed-origin' gcache_check --salvage --drain --origin origin ssd
	head -c 3M unknown >origin
	unchanged exits 12 'beyond the end' gcache_check --salvage --drain --origin origin ssd
	cp unknown origin
	exits 4 'Drained: +24.0 KiB' gcache_check --salvage --drain --origin origin ssd
}

test_a_sound_cache_is_drained_as_ever() {
	dirty_images crash
	exits 0 '0 B dirty.*sound' gcache_check --salvage --drain ssd
	cmp origin expected
}

# killed_drains CALL STATUS OPTION...: kills a drain before each such call in turn, and repeats it.
killed_drains() {
	local count status=137 drain=(gcache_check --drain --origin origin "${@:3}" ssd)
	cp ssd ssd.before
	cp origin origin.before
	for ((count = 1; status == 137; count++)); do
		cp ssd.before ssd
		cp origin.before origin
		status=0
		strace -o /dev/null -e "inject=$1:signal=KILL:when=$count" "${drain[@]}" || status=$?
		"${drain[@]}" || expect $? -le "$2"
		cmp origin expected
	done
	expect $count -gt 3
}

test_a_killed_drain_is_finished_by_the_next() {
	dirty_images crash
	killed_drains pwritev 1
	dirty_images stop
	spoil_page 1
	killed_drains pwrite64 4 --salvage
}

# seen EPOCH SEQUENCE PAGE-HASH: what the host has noted of the cache in "ssd".
seen() {
	mkdir -p origins.seen
	echo "epoch=$1 log_sequence=$2 page=$3 time=0 erased=0" >"origins.seen/$(gcache_check --json ssd | jq -r .uuid)"
}

is_old() { expect_json "$(gcache_check --json ssd)" ".old_copy == $1"; }

test_an_old_image_is_drained_only_on_demand() {
	three_commits crash
	seen 3 6 0 && is_old false
	seen 2 5 0 && is_old false
	seen 4 6 0 && is_old true
	seen 3 6 1234 && is_old true
	seen 3 7 0 && is_old true
	unchanged exits 8 'old copy.*1970.*--accept-old-copy' gcache_check --drain ssd
	exits 16 'only with --drain' gcache_check --accept-old-copy ssd
	exits 0 'mix old data with newer.*fsck' gcache_check --drain --accept-old-copy ssd
	holds c 3
	echo nonsense >origins.seen/*
	exits 0 'is damaged' gcache_check ssd
}

test_damage_is_not_taken_for_age() {
	three_commits crash
	cache_io ssd origin crash 0 a
	cache_io ssd origin crash 0 b
	seen 3 6 0
	spoil_page 5
	expect_json "$(gcache_check --salvage --json ssd)" '.old_copy == false and .missing_log_pages == 1'
}

# corrupt_c: changes a byte in the first block of the file c.
corrupt_c() { poke ssd "$(grep -abo 'file c 00000001' ssd | cut -d: -f1)" X; }

leaves_out_the_corrupt_block() {
	exits 4 '4.0 KiB of dirty data .* corrupt' gcache_check --drain --origin origin "$@" ssd
	cmp -n 4096 /dev/zero origin 0 $((3 << 20))
	cmp -n 4096 c origin 4096 $(((3 << 20) + 4096))
}

test_a_salvage_copies_no_corrupt_block() {
	three_commits stop
	spoil_page 4
	corrupt_c
	leaves_out_the_corrupt_block --salvage
}

test_the_drain_of_an_old_copy_copies_no_corrupt_block() {
	three_commits stop
	seen 4 6 0
	corrupt_c
	leaves_out_the_corrupt_block --accept-old-copy
}
