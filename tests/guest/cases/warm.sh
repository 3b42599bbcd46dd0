# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # The libraries set $vol, $ssd and $origin.
# gcache_warm. With write_only=1 a read leaves no copy, so only the tool's own messages cause hits.

# warm_volume SSD-SIZE [ORIGIN-SIZE]
warm_volume() {
	test_disks "$1" "${2:-128M}"
	create_cache around --no-watch
	tell vol set write_only=1
}

# warm_mount ext4|xfs [DEVICE [MKFS-OPTION...]]
warm_mount() {
	device=${2:-$vol} mount_options=noatime
	# ext4 would read its allocation bitmaps at some moment after the mount.
	[ "$1" = xfs ] || mount_options+=,no_prefetch_block_bitmaps
	make_fs "$1" "$device" "${@:3}"
	mount -o "$mount_options" "$device" mnt
}

warm_remount() {
	umount mnt
	mount -o "$mount_options" "$device" mnt
}

# all_hits COMMAND...: after a new mount, the command reads, and only from the SSD.
all_hits() {
	warm_remount
	tell vol reset_stats
	"$@" >/dev/null
	expect_status read_bytes -gt 0
	expect_status read_hit_bytes = "$(status_of vol read_bytes)"
}

# expect_tree PATH JQ-CONDITION
expect_tree() { expect_json "$(gcache_warm --json --status "$1")" ".paths[0] | $2"; }

# warms_every_block DATASET-OPTION...: data, directories and inodes, and the way to them.
warms_every_block() {
	mkdir -p mnt/a/b
	dataset make mnt/a/b/set "$@"
	warm_remount
	expect_tree mnt/a/b/set '.cached_bytes == 0 and .bytes > 0'
	expect_json "$(gcache_warm --json mnt/a/b/set)" '.paths[0] | .cached_bytes == .bytes and .method == "extents"'
	expect "$(fincore -nbo RES mnt/a/b/set/class0/sample0)" -eq 0
	all_hits dataset read mnt/a/b/set "$@"
}

test_ext4_with_odd_files() {
	local name=$'mnt/odd/-a \n\e[31m\xff%"'
	warm_volume 16M
	warm_mount ext4 "$vol" -b 1024 -O meta_bg,^resize_inode
	warms_every_block files=200 size=8K classes=2

	mkdir mnt/odd mnt/odd/mount "$name"
	head -c 1M /dev/zero >"$name/file"
	ln "$name/file" mnt/odd/hard
	ln -s ../a/b/set/class0/sample1 mnt/odd/link
	ln -s nowhere mnt/odd/dangling
	ln -s .. mnt/odd/loop
	ln -s /dev/zero mnt/odd/device
	mkfifo mnt/odd/fifo
	fallocate -l 30M mnt/odd/unwritten
	# Each block is an extent of its own, so the file needs an extent tree.
	printf '%2048s' {1..50} | tr ' ' '\0' | dd of=mnt/odd/sparse bs=1K iflag=fullblock conv=sparse status=none
	truncate -s 1G mnt/odd/sparse
	mount -t tmpfs none mnt/odd/mount
	touch mnt/odd/mount/file
	sync -f mnt
	tell vol drop_clean
	expect_json "$(gcache_warm --json mnt/odd 2>said)" \
		'.paths[0] | .files == 5 and .not_followed == 2 and .vanished == 1 and .bytes < 2e6'
	expect_match "$(<said)" 'odd/mount: another filesystem'
	umount mnt/odd/mount
	all_hits head -c 100K "$name/file" mnt/odd/{link,sparse}

	gcache_warm --pin "$name"
	expect_match "$(gcache_warm --list)" '100.0% .*/-a \\x0a\\x1b'
	gcache_warm --unpin "$name"
	expect_status pinned_bytes = 0

	mv mnt/a/b/set/class1 mnt/a/b/set/class1$'\n'
	chmod 0 mnt/a/b/set/class1?
	tell vol drop_clean
	exits 1 'class1\?: Permission denied.* 100.0% ' \
		setpriv --bounding-set -dac_override,-dac_read_search gcache_warm mnt/a
}

test_xfs_at_an_odd_offset() {
	warm_volume 16M 340M
	dmsetup create part --table "0 620000 linear $vol 2049"
	warm_mount xfs /dev/mapper/part -d agcount=3
	warms_every_block files=300 size=2K classes=2
}

# As LVM and cryptsetup make them: two pieces out of order, and a header before the ciphertext.
test_through_linear_pieces_and_encryption() {
	warm_volume 16M
	printf '%s\n' "0 9000 linear $vol 150000" "9000 100000 linear $vol 2048" | dmsetup create lv
	dmsetup create secret --table "0 100000 crypt aes-xts-plain64 $(printf '%064d' 1) 0 /dev/mapper/lv 4096"
	warm_mount ext4 /dev/mapper/secret
	warms_every_block files=60 size=64K
}

