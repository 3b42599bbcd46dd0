// SPDX-License-Identifier: GPL-2.0
/*
 * usage: cache_io SSD ORIGIN stop|crash [OFFSET FILE]...
 *        cache_io SSD
 * Writes the files through the cache in two image files, flushes, and ends in the given way. With
 * the SSD alone, prints the block numbers of the second superblock and of the two log mirrors.
 */
#include <err.h>

#include "cli.h"
#include "ssd.h"

struct job {
	struct gc_user_request request;
	bool over;
};

static struct device devices[GC_DEV_COUNT];

static void job_done(struct gc_user_request *request, int error)
{
	if (error)
		errx(1, "a request failed: %s", strerror(-error));
	container_of(request, struct job, request)->over = true;
}

/* Returns how many sectors the cache took. */
static u32 submit(struct gc_cache *cache, enum gc_op op, u64 sector, u32 sectors, void *data)
{
	struct job job = { .request = { .data = data, .accepted = sectors, .done = job_done } };
	struct gc_request *request = &job.request.core;

	*request = (struct gc_request){ .op = op, .sector = sector, .sectors = sectors };
	if (gc_submit(cache, request) == GC_REMAP) {
		int error = device_write(&devices[request->dev], data,
					 job.request.accepted * GC_SECTOR_SIZE,
					 request->dev_sector * GC_SECTOR_SIZE);

		job.over = gc_remap_done(cache, request, error);
	}
	while (!job.over)
		gc_runtime_run_for(1);
	return job.request.accepted;
}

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
		u32 room = GC_ZONE_SECTORS - sector % GC_ZONE_SECTORS;

		done += submit(cache, GC_WRITE, sector, min_t(u64, room, file.sectors - done),
			       data + done * GC_SECTOR_SIZE);
	}
	free(data);
	device_close(&file);
}

static void expect_ok(enum gc_refusal refusal)
{
	if (refusal)
		errx(1, "%s", gc_refusal_text(refusal));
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
	struct gc_cache *cache;

	for (int i = 0; i < GC_DEV_COUNT && i + 1 < argc; i++)
		if (device_find(&devices[i], argv[i + 1]) || device_open(&devices[i], DEVICE_WRITE))
			return 1;
	if (argc == 2)
		return print_layout();
	if (argc < 4 || argc % 2)
		errx(2, "wrong arguments");
	expect_ok(gc_open(backend_init(&backend, &devices[GC_SSD], &devices[GC_ORIGIN]), U64_MAX,
			  &report, &cache));
	expect_ok(gc_start(cache, false));
	for (int i = 4; i < argc; i += 2)
		write_file(cache, strtoull(argv[i], NULL, 10), argv[i + 1]);
	submit(cache, GC_FLUSH, 0, 0, NULL);
	if (strcmp(argv[3], "crash"))
		gc_stop(cache);
	return 0;
}
