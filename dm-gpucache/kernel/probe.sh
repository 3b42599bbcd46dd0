#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: probe.sh COMPILER [FLAG...]
# Prints a header with a define for each kernel interface that compiles. Version numbers would not
# do, because stable and distribution kernels take changes from later ones.

compiles() {
	statement=$1
	shift
	printf '%s\n' '#include <linux/blk-cgroup.h>' '#include <linux/crc32.h>' \
		'#include <linux/device-mapper.h>' '#include <linux/fs.h>' \
		'void probe(struct block_device *bdev, struct dm_target *ti, struct queue_limits *limits);' \
		'void probe(struct block_device *bdev, struct dm_target *ti, struct queue_limits *limits)' \
		"{ $statement; }" |
		"$@" -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' \
			-Werror=implicit-function-declaration -fsyntax-only -x c -
}

# Were the compiler call itself at fault, every probe would say no.
compiles '' "$@" || exit 1

compiles '' "$@" -include linux/unaligned.h 2>/dev/null && echo '#define GC_HAVE_LINUX_UNALIGNED_H'
compiles '' "$@" -include linux/hex.h 2>/dev/null && echo '#define GC_HAVE_LINUX_HEX_H'

while read -r name statement; do
	(compiles "$statement" "$@" 2>/dev/null && echo "#define GC_HAVE_$name") &
done <<'PROBES'
BIO_ALLOC_WITH_BDEV bio_put(bio_alloc_bioset(bdev, 1, REQ_OP_READ, GFP_NOIO, NULL))
BIO_ALLOC_CLONE bio_put(bio_alloc_clone(bdev, NULL, GFP_NOIO, NULL))
CRC32C (void)crc32c(0, NULL, 0)
BIO_BLKCG_CSS (void)bio_blkcg_css(NULL)
BDEV_NR_SECTORS (void)bdev_nr_sectors(bdev)
FILE_OPEN_ROOT_MNT (void)file_open_root_mnt(NULL, "", 0, 0)
BDEV_MAX_DISCARD_SECTORS (void)bdev_max_discard_sectors(bdev)
BDEV_WRITE_CACHE (void)bdev_write_cache(bdev)
BDEV_STABLE_WRITES (void)bdev_stable_writes(bdev)
LIMITS_FEATURES limits->features |= BLK_FEAT_STABLE_WRITES
FILLDIR_BOOL _Static_assert(sizeof(((filldir_t)0)(NULL, NULL, 0, 0, 0, 0)) == sizeof(bool), "")
MAX_USER_SECTORS limits->max_user_sectors = 0
NEEDS_STABLE_WRITES ti->needs_stable_writes = true
PROBES
wait
