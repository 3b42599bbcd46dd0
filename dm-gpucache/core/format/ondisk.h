/* SPDX-License-Identifier: GPL-2.0 */
/* The on-SSD format of docs/reference/format.md, and all of its encoding. No I/O here. */
#ifndef GC_ONDISK_H
#define GC_ONDISK_H

#include "base/error.h"
#include "format/settings.h"

/* Format 2 is format 1 with checksums of data. A cache without them still has format 1. */
#define GC_FORMAT_VERSION 2u
#define GC_SUPER_MAGIC "GPUCACHE"
#define GC_UUID_SIZE 16
#define GC_NAME_SIZE 128
#define GC_IDENTITY_SIZE 256

#define GC_COPIES 2
/*
 * The second superblock is out of reach of tools that clear a device's first MiB, and not where a
 * partition or a logical volume would have its first.
 */
#define GC_SUPER_BLOCK(copy) ((copy)*259u)
/* Other programs look for signatures at both ends of a device, so no data goes there. */
#define GC_GUARD_BLOCKS 32u

/* No extent crosses an aligned region of the origin. */
#define GC_REGION_BLOCKS 64u
#define GC_MAX_DATA_BLOCKS 0xffffff00u
#define GC_MIN_DATA_BLOCKS 64u
#define GC_MAX_EXTENTS 0x7fffffffu
#define GC_MIN_EXTENTS 16u
#define GC_MAX_ORIGIN_SECTORS (1ull << 62)
#define GC_DEFAULT_EXTENT_BLOCKS 8u

/* The origin's first 128 KiB, whose sectors are hashed one by one. */
#define GC_FINGERPRINT_SECTORS 256u
#define GC_FINGERPRINT_BLOCKS (GC_FINGERPRINT_SECTORS / GC_BLOCK_SECTORS)

/* An area's place in the superblock's table is its type. */
enum gc_area_type {
	GC_AREA_LOG_A,
	GC_AREA_LOG_B,
	GC_AREA_DATA,
	GC_AREA_DATA_CHECKSUMS, /* 8 bytes for each data block */
	GC_AREA_SPARE,
	GC_AREA_SLOTS = 16,
};

struct gc_area {
	u64 start, blocks;
};

struct gc_layout {
	u64 ssd_blocks; /* how much of the device the cache spans */
	u32 extents; /* the most that the log can hold */
	u32 extent_blocks; /* -b */
	u32 change_pages; /* the most pages of changes that one commit carries */
	bool checksums; /* stored as the version */
	struct gc_area area[GC_AREA_SLOTS];
};

/* The extents that always have their RAM: one for each -b of data. */
static inline u32 gc_base_extents(const struct gc_layout *layout)
{
	u64 base = layout->area[GC_AREA_DATA].blocks / layout->extent_blocks;

	return min_t(u64, max_t(u64, base, GC_MIN_EXTENTS), layout->extents);
}

enum gc_super_flag {
	/* Stopped in order: the log ends at log_durable, and dirty_blocks is exact. */
	GC_SUPER_STOPPED = 1 << 0,
	/* Without this flag the cache holds no dirty data, whatever else happened. */
	GC_SUPER_MAY_BE_DIRTY = 1 << 1,
	/* The origin is never written or flushed. */
	GC_SUPER_READ_ONLY_ORIGIN = 1 << 2,
	/* The host may boot without the SSD, so write-back is refused. */
	GC_SUPER_OPTIONAL_SSD = 1 << 3,
	GC_SUPER_KNOWN_FLAGS = (1 << 4) - 1,
};

