// SPDX-License-Identifier: GPL-2.0
#include "format/ondisk.h"
#include "format/layout.h"

#define MAGIC_SIZE 8
#define PAGE_MAGIC "GPUCLOG1"
/* Both kinds of block start with a magic and a checksum of all that follows. */
#define CHECKSUM_AT 8
#define CHECKED_FROM 16
#define SUPER_SEED 0
/* Far beyond any real count, and far enough from 2^64 that no sum overflows. */
#define MAX_COUNTER (1ull << 62)

enum super_offset {
	SUPER_VERSION = 16,
	SUPER_FLAGS = 20,
	SUPER_COMPATIBLE = 24,
	SUPER_INCOMPATIBLE = 32,
	SUPER_UUID = 40,
	SUPER_GENERATION = 56,
	SUPER_EPOCH = 64,
	SUPER_LOG_TAIL = 72,
	SUPER_LOG_EPOCH_START = 80,
	SUPER_LOG_DURABLE = 88,
	SUPER_DIRTY_BLOCKS = 96,
	SUPER_CREATED = 104,
	SUPER_ORIGIN_SECTORS = 112,
	SUPER_SSD_BLOCKS = 120,
	SUPER_ORIGIN_SECTOR_SIZE = 128,
	SUPER_EXTENTS = 132,
	SUPER_EXTENT_BLOCKS = 136,
	SUPER_CHANGE_PAGES = 140,
	SUPER_SETTING_COUNT = 144,
	SUPER_CHECKSUM_TABLE = 148,
	SUPER_AREAS = 256,
	SUPER_SETTINGS = 512,
	SUPER_NAME = 768,
	SUPER_ORIGIN_IDENTITY = 1024,
	SUPER_ORIGIN_PATH = 1280,
};

enum page_offset {
	PAGE_UUID = 16,
	PAGE_SEQUENCE = 32,
	PAGE_EPOCH = 40,
	PAGE_COMMIT_START = 48,
	PAGE_COMMIT_PAGES = 56,
	PAGE_RECORD_BYTES = 60,
	PAGE_CHECKPOINT_START = 64,
	PAGE_CHECKPOINT_CURSOR = 72,
};

/* A number's place in a block, and in its structure. */
struct field {
	u16 at, member, bytes;
};

#define FIELD(type, name, offset)                                                                  \
	{                                                                                          \
		offset, offsetof(type, name), sizeof(((type *)NULL)->name)                         \
	}

static const struct field super_fields[] = {
	FIELD(struct gc_super, version, SUPER_VERSION),
	FIELD(struct gc_super, flags, SUPER_FLAGS),
	FIELD(struct gc_super, compatible_features, SUPER_COMPATIBLE),
	FIELD(struct gc_super, incompatible_features, SUPER_INCOMPATIBLE),
	FIELD(struct gc_super, generation, SUPER_GENERATION),
	FIELD(struct gc_super, epoch, SUPER_EPOCH),
	FIELD(struct gc_super, log_tail, SUPER_LOG_TAIL),
	FIELD(struct gc_super, log_epoch_start, SUPER_LOG_EPOCH_START),
	FIELD(struct gc_super, log_durable, SUPER_LOG_DURABLE),
	FIELD(struct gc_super, dirty_blocks, SUPER_DIRTY_BLOCKS),
	FIELD(struct gc_super, created, SUPER_CREATED),
	FIELD(struct gc_super, origin_sectors, SUPER_ORIGIN_SECTORS),
	FIELD(struct gc_super, layout.ssd_blocks, SUPER_SSD_BLOCKS),
	FIELD(struct gc_super, origin_sector_size, SUPER_ORIGIN_SECTOR_SIZE),
	FIELD(struct gc_super, layout.extents, SUPER_EXTENTS),
	FIELD(struct gc_super, layout.extent_blocks, SUPER_EXTENT_BLOCKS),
	FIELD(struct gc_super, layout.change_pages, SUPER_CHANGE_PAGES),
	FIELD(struct gc_super, settings.count, SUPER_SETTING_COUNT),
	FIELD(struct gc_super, checksum_table, SUPER_CHECKSUM_TABLE),
};

