// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: generate SSD.gz ORIGIN.gz
 * Writes the devices of a crashed cache in today's format: dirty, clean, pinned and lost data, a
 * log that has wrapped, and a last commit that rests on its data hashes.
 */
#include <zlib.h>

#include "history.h"

static void must(bool succeeded, const char *what)
{
	if (succeeded)
		return;
	fprintf(stderr, "cannot %s\n", what);
	exit(EXIT_FAILURE);
}

static void write_numbers(u32 first, u32 last)
{
	for (u32 n = first; n <= last; n++)
		must(!fixture_write(IMAGE_WRITE_SECTOR(n), IMAGE_WRITE_SECTORS(n), n) &&
			     !fixture_flush(),
		     "write");
}

static void lose_a_block(void)
{
	u64 sector = BLOCKS(IMAGE_LOST_BLOCK);

	must(!fixture_write(sector, GC_BLOCK_SECTORS, 1) && !fixture_flush(), "write");
	fixture.fault[GC_SSD][GC_READ].end = U64_MAX;
	must(fixture_read(sector, GC_BLOCK_SECTORS, 1) == -EIO, "lose data");
	fixture.fault[GC_SSD][GC_READ].end = 0;
}

static void live_through_history(void)
{
	u64 pinned = BLOCKS(IMAGE_PINNED_BLOCK), length = BLOCKS(IMAGE_PINNED_BLOCKS);

	fixture_init(IMAGE_DATA_BLOCKS, IMAGE_EXTENTS, IMAGE_ORIGIN_BLOCKS, GC_MODE_BACK);
	fixture.super.settings.value[GC_SET_DIRTY_LIMIT_PERCENT] = IMAGE_DIRTY_LIMIT_PERCENT;
	fixture.super.settings.value[GC_SET_READ_AROUND] = 0;
	strcpy(fixture.super.origin_identity, "none");
	must(!fixture_format() && !fixture_load(), "create the cache");
	write_numbers(1, IMAGE_DRAINED_WRITES);
	must(!fixture_message("drain"), "drain");
	gc_runtime_run_for(5000);
	fixture_unload();
	must(!fixture_load(), "load the cache");
	must(!fixture_message("warm %llu %llu", pinned, length) && !fixture_message("commit") &&
		     !fixture_message("pin %llu %llu", pinned, length),
	     "pin");
	lose_a_block();
	write_numbers(IMAGE_DRAINED_WRITES + 1, IMAGE_WRITES);
}

static void save(enum gc_dev dev, u64 sectors, const char *path)
{
	gzFile file = gzopen(path, "wb9");

	must(file, "create the image");
	for (u64 block = 0; BLOCKS(block) < sectors; block++)
		must(gzwrite(file, ramdisk_block(&fixture.disk[dev], block), GC_BLOCK_SIZE) > 0,
		     "write the image");
	must(gzclose(file) == Z_OK, "write the image");
}

int main(int argc, char **argv)
{
	must(argc == 3, "do without the names SSD.gz and ORIGIN.gz");
	live_through_history();
	save(GC_SSD, fixture.backend.disks.ssd_sectors, argv[1]);
	save(GC_ORIGIN, fixture.backend.disks.origin_sectors, argv[2]);
	return 0;
}
