// SPDX-License-Identifier: GPL-2.0
/*
 * usage: salvage_trial rot|nonsense|overlap|hostile SEED
 * Writes at random through the new cache in the images "ssd" and "origin", damages pages of its log
 * in both mirrors, runs gcache_check --salvage --drain, and judges the origin by what was written.
 * Prints how many blocks were sure, how many unsure, and how many were rightly passed over as
 * stale.
 */
#include <sys/wait.h>

#include "format/log_reader.h"
#include "requests.h"

#define ORIGIN_BLOCKS 4096u
#define MAX_DATA_BLOCKS 4096u
#define MAX_SLOTS 4096u
#define MAX_DAMAGE 3u
#define DRAIN                                                                                      \
	"gcache_check --salvage --drain --list-dirty --origin origin --accept-changed-origin ssd"

struct block {
	u64 words[GC_BLOCK_SIZE / 8];
};

static struct gc_super super;
static struct backend backend;
static u64 damaged[MAX_DAMAGE];
static u32 versions[ORIGIN_BLOCKS];

/* What the log said before the damage, by a replay from its oldest page on. */
static struct {
	struct gc_record slots[MAX_SLOTS + 1];
	bool touched[ORIGIN_BLOCKS]; /* by a record that is damaged */
	struct {
		u64 number, ssd;
		bool dirty;
	} last[ORIGIN_BLOCKS]; /* of the records that are left */
	u64 last_on_ssd[MAX_DATA_BLOCKS];
	u64 records;
} model;

static u32 pick(u32 count)
{
	return random() % count;
}

static struct block content_of(u32 block)
{
	struct block content = {};

	for (size_t i = 0; versions[block] && i < CLI_COUNT(content.words); i++)
		content.words[i] = (u64)block << 32 | versions[block];
	return content;
}

static void write_some(struct gc_cache *cache)
{
	static struct block data[16];
	u32 first = pick(pick(2) ? ORIGIN_BLOCKS : ORIGIN_BLOCKS / 16);
	u32 count = min_t(u32, 1 + pick(CLI_COUNT(data)),
			  GC_BOUNDARY_BLOCKS - first % GC_BOUNDARY_BLOCKS);

	for (u32 i = 0; i < count; i++) {
		versions[first + i]++;
		data[i] = content_of(first + i);
	}
	for (u32 done = 0; done < count * GC_BLOCK_SECTORS;)
		done += submit(cache, GC_WRITE, first * GC_BLOCK_SECTORS + done,
			       count * GC_BLOCK_SECTORS - done,
			       (char *)data + done * GC_SECTOR_SIZE);
}

/* Returns where the log ends. A commit after the last flush vouches for all before it. */
static u64 run_cache(void)
{
	u32 writes = 100 + pick(1500), flush_every = 1 + pick(40);
	struct gc_status status;
	struct gc_report report;
	struct gc_cache *cache;

	expect_ok(gc_open(&backend.core.disks, U64_MAX, &report, &cache));
	expect_ok(gc_start(cache, false));
	while (writes--) {
		write_some(cache);
		if (!pick(flush_every))
			submit(cache, GC_FLUSH, 0, 0, NULL);
	}
	submit(cache, GC_FLUSH, 0, 0, NULL);
	gc_runtime_run_for(10000);
	if (pick(2))
		gc_stop(cache);
	gc_get_status(cache, &status);
	gc_runtime_reset();
	return status.stat[GC_LOG_SEQUENCE];
}

static void touch(const struct gc_record *record)
{
	for (u32 i = 0; i < record->extent.blocks; i++)
		model.touched[record->extent.origin + i] = true;
}

static bool repeats(const struct gc_record *a, const struct gc_record *b)
{
	return a->extent.blocks == b->extent.blocks && a->extent.flags == b->extent.flags &&
	       a->extent.origin == b->extent.origin && a->extent.ssd == b->extent.ssd;
}

