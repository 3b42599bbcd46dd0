# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# Caches that move between platforms. `make test-exchange` runs leave_* on each, and then take_*.

# Of odd requests, with the log not replayed.
leave_a_dirty_cache() {
	test_disks 16M 24M
	blockio write "$origin"
	create_cache back --no-watch
	hold_writeback
	# It would fill this small cache, and the large write would then go to the origin.
	tell vol set read_around=0
	stress 150 bs=64K discards=1
	blockio write "$vol" at=1M length=1M flush=1
	cut_power_in 0
	stop_cache
	power_on
	cp "$ssd" /out/exchange.ssd
	cp "$origin" /out/exchange.origin
	cp model /out/exchange.model
	note "pages of $(getconf PAGESIZE) bytes, $(uname -m), Linux $(uname -r)"
}

take_the_caches_of_the_others() {
	local model writer writers=()
	for model in "$BUILD"/guest/*/logs/exchange.model; do
		writer=$(basename "${model%/logs/*}")
		[ "$writer" != "$KERNEL" ] || continue
		writers+=("$writer")
		test_disks 16M 24M
		cp "$model" model
		dd if="${model%.*}.ssd" of="$ssd" bs=1M conv=fsync status=none
		dd if="${model%.*}.origin" of="$origin" bs=1M conv=fsync status=none
		expect_json "$(gcache_check --json "$ssd")" '.dirty_bytes >= 1048576 and .stopped == false'
		gcache_load --no-watch "$ssd"
		expect_status dirty_bytes -ge $((1 << 20))
		blockio recover "$vol"
		stress 100 bs=64K
		expect_whole
		dmsetup remove ssd origin
		rm -r /etc/gpucache
	done
	expect ${#writers[@]} -gt 0
	note "loaded the caches of ${writers[*]}"
}
