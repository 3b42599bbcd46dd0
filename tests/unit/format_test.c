// SPDX-License-Identifier: GPL-2.0
/* Encoding, and the two superblocks. */
#include "unit.h"

static u8 block[GC_BLOCK_SIZE];

static u8 *superblock(unsigned int copy)
{
	return ramdisk_block(&fixture.disk[GC_SSD], GC_SUPER_BLOCK(copy));
}

static enum gc_error decode_of(const struct gc_super *super)
{
	struct gc_super decoded;

	gc_super_encode(super, block);
	return gc_super_decode(block, &decoded);
}

TEST(superblock_keeps_every_field)
{
	struct gc_super *super = &fixture.super, decoded;

	assert_ok(fixture_format());
	super->generation = 0x1122334455667788;
	super->epoch = 0x0102030405060708;
	super->log_tail = 1ull << 40;
	super->log_epoch_start = (1ull << 40) + 1;
	super->log_durable = (1ull << 40) + 2;
	super->dirty_blocks = 77;
	super->created = 1ull << 33;
	super->compatible_features = 1ull << 63;
	memset(super->name, 'n', GC_NAME_SIZE - 1);
	memset(super->origin_identity, 'i', GC_IDENTITY_SIZE - 1);
	memset(super->origin_path, 'p', GC_IDENTITY_SIZE - 1);
	gc_super_encode(super, block);
	assert_ok(gc_super_decode(block, &decoded));
	assert_memory_equal(&decoded, super, sizeof(decoded));
}

TEST(any_flipped_bit_damages_a_superblock)
{
	struct gc_super decoded;

	assert_ok(fixture_format());
	for (u32 byte = 0; byte < GC_BLOCK_SIZE; byte++) {
		memcpy(block, superblock(0), sizeof(block));
		block[byte] ^= 1 << random_below(8);
		assert_int_equal(gc_super_decode(block, &decoded),
				 byte < strlen(GC_SUPER_MAGIC) ? GC_NOT_A_CACHE : GC_SUPER_DAMAGED);
	}
}

#define assert_decodes_as(change, err)                                                             \
	do {                                                                                       \
		struct gc_super changed = fixture.super;                                           \
		changed.change;                                                                    \
		assert_int_equal(decode_of(&changed), err);                                        \
	} while (0)

TEST(superblock_that_contradicts_itself_is_damaged)
{
	assert_ok(fixture_format());
	assert_decodes_as(version = 0, GC_SUPER_DAMAGED);
	assert_decodes_as(generation = U64_MAX, GC_SUPER_DAMAGED);
	assert_decodes_as(epoch = U64_MAX, GC_SUPER_DAMAGED);
	assert_decodes_as(log_durable = U64_MAX, GC_SUPER_DAMAGED);
	assert_decodes_as(log_tail = 0, GC_SUPER_DAMAGED);
	assert_decodes_as(log_tail = 2, GC_SUPER_DAMAGED);
	assert_decodes_as(origin_sectors = U64_MAX, GC_SUPER_DAMAGED);
	assert_decodes_as(flags |= GC_SUPER_READ_ONLY_ORIGIN, GC_SUPER_DAMAGED);
	assert_decodes_as(flags |= GC_SUPER_OPTIONAL_SSD, GC_SUPER_DAMAGED);
	assert_decodes_as(settings.count = GC_SETTING_SLOTS + 1, GC_SUPER_DAMAGED);
	assert_decodes_as(settings.value[GC_SET_MODE] = 3, GC_SUPER_DAMAGED);
	assert_decodes_as(layout.extents = 0, GC_SUPER_DAMAGED);
}

TEST(unknown_version_feature_or_flag_is_a_newer_format)
{
	assert_ok(fixture_format());
	assert_decodes_as(version++, GC_NEWER_FORMAT);
	assert_decodes_as(incompatible_features = 1ull << 40, GC_NEWER_FORMAT);
	assert_decodes_as(flags |= 1u << 31, GC_NEWER_FORMAT);
	assert_decodes_as(compatible_features = 1, GC_OK);
}