static void replay_record(const struct gc_record *record, bool is_damaged)
{
	model.records++;
	/* What a sweep only repeats is still known from before, even from before the tail. */
	if (is_damaged && !repeats(record, &model.slots[record->extent.slot])) {
		touch(&model.slots[record->extent.slot]);
		touch(record);
	}
	model.slots[record->extent.slot] = *record;
	for (u32 i = 0; i < record->extent.blocks && !is_damaged; i++) {
		model.last[record->extent.origin + i] =
			(typeof(*model.last)){ model.records, record->extent.ssd + i,
					       record->extent.flags & GC_DIRTY };
		model.last_on_ssd[record->extent.ssd + i] = model.records;
	}
}

static void spoil(const char *how, struct gc_log_page *page)
{
	u8 *records = (u8 *)page->data + GC_PAGE_HEADER_SIZE;

	if (!strcmp(how, "rot")) {
		((u8 *)page->data)[pick(GC_BLOCK_SIZE)] ^= 1 + pick(255);
	} else if (!strcmp(how, "nonsense")) {
		page->header.record_bytes = GC_RECORD_SIZE;
		gc_record_encode(&(struct gc_record){ .type = GC_RECORD_EXTENT }, records);
	} else if (!strcmp(how, "overlap")) {
		page->header.record_bytes = 2 * GC_RECORD_SIZE;
		for (u32 slot = 1; slot <= 2; slot++)
			gc_record_encode(&(struct gc_record){ .type = GC_RECORD_EXTENT,
							      .extent = { .slot = slot,
									  .blocks = 1,
									  .flags = GC_DIRTY } },
					 records + (slot - 1) * GC_RECORD_SIZE);
	} else if (pick(3) && page->header.record_bytes) {
		for (u32 count = 1 + pick(4); count--;)
			records[pick(page->header.record_bytes)] ^= 1 << pick(8);
	} else {
		page->header.commit_start -= pick(3);
		page->header.commit_pages = pick(2) ? pick(4) : (u32)random();
		page->header.checkpoint_start = page->header.sequence - pick(4);
		page->header.checkpoint_cursor = pick(1000);
	}
	if (strcmp(how, "rot"))
		gc_page_encode(&page->header, super.uuid, page->data);
	for (unsigned int mirror = 0; mirror < GC_COPIES; mirror++)
		if (device_write(&devices[GC_SSD], page->data, GC_BLOCK_SIZE,
				 gc_log_block(&super, mirror, page->header.sequence) *
					 GC_BLOCK_SIZE))
			errx(1, "cannot write the SSD");
}

static void replay_page(const char *how, struct gc_log_page *page)
{
	bool is_damaged = false;
	struct gc_record record;

	for (u32 i = 0; i < MAX_DAMAGE; i++)
		is_damaged |= damaged[i] == page->header.sequence;
	for (u32 at = 0; at < page->header.record_bytes; at += GC_RECORD_SIZE)
		if (gc_record_decode((u8 *)page->data + GC_PAGE_HEADER_SIZE + at, GC_RECORD_SIZE,
				     &record) &&
		    record.type == GC_RECORD_EXTENT)
			replay_record(&record, is_damaged);
	if (is_damaged)
		spoil(how, page);
}

static void damage_log(const char *how, u64 end)
{
	struct gc_log_reader *reader = gc_log_reader_new(&backend.core.disks, &super);
	u64 first = end > gc_log_pages(&super) ? end - gc_log_pages(&super) : 1;
	struct gc_log_page page;

	gc_log_read(reader, end - 1, &page);
	for (u32 i = 1 + pick(MAX_DAMAGE); i--;)
		damaged[i] = super.log_tail + pick(page.header.commit_start - super.log_tail ?: 1);
	if (!strcmp(how, "overlap"))
		for (u32 i = 0; i < MAX_DAMAGE; i++)
			damaged[i] = end - 1;
	for (u64 at = first; at < end; at++) {
		gc_log_read(reader, at, &page);
		if (!page.data)
			errx(1, "page %llu is missing before the damage", at);
		replay_page(how, &page);
	}
	gc_log_reader_free(reader);
}

