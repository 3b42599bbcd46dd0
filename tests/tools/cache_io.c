// SPDX-License-Identifier: GPL-2.0
/*
 * usage: cache_io SSD ORIGIN stop|crash [OFFSET FILE]...
 *        cache_io SSD
 * Writes the files through the cache in two image files, flushes, and ends in the given way. With
 * the SSD alone, prints the block numbers of the second superblock and of the two log mirrors.
 */
#include "requests.h"

static void write_file(struct gc_cache *cache, u64 offset, const char *path)
{
	struct device file;
	char *data;

	if (device_find(&file, path) || device_open(&file, 0))
		exit(1);
	data = device_buffer(file.sectors * GC_SECTOR_SIZE);
	if (device_read(&file, data, file.sectors * GC_SECTOR_SIZE, 0))
		errx(1, "cannot read %s", path);
	for (u64 done = 0; done < file.sectors;) {
		u64 sector = offset / GC_SECTOR_SIZE + done;
		u32 room = GC_BOUNDARY_SECTORS - sector % GC_BOUNDARY_SECTORS;

		done += submit(cache, GC_WRITE, sector, min_t(u64, room, file.sectors - done),
			       data + done * GC_SECTOR_SIZE);
	}
	free(data);
	device_close(&file);
}

static int print_layout(void)
{
	struct gc_super super;

	expect_ok(ssd_read_super(&devices[GC_SSD], &super));
	printf("%u %llu %llu\n", GC_SUPER_BLOCK(1), super.layout.area[GC_AREA_LOG_A].start,
	       super.layout.area[GC_AREA_LOG_B].start);
	return 0;
}

int main(int argc, char **argv)
{
	struct gc_report report;
	struct backend backend;
	struct gc_disks *disks;
	struct gc_cache *cache;

	for (int i = 0; i < GC_DEV_COUNT && i + 1 < argc; i++)
		if (device_find(&devices[i], argv[i + 1]) || device_open(&devices[i], DEVICE_WRITE))
			return 1;
	if (argc == 2)
		return print_layout();
	if (argc < 4 || argc % 2)
		errx(2, "wrong arguments");
	disks = backend_init(&backend, &devices[GC_SSD], &devices[GC_ORIGIN]);
	/* As the module does on a single SSD, it hashes the data of small commits. */
	disks->ssd_mirrored = false;
	expect_ok(gc_open(disks, U64_MAX, &report, &cache));
	expect_ok(gc_start(cache, false));
	for (int i = 4; i < argc; i += 2)
		write_file(cache, strtoull(argv[i], NULL, 10), argv[i + 1]);
	submit(cache, GC_FLUSH, 0, 0, NULL);
	if (strcmp(argv[3], "crash"))
		gc_stop(cache);
	return 0;
}