TEST(newer_format_in_either_copy_is_refused_by_name_and_untouched)
{
	for (unsigned int copy = 0; copy < GC_COPIES; copy++) {
		u64 before;

		assert_ok(fixture_format());
		fixture.super.version = GC_FORMAT_VERSION + 1;
		gc_super_encode(&fixture.super, superblock(copy));
		before = ramdisk_digest(&fixture.disk[GC_SSD]);
		assert_int_equal(fixture_load(), GC_NEWER_FORMAT);
		assert_int_equal(fixture.report.super.version, GC_FORMAT_VERSION + 1);
		assert_int_equal(ramdisk_digest(&fixture.disk[GC_SSD]), before);
	}
	assert_contains(gc_error_text(GC_NEWER_FORMAT), "newer format");
}

TEST(settings_of_a_later_version_survive_a_load)
{
	fixture.super.settings.count = GC_SETTING_COUNT + 1;
	fixture.super.settings.value[GC_SETTING_COUNT] = 1234;
	create_cache();
	assert_ok(fixture_message("set write_only=1"));
	crash_and_load();
	assert_int_equal(fixture.report.super.settings.value[GC_SETTING_COUNT], 1234);
}

TEST(either_superblock_is_enough_and_heals_the_other)
{
	create_default_cache(GC_MODE_BACK);
	for (unsigned int copy = 0; copy < GC_COPIES; copy++) {
		write_durably(SPOT, 8, copy + 1);
		fixture_crash();
		memset(superblock(copy), 0, GC_BLOCK_SIZE);
		assert_ok(fixture_load());
		assert_int_equal(fixture.report.copies.damaged, 1 << copy);
		assert_ok(fixture_read(SPOT, 8, copy + 1));
		assert_memory_equal(superblock(0), superblock(1), GC_BLOCK_SIZE);
	}
}

TEST(ssd_without_a_whole_superblock_is_refused_with_the_reason)
{
	assert_int_equal(fixture_open(), GC_NOT_A_CACHE);
	assert_ok(fixture_format());
	fixture.fault[GC_SSD][GC_READ] = everywhere;
	assert_int_equal(fixture_open(), GC_SSD_UNREADABLE);
	fixture.fault[GC_SSD][GC_READ] = nowhere;
	superblock(0)[100] ^= 1;
	superblock(1)[100] ^= 1;
	assert_int_equal(fixture_open(), GC_SUPER_DAMAGED);
	assert_ok(gc_erase(&fixture.backend.disks));
	assert_int_equal(fixture_open(), GC_NOT_A_CACHE);
}

TEST(stray_superblock_of_another_cache_is_ignored)
{
	struct gc_super other;

	assert_ok(fixture_format());
	other = fixture.super;
	other.uuid[0]++;
	other.generation += 10;
	gc_super_encode(&other, superblock(1));
	assert_ok(fixture_open());
	assert_memory_equal(fixture.report.super.uuid, fixture.super.uuid, GC_UUID_SIZE);
}

TEST(unfit_ssd_is_refused)
{
	struct gc_disks *disks = &fixture.backend.disks;

	assert_ok(fixture_format());
	disks->ssd_sectors--;
	assert_int_equal(fixture_open(), GC_SSD_TOO_SMALL);
	assert_int_equal(fixture_format(), GC_SSD_TOO_SMALL);
	disks->ssd_sectors++;
	disks->ssd_sector_size = 8192;
	assert_int_equal(fixture_open(), GC_BAD_SECTOR_SIZE);
	assert_int_equal(fixture_format(), GC_BAD_SECTOR_SIZE);
	disks->ssd_sector_size = 512;
	disks->ssd_sectors = 8;
	assert_int_equal(gc_erase(disks), GC_SSD_TOO_SMALL);
}