/* Fills @states with the first letter of each listed block's state. Returns the exit status. */
static int salvage(char *states)
{
	FILE *output = cli_allocated(popen(DRAIN, "r"));
	char line[512], state[16];
	u64 sector, sectors;

	while (fgets(line, sizeof(line), output))
		if (sscanf(line, "%llu %llu %15s", &sector, &sectors, state) == 3 &&
		    sector + sectors <= ORIGIN_BLOCKS * GC_BLOCK_SECTORS)
			memset(states + sector / GC_BLOCK_SECTORS, *state,
			       sectors / GC_BLOCK_SECTORS);
	return WEXITSTATUS(pclose(output));
}

static void read_blocks(enum gc_dev dev, struct block *to, u64 first, u32 count)
{
	if (device_read(&devices[dev], to, count * sizeof(*to), first * sizeof(*to)))
		errx(1, "cannot read %s", devices[dev].path);
}

static bool same(const struct block *a, const struct block *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static void judge(const struct block *before, const char *states)
{
	u32 sure = 0, unsure = 0, stale = 0;

	for (u32 i = 0; i < ORIGIN_BLOCKS; i++) {
		struct block latest = content_of(i), now, cached;
		bool usable = model.last[i].dirty &&
			      model.last_on_ssd[model.last[i].ssd] == model.last[i].number;
		bool written;

		read_blocks(GC_ORIGIN, &now, i, 1);
		read_blocks(GC_SSD, &cached,
			    super.layout.area[GC_AREA_DATA].start + model.last[i].ssd, 1);
		written = !same(&now, &before[i]);
		if (!same(&now, &latest) && !model.touched[i])
			errx(1, "block %u is wrong, and no damaged record concerns it", i);
		if (!same(&now, &latest) && written && states[i] != 'u')
			errx(1, "block %u got wrong data, and is not listed as unsure", i);
		if ((written || states[i]) && !(usable && same(&now, &cached)))
			errx(1, "block %u got data that a later record had made stale", i);
		sure += written && !states[i];
		unsure += states[i] == 'u';
		stale += model.last[i].dirty && !usable;
	}
	printf("%u %u %u\n", sure, unsure, stale);
}

static void expect_nothing_sure(const struct block *before, const char *states)
{
	for (u32 i = 0; i < ORIGIN_BLOCKS; i++) {
		struct block now;

		read_blocks(GC_ORIGIN, &now, i, 1);
		if ((!i || !same(&now, &before[i])) && states[i] != 'u')
			errx(1, "block %u is not listed as unsure", i);
	}
}

int main(int argc, char **argv)
{
	static struct block before[ORIGIN_BLOCKS];
	static char states[ORIGIN_BLOCKS];
	u64 end;
	int status;

	if (argc != 3)
		errx(2, "wrong arguments");
	srandom(atoi(argv[2]));
	for (int i = 0; i < GC_DEV_COUNT; i++)
		if (device_find(&devices[i], i == GC_SSD ? "ssd" : "origin") ||
		    device_open(&devices[i], DEVICE_WRITE))
			return 1;
	backend_init(&backend, &devices[GC_SSD], &devices[GC_ORIGIN])->ssd_mirrored = pick(2);
	gc_runtime_hooks.virtual_time = true;
	end = run_cache();
	expect_ok(ssd_read_super(&devices[GC_SSD], &super));
	damage_log(argv[1], end);
	read_blocks(GC_ORIGIN, before, 0, ORIGIN_BLOCKS);
	status = salvage(states);
	if (strcmp(argv[1], "hostile") ? status != 4 : status & ~(4 | 8 | 1))
		errx(1, "gcache_check ended with %d", status);
	if (!strcmp(argv[1], "overlap"))
		expect_nothing_sure(before, states);
	else if (strcmp(argv[1], "hostile"))
		judge(before, states);
	return 0;
}