test_pins() {
	local both
	warm_volume 16M
	warm_mount ext4
	dataset make mnt/one size=30K
	dataset make mnt/two size=30K
	head -c 8M /dev/zero >mnt/large
	head -c 4M /dev/zero >mnt/shared
	ln mnt/shared mnt/one/shared
	ln mnt/shared mnt/two/shared
	warm_remount
	tell vol mode back
	tell vol set pin_limit_percent=90
	gcache_warm --pin mnt/one mnt/two
	both=$(status_of vol pinned_bytes)
	exits 1 'takes 8\.. MiB, and vol can pin .* more' gcache_warm --pin mnt/large
	expect_status pinned_bytes = "$both"

	# The pin of an inode passes to its new version.
	touch mnt/one/shared
	umount mnt
	stop_cache
	gcache_load --no-watch "$ssd"
	drain_cache
	tell vol drop_clean
	mount -o "$mount_options" "$vol" mnt
	expect_json "$(gcache_warm --list --json)" '.pins | length == 2 and all(.pinned_bytes == .bytes)'

	gcache_warm --unpin mnt/one
	expect_status pinned_bytes -lt $((both - (2 << 20)))
	tell vol drop_clean
	all_hits cat mnt/two/shared mnt/two/class*/*
	exits 1 'not pinned' gcache_warm --unpin mnt/one

	# Pinning again follows the tree, and a pin outlives its files.
	mv mnt/two/shared mnt/moved
	gcache_warm --pin mnt/two
	expect_tree mnt/shared '.pinned_bytes < .bytes / 4'
	rm -r mnt/two
	gcache_warm --unpin mnt/two/
	expect_status pinned_bytes = 0
	expect_json "$(gcache_warm --list --json)" '.pins == []'

	gcache_warm --pin mnt/one
	truncate -s -4 /var/lib/gpucache/pins-*/*
	exits 1 'is damaged.*--unpin-all vol' gcache_warm --unpin mnt/one
	gcache_warm --unpin-all vol
	expect_status pinned_bytes = 0
	gcache_warm --list

	gcache_warm --pin mnt/one
	umount mnt
	gcache_remove --drain vol
	exits 0 'no longer pinned: /run/case/mnt/one' gcache_destroy "$ssd"
	expect "$(cd /var/lib/gpucache && echo *)" = 'loading.lock pins.lock'
}

test_full_cache_and_refusals() {
	warm_volume 16M
	warm_mount ext4
	head -c 12M /dev/zero >mnt/old
	dataset make mnt/new files=110 size=100K
	warm_remount
	gcache_warm mnt/old
	gcache_warm mnt/new
	all_hits dataset read mnt/new files=110 size=100K

	tell vol drop_clean
	exits 1 'takes 2.\.. MiB, and vol has room for 1.\.. MiB.*--partial' gcache_warm mnt
	expect_status used_bytes = 0
	expect_json "$(gcache_warm --partial --json mnt)" '.paths[0] | .cached_bytes > 12e6 and .cached_bytes < .bytes'
	exits 1 'not on a cached volume' gcache_warm .
	exits 1 'neither a file nor a directory' gcache_warm "$vol"
}

test_reads_where_it_cannot_map() {
	warm_volume 16M
	dmsetup create stripes --table "0 65536 striped 2 128 $vol 0 $vol 32768"
	warm_mount ext4 /dev/mapper/stripes
	dataset make mnt/set
	truncate -s 10G mnt/set/hole
	exits 1 'cannot pin.*linear LVM' gcache_warm --pin mnt/set
	exits 0 'by reading.*did not keep' gcache_warm mnt/set
	tell vol set write_only=0 read_around=0
	warm_remount
	gcache_warm mnt/set
	expect "$(fincore -nbo RES mnt/set/class0/sample0)" -eq 0
	tell vol set write_only=1
	all_hits dataset read mnt/set
}

# A dm device gets partitions of the kernel's only through a loop device.
soak_ext4_on_a_kernel_partition() {
	local disk
	warm_volume 16M
	disk=$(losetup --find --show --partscan --direct-io=on --offset 1536K "$vol")
	sfdisk -q "$disk" <<<$'label: dos\n63,10000\n10063,100000'
	warm_mount ext4 "${disk}p2"
	warms_every_block files=60 size=64K
	gcache_warm --pin mnt/a
	expect_tree mnt/a '.pinned_bytes == .bytes'
}

soak_xfs_on_luks() {
	local disk
	warm_volume 32M 400M
	dmsetup create part --table "0 800000 linear $vol 4096"
	disk=/dev/mapper/part
	echo secret >key
	cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 --sector-size 4096 "$disk" key
	cryptsetup open -d key "$disk" secret
	warm_mount xfs /dev/mapper/secret
	warms_every_block files=300 size=20K
}

# More entries than one batch of the walk, in a directory that is fetched before it is listed.
soak_large_directory() {
	time_limit 900
	warm_volume 128M 400M
	warm_mount ext4 "$vol" -N 150000 -J size=32
	warms_every_block files=135000 size=0 classes=1
	expect_tree mnt/a/b/set '.files == 135000'
}

soak_files_vanish_meanwhile() {
	local round
	warm_volume 32M
	warm_mount ext4
	for round in {1..5}; do
		dataset make mnt/set files=2000 size=1K classes=40
		rm -r mnt/set &
		gcache_warm --json mnt >"report$round"
		wait $!
	done
	note "$(jq -s 'map(.paths[0].vanished) | add' report?) vanished under the walk"
}