TEST(format_clears_both_ends_and_leaves_the_origin_alone)
{
	static const u8 zeroes[GC_BLOCK_SIZE];
	u64 places[] = { 1, GC_GUARD_BLOCKS - 1, fixture.super.layout.ssd_blocks - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		memset(ramdisk_block(&fixture.disk[GC_SSD], places[i]), 0xff, GC_BLOCK_SIZE);
	create_cache();
	fixture_unload();
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		assert_memory_equal(ramdisk_block(&fixture.disk[GC_SSD], places[i]), zeroes,
				    GC_BLOCK_SIZE);
	assert_int_equal(fixture.ios[GC_ORIGIN][GC_WRITE], 0);
}

TEST(page_belongs_to_one_cache_and_one_sequence_number)
{
	struct gc_page_header header = { 1ull << 40, 2, 3, 4, 48, 5, 6 }, decoded = { 0 };
	const u8 *uuid = fixture.super.uuid;

	gc_page_encode(&header, uuid, block);
	assert_true(gc_page_decode(block, uuid, header.sequence, &decoded));
	assert_memory_equal(&decoded, &header,
			    offsetof(struct gc_page_header, checkpoint_cursor) + 4);
	assert_false(gc_page_decode(block, uuid, header.sequence + 1, &decoded));
	assert_false(
		gc_page_decode(block, (const u8 *)"fedcba9876543210", header.sequence, &decoded));
	for (u32 byte = 0; byte < GC_BLOCK_SIZE; byte++) {
		block[byte] ^= 0x10;
		assert_false(gc_page_decode(block, uuid, header.sequence, &decoded));
		block[byte] ^= 0x10;
	}
}

static void draw_record(struct gc_record *record)
{
	memset(record, 0, sizeof(*record));
	record->type = random_between(GC_RECORD_EXTENT, GC_RECORD_DATA_HASH);
	if (record->type == GC_RECORD_EXTENT) {
		record->extent.slot = random_bits();
		record->extent.blocks = random_bits();
		record->extent.flags = random_bits();
		record->extent.hits = random_bits();
		record->extent.origin = random_bits();
		record->extent.ssd = random_bits() >> 16;
	} else if (record->type == GC_RECORD_FINGERPRINT) {
		record->fingerprint.sector = random_bits();
		record->fingerprint.hash[0] = random_bits();
		record->fingerprint.hash[1] = random_bits();
	} else {
		record->data.blocks = random_bits();
		record->data.ssd = random_bits();
		record->data.hash = random_bits();
	}
}

TEST(records_keep_every_field)
{
	for (int i = 0; i < 1000; i++) {
		struct gc_record record, decoded;

		draw_record(&record);
		memset(&decoded, 0, sizeof(decoded));
		gc_record_encode(&record, block);
		assert_int_equal(gc_record_decode(block, GC_RECORD_SIZE, &decoded), GC_RECORD_SIZE);
		assert_memory_equal(&decoded, &record, sizeof(record));
		assert_int_equal(gc_record_decode(block, random_below(GC_RECORD_SIZE), &decoded),
				 0);
	}
}

TEST(unknown_record_is_skipped_only_if_optional)
{
	u8 bytes[40] = { GC_RECORD_OPTIONAL | 9, 5 };
	struct gc_record record;

	assert_int_equal(gc_record_decode(bytes, sizeof(bytes), &record), 40);
	bytes[0] = 9;
	assert_int_equal(gc_record_decode(bytes, sizeof(bytes), &record), 0);
	bytes[0] = GC_RECORD_EXTENT;
	assert_int_equal(gc_record_decode(bytes, sizeof(bytes), &record), 40);
	bytes[1] = 2;
	assert_int_equal(gc_record_decode(bytes, sizeof(bytes), &record), 0);
	bytes[1] = 0;
	assert_int_equal(gc_record_decode(bytes, sizeof(bytes), &record), 0);
}

TEST(refusals_have_their_own_errno_and_name_a_way_out)
{
	for (enum gc_error err = GC_OK + 1; err < GC_ERROR_COUNT; err++) {
		assert_contains(gc_error_text(err), "; ");
		assert_true(gc_error_errno(err) < 0);
		for (enum gc_error other = GC_OK; other < err; other++)
			assert_int_not_equal(gc_error_errno(err), gc_error_errno(other));
	}
}
