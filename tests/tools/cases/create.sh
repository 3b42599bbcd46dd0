# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# gcache_create and gcache_destroy.

test_flashcache_spelling() {
	blank_images
	exits 0 '-m describes.*-a describes.*-d describes.*mode thru' \
		gcache_create vol ssd origin -v -f -w -p through -b 16 -s 24576 -m 8 -a 512 -d 0 --no-load
	expect_json "$(gcache_check --json ssd)" \
		'.mode == "thru" and .block_bytes == 8192 and .cache_bytes < 12582912 and .cache_bytes > 9e6'
}

test_bad_arguments() {
	blank_images
	unchanged exits 2 '-p is required' format
	exits 2 "'wb' is not a mode" format -p wb
	exits 2 'power of two.*counts sectors' format -p back -b 4096
	exits 2 'power of two' format -p back -b 12k
	exits 2 'not a size' format -p back -s 1.5g
	exits 2 'too few operands' gcache_create -p back ssd origin
	exits 2 "name 'a b' is invalid" gcache_create -p back 'a b' ssd origin
	exits 2 'needs -p thru or around' format -p back --optional-ssd
	exits 2 'only with -p around' format -p back --read-only-origin
	exits 2 'needs --read-only-origin' format -p thru --dataset-version 1
	unchanged exits 1 'has only 16.0 MiB' format -p back -s 1g
	unchanged exits 1 'too small.*needs at least' format -p back -s 100
	exits 1 'cannot find absent' gcache_create --no-load -p back vol absent origin
	exits 1 'not a block device' gcache_create --no-load -p back vol . origin
	ln ssd alias
	unchanged exits 1 'same device' gcache_create --no-load -p back vol ssd alias
}

test_dry_run_writes_nothing() {
	blank_images
	unchanged exits 0 'Data: .*Metadata: .*RAM: +[0-9.]+ .iB.*Table: +0 65536 gpucache ssd origin' \
		gcache_create --dry-run -p back vol ssd origin
}

test_origin_is_kept_and_gets_its_fstab_line() {
	blank_images
	mkfs.ext4 -q origin
	cp origin before
	exits 0 '/dev/mapper/vol /mnt/vol ext4 defaults,discard 0 2' format -p back
	exits 0 '/dev/mapper/vol /mnt/vol ext4 ro 0 0' format --read-only-origin --wipe
	cmp origin before
	expect ! -e origins
}

# needs_wipe REGEX: the SSD's content is named and kept, unless --wipe removes every trace of it.
needs_wipe() {
	unchanged exits 1 "$1.*--wipe" format -p back -f
	format -p back --wipe
	expect -z "$(wipefs ssd)"
	gcache_destroy ssd
	format -p back
	blank_images
}

test_signatures_need_wipe() {
	blank_images
	mkfs.ext4 -q -L $'ho\033me' ssd
	needs_wipe "filesystem \(ext4, label 'ho\?me'\).*swap the operands"
	mkswap -q ssd
	needs_wipe swap
	sfdisk -q ssd <<<'label: gpt'
	needs_wipe 'partition table'
	format -p thru
	needs_wipe "gpucache 'vol'"
	poke ssd 16 '\xfe\xca\xce\xfa'
	needs_wipe Flashcache
	poke ssd 65976 '\x6e\xac\x0c\xe1'
	poke ssd 65552 '\xd1\xde\xce\xac'
	needs_wipe EnhanceIO
}

test_signatures_beyond_the_cache_are_wiped() {
	blank_images
	sfdisk -q ssd <<<'label: gpt'
	expect "$(grep -ac 'EFI PART' <(tail -c 512 ssd))" = 1
	format -p back --wipe -s 8m
	expect "$(grep -ac 'EFI PART' ssd)" = 0
}

test_foreign_dirty_data_needs_its_own_flag() {
	local name offset bytes
	while read -r name offset bytes; do
		blank_images
		poke ssd "$offset" "$bytes"
		unchanged exits 1 "$name, which may hold dirty data.*--discard-dirty-data" format -p back -f --wipe
		unchanged exits 1 "$name.*not a gpucache" gcache_destroy --discard-dirty-data ssd
		format -p back --wipe --discard-dirty-data
		gcache_destroy ssd
		format -p back
	done <<-'END'
		Flashcache 16 \xef\xbe\xad\xde
		Flashcache 16 \xed\xfe\xfe\xca
		Flashcache 16 \x56\x97\x24\xc8
		EnhanceIO 65976 \x6e\xac\x0c\xe1
		dm-writeboost 0 \x74\x73\x42\x57
		dm-writecache 0 \x21\x93\x48\x23
	END
}

test_own_dirty_data_needs_its_own_flag() {
	local ending
	for ending in stop crash; do
		dirty_images $ending
		unchanged exits 1 '2.1 MiB of dirty data.*gcache_check --drain' format -p back -f --wipe
		unchanged exits 1 '2.1 MiB of dirty data' gcache_destroy -f ssd
		exits 0 'run fsck' gcache_destroy --discard-dirty-data ssd
		exits 1 'holds no gpucache' gcache_destroy ssd
	done
}

test_a_crashed_cache_with_nothing_dirty_needs_no_flag() {
	blank_images
	format -p back
	cache_io ssd origin crash
	gcache_destroy ssd
}

test_a_damaged_cache_counts_as_dirty() {
	local second
	dirty_images stop
	read -r second _ < <(cache_io ssd)
	poke ssd 200 garbage
	poke ssd $((second * 4096 + 200)) garbage
	unchanged exits 1 'damaged gpucache, which may hold dirty data' gcache_destroy ssd
	gcache_destroy --discard-dirty-data ssd
}

test_swapped_operands() {
	dirty_images stop
	unchanged exits 1 "origin ssd holds the gpucache 'vol'.*swap the operands" \
		gcache_create --no-load --wipe -p back vol origin ssd
}

# The second superblock is still there, and mending the first would ruin the filesystem.
test_a_filesystem_over_an_old_cache_is_no_cache() {
	local second
	dirty_images stop
	read -r second _ < <(cache_io ssd)
	cp ssd old
	mkfs.ext4 -q -F ssd 1000k
	dd if=old of=ssd bs=4k skip="$second" seek="$second" count=1 conv=notrunc status=none
	unchanged exits 1 'holds a filesystem' gcache_destroy --discard-dirty-data ssd
	unchanged exits 8 'holds a filesystem' gcache_check --repair ssd
}
