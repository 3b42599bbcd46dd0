// SPDX-License-Identifier: GPL-2.0
/* A cache of each format version that was ever released still opens whole. */
#include <zlib.h>

#include "../images/history.h"
#include "unit.h"

/* Returns the image's length in sectors. */
static u64 load_image(u32 version, enum gc_dev dev)
{
	u8 bytes[GC_SECTOR_SIZE];
	char path[64];
	u64 sectors = 0;
	gzFile file;

	snprintf(path, sizeof(path), "tests/images/v%u-%s.img.gz", version,
		 dev == GC_SSD ? "ssd" : "origin");
	file = gzopen(path, "rb");
	if (!file)
		fail_msg("no %s: run from the top of the tree; `make image` makes a new one", path);
	while (gzread(file, bytes, sizeof(bytes)) == sizeof(bytes))
		ramdisk_write(&fixture.disk[dev], sectors++, bytes);
	assert_int_equal(gzclose(file), Z_OK);
	return sectors;
}

static u32 version_at(u32 sector)
{
	for (u32 n = IMAGE_WRITES; n; n--)
		if (sector - IMAGE_WRITE_SECTOR(n) < IMAGE_WRITE_SECTORS(n))
			return n;
	return sector / GC_BLOCK_SECTORS == IMAGE_LOST_BLOCK;
}

static void load_images(u32 version)
{
	struct gc_disks *disks = &fixture.backend.disks;

	fixture_init(DATA_BLOCKS, EXTENTS, ORIGIN_BLOCKS, GC_MODE_BACK);
	disks->ssd_sectors = load_image(version, GC_SSD);
	disks->origin_sectors = load_image(version, GC_ORIGIN);
	assert_ok(fixture_load());
	assert_int_equal(fixture.report.super.version, version);
	assert_int_equal(fixture.report.damaged_pages, 0);
	assert_blocks(GC_UNCHECKED_BYTES, 0);
}

static void check_contents(void)
{
	const struct gc_disks *disks = &fixture.backend.disks;

	assert_false(fixture.report.super.flags & GC_SUPER_STOPPED);
	assert_int_equal(fixture_status().settings.value[GC_SET_DIRTY_LIMIT_PERCENT],
			 IMAGE_DIRTY_LIMIT_PERCENT);
	assert_true(fixture_stat(GC_DIRTY_BLOCKS) >= IMAGE_WRITES - IMAGE_DRAINED_WRITES);
	assert_blocks(GC_PINNED_BYTES, IMAGE_PINNED_BLOCKS);
	assert_blocks(GC_LOST_BYTES, 1);
	for (u32 sector = 0; sector < disks->origin_sectors; sector++)
		assert_ok(fixture_read(sector, 1, version_at(sector)));
	assert_ok(fixture_message("retry_lost"));
	drain();
	for (u32 sector = 0; sector < disks->origin_sectors; sector++)
		assert_true(fixture_origin_holds(sector, 1, version_at(sector)));
	assert_int_equal(fixture_stat(GC_CHECKSUM_ERRORS), 0);
}

TEST(image_of_each_format_version_opens_whole)
{
	for (u32 version = 1; version <= GC_FORMAT_VERSION; version++) {
		load_images(version);
		check_contents();
	}
}

static struct ramdisk at_cut;
static u32 writes_left;

/* The write in which the power fails garbles the first sector that it covers. */
static void cut_power(const struct gc_io *io)
{
	u8 garbage[GC_SECTOR_SIZE] = { 1 };

	if (io->op != GC_WRITE || !writes_left || --writes_left)
		return;
	ramdisk_copy(&at_cut, &fixture.disk[GC_SSD]);
	ramdisk_write(&at_cut, io->sector, garbage);
}

/* With enough commits after it for a checkpoint to write the table. */
static void upgrade(void)
{
	assert_ok(fixture_message("upgrade"));
	assert_ok(fixture_message("scrub"));
	assert_null(strstr(fixture.reply, "next="));
	assert_blocks(GC_UNCHECKED_BYTES, 0);
	for (u32 i = 0; i < 20; i++) {
		u64 sector = BLOCKS(IMAGE_LOST_BLOCK + 1);

		write_durably(sector, GC_BLOCK_SECTORS, version_at(sector));
	}
}

TEST(power_cut_at_any_write_of_an_upgrade_leaves_a_good_cache)
{
	for (u32 write = 1; !writes_left; write++) {
		load_images(1);
		writes_left = write;
		fixture.observe = cut_power;
		upgrade();
		fixture_crash();
		fixture.observe = NULL;
		if (!writes_left) {
			ramdisk_clear(&fixture.disk[GC_SSD]);
			ramdisk_copy(&fixture.disk[GC_SSD], &at_cut);
		}
		ramdisk_clear(&at_cut);
		assert_ok(fixture_load());
		upgrade();
		check_contents();
	}
	assert_int_equal(fixture.report.super.version, 2);
	assert_int_not_equal(fixture.report.super.checksum_table, 0);
}
