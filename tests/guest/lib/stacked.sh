# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# stacked_cache NAME SSD ORIGIN: a write-back cache on top of another, which only dmsetup makes.
stacked_cache() {
	local sectors
	sectors=$(blockdev --getsz "$3")
	test_disk stand-in $((sectors * 512))
	gcache_create --no-watch -p back "$1" "$2" /dev/mapper/stand-in
	dmsetup remove --retry "$1" stand-in
	dmsetup create "$1" --table "0 $sectors gpucache $2 $3 1 accept_changed_origin"
}