static const struct field page_fields[] = {
	FIELD(struct gc_page_header, sequence, PAGE_SEQUENCE),
	FIELD(struct gc_page_header, epoch, PAGE_EPOCH),
	FIELD(struct gc_page_header, commit_start, PAGE_COMMIT_START),
	FIELD(struct gc_page_header, commit_pages, PAGE_COMMIT_PAGES),
	FIELD(struct gc_page_header, record_bytes, PAGE_RECORD_BYTES),
	FIELD(struct gc_page_header, checkpoint_start, PAGE_CHECKPOINT_START),
	FIELD(struct gc_page_header, checkpoint_cursor, PAGE_CHECKPOINT_CURSOR),
};

static void put_fields(const struct field *fields, size_t count, const void *from, u8 *block)
{
	for (size_t i = 0; i < count; i++) {
		const void *member = (const u8 *)from + fields[i].member;

		if (fields[i].bytes == sizeof(u64))
			put_unaligned_le64(*(const u64 *)member, block + fields[i].at);
		else
			put_unaligned_le32(*(const u32 *)member, block + fields[i].at);
	}
}

static void get_fields(const struct field *fields, size_t count, const u8 *block, void *to)
{
	for (size_t i = 0; i < count; i++) {
		void *member = (u8 *)to + fields[i].member;

		if (fields[i].bytes == sizeof(u64))
			*(u64 *)member = get_unaligned_le64(block + fields[i].at);
		else
			*(u32 *)member = get_unaligned_le32(block + fields[i].at);
	}
}

static u64 uuid_seed(const u8 *uuid)
{
	return get_unaligned_le64(uuid) ^ get_unaligned_le64(uuid + 8);
}

static u64 checksum(const u8 *block, u64 seed)
{
	return xxh64(block + CHECKED_FROM, GC_BLOCK_SIZE - CHECKED_FROM, seed);
}

static void set_checksum(u8 *block, const char *magic, u64 seed)
{
	memcpy(block, magic, MAGIC_SIZE);
	put_unaligned_le64(checksum(block, seed), block + CHECKSUM_AT);
}

static bool checksum_is_right(const u8 *block, u64 seed)
{
	return get_unaligned_le64(block + CHECKSUM_AT) == checksum(block, seed);
}

/* @to is zeroed, and keeps its last byte so. */
static void copy_text(void *to, const void *from, size_t size)
{
	memcpy(to, from, strnlen(from, size - 1));
}

void gc_super_encode(const struct gc_super *super, void *block)
{
	u8 *to = memset(block, 0, GC_BLOCK_SIZE);

	put_fields(super_fields, ARRAY_SIZE(super_fields), super, to);
	memcpy(to + SUPER_UUID, super->uuid, GC_UUID_SIZE);
	for (size_t i = 0; i < GC_AREA_SLOTS; i++) {
		put_unaligned_le64(super->layout.area[i].start, to + SUPER_AREAS + 16 * i);
		put_unaligned_le64(super->layout.area[i].blocks, to + SUPER_AREAS + 16 * i + 8);
	}
	for (size_t i = 0; i < GC_SETTING_SLOTS; i++)
		put_unaligned_le32(super->settings.value[i], to + SUPER_SETTINGS + 4 * i);
	copy_text(to + SUPER_NAME, super->name, GC_NAME_SIZE);
	copy_text(to + SUPER_ORIGIN_IDENTITY, super->origin_identity, GC_IDENTITY_SIZE);
	copy_text(to + SUPER_ORIGIN_PATH, super->origin_path, GC_IDENTITY_SIZE);
	set_checksum(to, GC_SUPER_MAGIC, SUPER_SEED);
}