struct gc_super {
	u32 version;
	u32 flags;
	u64 compatible_features, incompatible_features;
	u8 uuid[GC_UUID_SIZE];
	u64 generation; /* counts superblock writes */
	u64 epoch; /* counts starts */
	u64 log_tail; /* replay starts at this sequence number */
	u64 log_epoch_start; /* pages from here on belong to this epoch */
	u64 log_durable; /* every page below this one was durable */
	u64 dirty_blocks;
	u64 created; /* seconds since 1970 */
	u64 origin_sectors;
	u32 origin_sector_size;
	u32 checksum_table; /* which of the two belongs to log_tail, or 0 if there is none yet */
	struct gc_layout layout;
	struct gc_settings settings;
	/* Text for the tools, always terminated. */
	char name[GC_NAME_SIZE];
	char origin_identity[GC_IDENTITY_SIZE];
	char origin_path[GC_IDENTITY_SIZE];
};

void gc_super_encode(const struct gc_super *super, void *block);
/* With GC_NEWER_FORMAT, the version and the feature bits are filled in. */
enum gc_error gc_super_decode(const void *block, struct gc_super *super);

#define GC_PAGE_HEADER_SIZE 88u
#define GC_RECORD_SIZE 24u
#define GC_PAGE_RECORDS ((GC_BLOCK_SIZE - GC_PAGE_HEADER_SIZE) / GC_RECORD_SIZE)

struct gc_page_header {
	u64 sequence;
	u64 epoch;
	u64 commit_start; /* this commit's first page; all pages before it are durable */
	u32 commit_pages;
	u32 record_bytes;
	u64 checkpoint_start; /* the commit that began the running checkpoint, or 0 */
	u32 checkpoint_cursor;
};

/* Writes the header before the records that are in @page already, pads it and adds the checksum. */
void gc_page_encode(const struct gc_page_header *header, const u8 *uuid, void *page);
/* False unless @page is whole, this cache's, and has the number @sequence. */
bool gc_page_decode(const void *page, const u8 *uuid, u64 sequence, struct gc_page_header *header);

enum gc_record_type {
	GC_RECORD_EXTENT = 1,
	GC_RECORD_FINGERPRINT = 2,
	GC_RECORD_DATA_HASH = 3,
	GC_RECORD_CHECKSUMS = 4,
	GC_RECORD_OPTIONAL = 0x80, /* a reader may skip unknown types that have this bit */
};

enum gc_extent_flag {
	GC_DIRTY = 1 << 0,
	GC_LOST = 1 << 1, /* dirty, and the SSD failed to read it */
	GC_VOID = 1 << 2, /* lost, and whatever the SSD may yet return is not to be trusted */
	GC_PINNED = 1 << 3,
	GC_STORED_FLAGS = (1 << 4) - 1,
};

#define GC_RECORD_CHECKSUM_COUNT 4u

struct gc_record {
	enum gc_record_type type;
	union {
		struct {
			u32 slot;
			u8 blocks; /* 0 empties the slot */
			u8 flags;
			u8 hits;
			u64 origin, ssd;
		} extent;
		struct {
			u16 sector;
			u64 hash[2]; /* the sector has one of them; 0 stands for any content */
		} fingerprint;
		struct {
			u16 blocks;
			u64 ssd;
			u64 hash;
		} data;
		struct {
			u8 blocks;
			u32 ssd;
			u32 value[GC_RECORD_CHECKSUM_COUNT];
		} checksums;
	};
};

/* Fills GC_RECORD_SIZE bytes. */
void gc_record_encode(const struct gc_record *record, void *to);
/* Adds the next block's to an encoded record of checksums. False if that is full. */
bool gc_record_add_checksum(void *encoded, u32 checksum);
/* Whether a decoded one can be of a cache with this layout. */
bool gc_checksums_record_valid(const struct gc_layout *layout, const struct gc_record *record);
/* Returns the record's length, or 0 if @bytes do not start with a record that can be handled. */
u32 gc_record_decode(const void *from, u32 bytes, struct gc_record *record);

u64 gc_fingerprint_hash(const u8 *uuid, const void *sector);
u64 gc_hash_data(const u8 *uuid, void *const *blocks, u32 count);

#endif
