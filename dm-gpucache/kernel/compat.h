/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between kernels from 5.10 on. probe.sh makes probed.h. */
#ifndef GC_COMPAT_H
#define GC_COMPAT_H

#include <linux/bio.h>
#include <linux/blk-cgroup.h>
#include <linux/blkdev.h>
#include <linux/device-mapper.h>

#include "probed.h"

#ifdef GC_HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* From 7.0 on, <linux/kernel.h> no longer brings hex_to_bin(). */
#ifdef GC_HAVE_LINUX_HEX_H
#include <linux/hex.h>
#endif

#ifndef REQ_POLLED
#define REQ_POLLED REQ_HIPRI
#endif

#ifndef GC_HAVE_BDEV_NR_SECTORS
#define bdev_nr_sectors(bdev) ((sector_t)i_size_read((bdev)->bd_inode) >> SECTOR_SHIFT)
#endif

#ifndef GC_HAVE_FILE_OPEN_ROOT_MNT
#define file_open_root_mnt(mount, ...) file_open_root((mount)->mnt_root, mount, __VA_ARGS__)
#endif

#ifdef BLK_OPEN_WRITE
#define GC_OPEN_WRITE BLK_OPEN_WRITE
#else
#define GC_OPEN_WRITE FMODE_WRITE
#endif

#ifdef GC_HAVE_FILLDIR_BOOL
#define gc_filldir_result bool
#define GC_FILLDIR_GO_ON true
#else
#define gc_filldir_result int
#define GC_FILLDIR_GO_ON 0
#endif

static inline struct bio *gc_bio_alloc(struct block_device *bdev, unsigned short vectors,
				       struct bio_set *set)
{
#ifdef GC_HAVE_BIO_ALLOC_WITH_BDEV
	return bio_alloc_bioset(bdev, vectors, REQ_OP_READ, GFP_NOIO, set);
#else
	struct bio *bio = bio_alloc_bioset(GFP_NOIO, vectors, set);

	bio_set_dev(bio, bdev);
	return bio;
#endif
}

/* For another read. The pages stay in its vector, but are no longer counted. */
static inline void gc_bio_reset(struct bio *bio, struct block_device *bdev)
{
#ifdef GC_HAVE_BIO_ALLOC_WITH_BDEV
	bio_reset(bio, bdev, REQ_OP_READ);
#else
	bio_reset(bio);
	bio_set_dev(bio, bdev);
#endif
}

static inline struct bio *gc_bio_clone(struct block_device *bdev, struct bio *bio,
				       struct bio_set *set)
{
#ifdef GC_HAVE_BIO_ALLOC_CLONE
	struct bio *clone = bio_alloc_clone(bdev, bio, GFP_NOIO, set);
#else
	struct bio *clone = bio_clone_fast(bio, GFP_NOIO, set);
#endif

	/* Also forgets that @bio may have had a partition's offset added. */
	bio_set_dev(clone, bdev);
	return clone;
}

/* NULL if it has no cgroup. */
static inline struct cgroup_subsys_state *gc_bio_css(struct bio *bio)
{
#ifdef GC_HAVE_BIO_BLKCG_CSS
	return bio_blkcg_css(bio);
#else
	return bio_blkcg(bio) ? &bio_blkcg(bio)->css : NULL;
#endif
}

static inline bool gc_bdev_discards(struct block_device *bdev)
{
#ifdef GC_HAVE_BDEV_MAX_DISCARD_SECTORS
	return bdev_max_discard_sectors(bdev);
#else
	return blk_queue_discard(bdev_get_queue(bdev));
#endif
}

static inline bool gc_bdev_has_write_cache(struct block_device *bdev)
{
#ifdef GC_HAVE_BDEV_WRITE_CACHE
	return bdev_write_cache(bdev);
#else
	return test_bit(QUEUE_FLAG_WC, &bdev_get_queue(bdev)->queue_flags);
#endif
}

static inline bool gc_bdev_needs_stable_writes(struct block_device *bdev)
{
#ifdef GC_HAVE_BDEV_STABLE_WRITES
	return bdev_stable_writes(bdev);
#else
	return blk_queue_stable_writes(bdev_get_queue(bdev));
#endif
}

/* From io_hints: a max_sectors_kb that somebody has set on the origin is not meant for hits. */
static inline void gc_forget_user_limit(struct queue_limits *limits)
{
#ifdef GC_HAVE_MAX_USER_SECTORS
	limits->max_user_sectors = 0;
#endif
}

/*
 * From io_hints. The origin need not take REQ_NOWAIT, since our own thread submits to it for those
 * who must not sleep. Older kernels ask the origin, whatever we say.
 */
static inline void gc_take_nowait_from(struct block_device *ssd, struct queue_limits *limits)
{
#ifdef GC_HAVE_LIMITS_FEATURES
	if (bdev_nowait(ssd))
		limits->features |= BLK_FEAT_NOWAIT;
#endif
}

/* From io_hints. Kernels with neither way take it from the origin alone. */
static inline void gc_ask_for_stable_writes(struct dm_target *ti, struct queue_limits *limits)
{
#if defined(GC_HAVE_LIMITS_FEATURES)
	limits->features |= BLK_FEAT_STABLE_WRITES;
#elif defined(GC_HAVE_NEEDS_STABLE_WRITES)
	ti->needs_stable_writes = true;
#endif
}

#endif