static bool super_valid(const struct gc_super *super)
{
	u32 mode = super->settings.value[GC_SET_MODE];

	if (mode == GC_MODE_BACK &&
	    (super->flags & (GC_SUPER_READ_ONLY_ORIGIN | GC_SUPER_OPTIONAL_SSD)))
		return false;
	return super->version && super->generation < MAX_COUNTER && super->epoch < MAX_COUNTER &&
	       super->log_durable < MAX_COUNTER && super->log_tail &&
	       super->log_tail <= super->log_durable && super->log_epoch_start < MAX_COUNTER &&
	       super->origin_sectors <= GC_MAX_ORIGIN_SECTORS && super->checksum_table <= 2 &&
	       gc_settings_valid(&super->settings) && gc_layout_valid(&super->layout);
}

enum gc_error gc_super_decode(const void *block, struct gc_super *super)
{
	const u8 *from = block;

	memset(super, 0, sizeof(*super));
	if (memcmp(from, GC_SUPER_MAGIC, MAGIC_SIZE))
		return GC_NOT_A_CACHE;
	if (!checksum_is_right(from, SUPER_SEED))
		return GC_SUPER_DAMAGED;
	get_fields(super_fields, ARRAY_SIZE(super_fields), from, super);
	memcpy(super->uuid, from + SUPER_UUID, GC_UUID_SIZE);
	if (super->version > GC_FORMAT_VERSION || super->incompatible_features ||
	    (super->flags & ~GC_SUPER_KNOWN_FLAGS))
		return GC_NEWER_FORMAT;
	super->layout.checksums = super->version >= 2;
	if (!super->layout.checksums)
		super->checksum_table = 0;
	for (size_t i = 0; i < GC_AREA_SLOTS; i++) {
		super->layout.area[i].start = get_unaligned_le64(from + SUPER_AREAS + 16 * i);
		super->layout.area[i].blocks = get_unaligned_le64(from + SUPER_AREAS + 16 * i + 8);
	}
	for (size_t i = 0; i < GC_SETTING_SLOTS; i++)
		super->settings.value[i] = get_unaligned_le32(from + SUPER_SETTINGS + 4 * i);
	gc_settings_complete(&super->settings);
	copy_text(super->name, from + SUPER_NAME, GC_NAME_SIZE);
	copy_text(super->origin_identity, from + SUPER_ORIGIN_IDENTITY, GC_IDENTITY_SIZE);
	copy_text(super->origin_path, from + SUPER_ORIGIN_PATH, GC_IDENTITY_SIZE);
	return super_valid(super) ? GC_OK : GC_SUPER_DAMAGED;
}

void gc_page_encode(const struct gc_page_header *header, const u8 *uuid, void *page)
{
	size_t used = GC_PAGE_HEADER_SIZE + header->record_bytes;
	u8 *to = memset(page, 0, GC_PAGE_HEADER_SIZE);

	memset(to + used, 0, GC_BLOCK_SIZE - used);
	memcpy(to + PAGE_UUID, uuid, GC_UUID_SIZE);
	put_fields(page_fields, ARRAY_SIZE(page_fields), header, to);
	set_checksum(to, PAGE_MAGIC, uuid_seed(uuid));
}

bool gc_page_decode(const void *page, const u8 *uuid, u64 sequence, struct gc_page_header *header)
{
	const u8 *from = page;

	if (get_unaligned_le64(from + PAGE_SEQUENCE) != sequence ||
	    memcmp(from, PAGE_MAGIC, MAGIC_SIZE) || memcmp(from + PAGE_UUID, uuid, GC_UUID_SIZE) ||
	    !checksum_is_right(from, uuid_seed(uuid)))
		return false;
	get_fields(page_fields, ARRAY_SIZE(page_fields), from, header);
	return true;
}

