/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The extents in RAM: slots, chained by a hash of their region in origin order. The first are one
 * array, and pages of further ones are added as small extents need them.
 *
 * All of it is under the cache's lock, but hits look without: each change raises the seqcount of
 * its chain, and a look counts only if that stayed the same. Slots are never unmapped, so a look
 * that comes too late does no harm. Hits also write the policy's fields, which are only hints.
 */
#ifndef GC_INDEX_H
#define GC_INDEX_H

#include "base/bits.h"
#include "format/ondisk.h"
#include "index/occupancy.h"

#define GC_SEQCOUNTS 512u
#define GC_NO_SLOT 0u
#define GC_SLOT_GROUP 64u

/* In RAM only. */
#define GC_WRITING_BACK 0x80u /* writeback has read this version */
#define GC_ON_PROBATION 0x40u /* admitted for a short while, unless it is read again */
#define GC_READ_AHEAD 0x20u
#define GC_STREAMED 0x10u /* fetched by a pass in disk or directory order */

/* An extent's hits: 0 if it was written or read ahead, 1 if read once, and so on. */
#define GC_MAX_HITS 3u

struct gc_extent {
	u64 origin;
	u32 ssd;
	u32 next;
	u32 stamp; /* the policy's, as are hits and last_read */
	u8 blocks; /* 0 in a free slot */
	u8 flags;
	u8 hits;
	u8 last_read;
};

#define GC_PAGE_SLOTS ((u32)((GC_BLOCK_SIZE - sizeof(u64)) / sizeof(struct gc_extent)))

/* An aligned block, so that an extent can find its number. */
struct gc_slot_page {
	u64 first;
	struct gc_extent slots[GC_PAGE_SLOTS];
};

struct gc_totals {
	u32 used, dirty, lost, pinned, evictable; /* blocks */
	u32 unchecked; /* blocks that still lack a checksum; map.c keeps this */
	u32 dirty_extents, pinned_extents;
};

/* A change can move dirty data to a slot that a scan has passed, so the scan is told its block. */
struct gc_scanner {
	void (*tell)(struct gc_scanner *scanner, u64 block);
};

struct gc_index {
	struct gc_extent *slots; /* numbered from 1 */
	u32 *buckets;
	u64 hash_key;
	u8 bucket_bits, bucket_shift; /* together 64 */
	u32 base; /* slots in the array */
	struct gc_slot_page **pages;
	/* Each covers a share of the chains. */
	seqcount_t seqcounts[GC_SEQCOUNTS] ____cacheline_aligned;
	/* From here on under the cache's lock, and away from what hits read. */
	u64 *dirty_groups ____cacheline_aligned; /* a bit for each group that may hold dirty data */
	spinlock_t *lock;
	struct gc_totals totals;
	struct gc_occupancy occupancy;
	struct gc_scanner *scanner; /* of the dirty slots, while one is under way */
	u32 count; /* slots that have their memory */
	u32 limit; /* and how many may get it */
	u32 high_water; /* no slot above it was ever used */
	u32 free_list;
	u32 used;
	u32 reserved; /* free, and promised to I/O in flight */
};

u64 gc_index_bytes(const struct gc_layout *layout);
/* How many slots it may get with @spare_bytes beyond that. */
u32 gc_index_limit(const struct gc_layout *layout, u64 spare_bytes);
/* It may later grow into @spare_bytes. */
bool gc_index_init(struct gc_index *index, const struct gc_layout *layout, u64 volume_blocks,
		   u64 spare_bytes);
/* With the cache's lock, which it drops: adds a page of slots. False without the memory. */
bool gc_index_grow(struct gc_index *index);
u64 gc_index_grown_bytes(const struct gc_index *index);
void gc_index_destroy(struct gc_index *index);
/* Chains the slots that replay has filled. False if two extents overlap. */
bool gc_index_build(struct gc_index *index);

static inline struct gc_extent *gc_slot(const struct gc_index *index, u32 slot)
{
	u32 added = slot - index->base - 1;
	struct gc_slot_page *page;

	if (likely(slot <= index->base))
		return &index->slots[slot];
	page = smp_load_acquire(&index->pages[added / GC_PAGE_SLOTS]);
	return &page->slots[added % GC_PAGE_SLOTS];
}

/* Field by field, since hits read them all, and write the policy's, with no lock. */
static inline struct gc_extent gc_extent_load(const struct gc_extent *slot)
{
	return (struct gc_extent){
		.origin = READ_ONCE(slot->origin),
		.ssd = READ_ONCE(slot->ssd),
		.next = READ_ONCE(slot->next),
		.stamp = READ_ONCE(slot->stamp),
		.blocks = READ_ONCE(slot->blocks),
		.flags = READ_ONCE(slot->flags),
		.hits = READ_ONCE(slot->hits),
		.last_read = READ_ONCE(slot->last_read),
	};
}

static inline void gc_extent_store(struct gc_extent *slot, struct gc_extent extent)
{
	WRITE_ONCE(slot->origin, extent.origin);
	WRITE_ONCE(slot->ssd, extent.ssd);
	WRITE_ONCE(slot->next, extent.next);
	WRITE_ONCE(slot->stamp, extent.stamp);
	WRITE_ONCE(slot->blocks, extent.blocks);
	WRITE_ONCE(slot->flags, extent.flags);
	WRITE_ONCE(slot->hits, extent.hits);
	WRITE_ONCE(slot->last_read, extent.last_read);
}

static inline u64 gc_extent_end(const struct gc_extent *extent)
{
	return extent->origin + extent->blocks;
}

/* How many of its blocks lie in a range that it overlaps. */
static inline u32 gc_overlap(const struct gc_extent *extent, u64 start, u64 end)
{
	return min_t(u64, end, gc_extent_end(extent)) - max_t(u64, start, extent->origin);
}

