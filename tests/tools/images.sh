# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A cache in two image files, "ssd" and "origin".

blank_images() {
	rm -f ssd origin
	truncate -s 16M ssd
	truncate -s "${1:-32M}" origin
}

format() { gcache_create --no-load "$@" vol ssd origin; }

# dirty_images stop|crash: 64 KiB at 0 and 2 MiB at 4 MiB are dirty. "expected" is the volume.
dirty_images() {
	blank_images 32M
	poke origin 70000 'something to know the origin by'
	format -p back
	head -c 64K /dev/urandom >small
	head -c 2M /dev/urandom >large
	cache_io ssd origin "$1" 0 small $((4 << 20)) large
	cp origin expected
	dd if=small of=expected conv=notrunc status=none
	dd if=large of=expected bs=1M seek=4 conv=notrunc status=none
}

# unchanged COMMAND...: the command leaves both images as they were.
unchanged() {
	local before
	before=$(cksum ssd origin)
	"$@"
	expect "$(cksum ssd origin)" = "$before"
}

# spoil BLOCK [COUNT]: overwrites 4 KiB blocks of the SSD.
spoil() { dd if=/dev/urandom of=ssd bs=4k seek="$1" count="${2:-1}" conv=notrunc status=none; }