void gc_record_encode(const struct gc_record *record, void *to)
{
	u8 *bytes = to;
	u64 head = record->type | GC_RECORD_SIZE / 8 << 8, first, second;

	if (record->type == GC_RECORD_EXTENT) {
		head |= (u64)record->extent.blocks << 16 | (u64)record->extent.flags << 24 |
			(u64)record->extent.slot << 32;
		first = record->extent.origin;
		second = record->extent.ssd | (u64)record->extent.hits << 56;
	} else if (record->type == GC_RECORD_FINGERPRINT) {
		head |= (u64)record->fingerprint.sector << 16;
		first = record->fingerprint.hash[0];
		second = record->fingerprint.hash[1];
	} else if (record->type == GC_RECORD_CHECKSUMS) {
		head |= (u64)record->checksums.blocks << 16 | (u64)record->checksums.ssd << 32;
		first = record->checksums.value[0] | (u64)record->checksums.value[1] << 32;
		second = record->checksums.value[2] | (u64)record->checksums.value[3] << 32;
	} else {
		head |= (u64)record->data.blocks << 16;
		first = record->data.ssd;
		second = record->data.hash;
	}
	put_unaligned_le64(head, bytes);
	put_unaligned_le64(first, bytes + 8);
	put_unaligned_le64(second, bytes + 16);
}

bool gc_record_add_checksum(void *encoded, u32 checksum)
{
	u8 *bytes = encoded;
	size_t count = bytes[2];

	if (count == GC_RECORD_CHECKSUM_COUNT)
		return false;
	put_unaligned_le32(checksum, bytes + 8 + 4 * count);
	bytes[2]++;
	return true;
}

bool gc_checksums_record_valid(const struct gc_layout *layout, const struct gc_record *record)
{
	const u32 *value = record->checksums.value;
	u32 blocks = record->checksums.blocks;

	return layout->checksums && blocks && blocks <= GC_RECORD_CHECKSUM_COUNT &&
	       record->checksums.ssd <= layout->area[GC_AREA_DATA].blocks - blocks &&
	       !((value[0] | value[1] | value[2] | value[3]) & 1);
}

static bool decode_fields(const u8 *from, struct gc_record *record)
{
	u64 first = get_unaligned_le64(from + 8), second = get_unaligned_le64(from + 16);

	switch (record->type) {
	case GC_RECORD_EXTENT:
		record->extent.blocks = from[2];
		record->extent.flags = from[3];
		record->extent.slot = get_unaligned_le32(from + 4);
		record->extent.origin = first;
		record->extent.ssd = second & ((1ull << 48) - 1);
		record->extent.hits = second >> 56;
		return true;
	case GC_RECORD_FINGERPRINT:
		record->fingerprint.sector = get_unaligned_le16(from + 2);
		record->fingerprint.hash[0] = first;
		record->fingerprint.hash[1] = second;
		return true;
	case GC_RECORD_DATA_HASH:
		record->data.blocks = get_unaligned_le16(from + 2);
		record->data.ssd = first;
		record->data.hash = second;
		return true;
	case GC_RECORD_CHECKSUMS:
		record->checksums.blocks = from[2];
		record->checksums.ssd = get_unaligned_le32(from + 4);
		for (size_t i = 0; i < GC_RECORD_CHECKSUM_COUNT; i++)
			record->checksums.value[i] = get_unaligned_le32(from + 8 + 4 * i);
		return true;
	default:
		return false;
	}
}

u32 gc_record_decode(const void *from, u32 bytes, struct gc_record *record)
{
	const u8 *start = from;
	u32 length = bytes < 8 ? 0 : start[1] * 8u;

	if (!length || length > bytes)
		return 0;
	record->type = start[0];
	if (record->type & GC_RECORD_OPTIONAL)
		return length;
	return length >= GC_RECORD_SIZE && decode_fields(start, record) ? length : 0;
}

u64 gc_fingerprint_hash(const u8 *uuid, const void *sector)
{
	return xxh64(sector, GC_SECTOR_SIZE, uuid_seed(uuid)) | 1;
}

u64 gc_hash_data(const u8 *uuid, void *const *blocks, u32 count)
{
	u64 hash = uuid_seed(uuid);

	for (u32 i = 0; i < count; i++)
		hash = xxh64(blocks[i], GC_BLOCK_SIZE, hash);
	return hash;
}