static inline bool gc_evictable(const struct gc_extent *extent)
{
	return extent->blocks && !(extent->flags & (GC_DIRTY | GC_PINNED));
}

static inline u64 gc_region_end(u64 block)
{
	return (block | (GC_REGION_BLOCKS - 1)) + 1;
}

/*
 * A stretch of as many regions as there are buckets spreads evenly. Each stretch is turned by a
 * secret amount, so that no choice of addresses, in a log or by a writer, makes a long chain.
 */
static inline u32 gc_bucket_of(const struct gc_index *index, u64 block)
{
	u64 region = block / GC_REGION_BLOCKS;

	return (gc_hash(region) + (region >> index->bucket_bits) * index->hash_key) >>
	       index->bucket_shift;
}

static inline u32 *gc_chain_of(const struct gc_index *index, u64 block)
{
	return &index->buckets[gc_bucket_of(index, block)];
}

static inline seqcount_t *gc_seqcount_of(struct gc_index *index, u64 block)
{
	return &index->seqcounts[gc_bucket_of(index, block) % GC_SEQCOUNTS];
}

static inline u32 gc_slot_of(const struct gc_index *index, const struct gc_extent *extent)
{
	uintptr_t offset = (uintptr_t)extent - (uintptr_t)index->slots;
	const struct gc_slot_page *page;

	if (likely(offset <= (u64)index->base * sizeof(*extent)))
		return extent - index->slots;
	page = (const void *)((const char *)extent - (uintptr_t)extent % GC_BLOCK_SIZE);
	return page->first + (extent - page->slots);
}

/* From @link on, the link to the first extent that ends after @block. */
static inline u32 *gc_index_advance(const struct gc_index *index, u32 *link, u64 block)
{
	while (*link && gc_extent_end(gc_slot(index, *link)) <= block)
		link = &gc_slot(index, *link)->next;
	return link;
}

static inline u32 *gc_index_seek(const struct gc_index *index, u64 block)
{
	return gc_index_advance(index, gc_chain_of(index, block), block);
}

/* The extent in @slot, if there is one and it starts before @end. */
static inline struct gc_extent *gc_index_before(const struct gc_index *index, u32 slot, u64 end)
{
	return slot && gc_slot(index, slot)->origin < end ? gc_slot(index, slot) : NULL;
}

/* The first extent that overlaps a range, or NULL. */
static inline struct gc_extent *gc_index_first(const struct gc_index *index, u64 start, u64 end)
{
	lockdep_assert_held(index->lock);
	for (; start < end; start = gc_region_end(start)) {
		struct gc_extent *extent = gc_index_before(index, *gc_index_seek(index, start),
							   min_t(u64, end, gc_region_end(start)));

		if (extent)
			return extent;
	}
	return NULL;
}

/*
 * Goes from @start towards @end over blocks that are not mapped, with a bounded amount of work, and
 * returns how far it got.
 */
u64 gc_index_skip_unmapped(const struct gc_index *index, u64 start, u64 end);

#define gc_for_each_extent(extent, index, start, end)                                              \
	for ((extent) = gc_index_first(index, start, end); (extent);                               \
	     (extent) = gc_index_first(index, gc_extent_end(extent), end))

bool gc_has_dirty(const struct gc_index *index, u64 start, u64 end);
void gc_totals_add(struct gc_totals *totals, const struct gc_extent *extent, int sign);

/* A look along one region's extents, without the lock. */
struct gc_lookup {
	const seqcount_t *seqcount;
	u32 seen;
	u32 slot;
	struct gc_extent extent; /* a copy */
};

static inline void gc_lookup_begin(struct gc_index *index, struct gc_lookup *lookup, u64 block)
{
	const u32 *bucket = gc_chain_of(index, block);

	lookup->seqcount = gc_seqcount_of(index, block);
	lookup->seen = raw_seqcount_begin(lookup->seqcount);
	lookup->extent.next = READ_ONCE(*bucket);
}

/* With the cache's lock: a look that stands on @extent. */
static inline void gc_lookup_at(struct gc_index *index, struct gc_lookup *lookup,
				const struct gc_extent *extent)
{
	lockdep_assert_held(index->lock);
	gc_lookup_begin(index, lookup, extent->origin);
	lookup->slot = gc_slot_of(index, extent);
	lookup->extent = gc_extent_load(extent);
}

/* Goes on to the extent that holds @block. False proves nothing: the chain may be changing. */
static inline bool gc_lookup_advance(const struct gc_index *index, struct gc_lookup *lookup,
				     u64 block)
{
	while ((lookup->slot = lookup->extent.next)) {
		lookup->extent = gc_extent_load(gc_slot(index, lookup->slot));
		if (read_seqcount_retry(lookup->seqcount, lookup->seen))
			return false;
		if (gc_extent_end(&lookup->extent) > block)
			return lookup->extent.origin <= block;
	}
	return false;
}

static inline u32 gc_index_available(const struct gc_index *index)
{
	lockdep_assert_held(index->lock);
	return index->count - index->used - index->reserved;
}

/* For an extent in the region of @block. The caller has made sure that there is one. */
struct gc_extent *gc_index_take_slot(struct gc_index *index, u64 block);
void gc_index_free_slot(struct gc_index *index, struct gc_extent *extent);

static inline void gc_index_note_dirty(struct gc_index *index, u32 slot)
{
	u32 group = slot / GC_SLOT_GROUP;

	index->dirty_groups[group / 64] |= 1ull << group % 64;
}

static inline u64 gc_extent_mask(const struct gc_extent *extent)
{
	return gc_mask(extent->origin % GC_REGION_BLOCKS, extent->blocks);
}

#endif
