// SPDX-License-Identifier: GPL-2.0
/*
 * Checksums change while the table is written. That is harmless: a block that has been mapped since
 * the checkpoint began has its checksum in the log, and any other keeps the one that it has.
 */
#include "meta/checksum_table.h"
#include "base/stats.h"
#include "device/checksums.h"
#include "meta/state.h"

#define YIELD_WORDS 16384u
/* After a load the table starts over, and flushes must not wait for all of it at once. */
#define MAX_PAGES_PER_COMMIT 4096u

static u32 *entries_of(const struct gc_meta *meta, u32 page)
{
	return gc_checksums(meta->ssd) + (size_t)page * GC_TABLE_PAGE_BLOCKS;
}

/* How many pages from @page on one I/O can take. */
static u32 run_from(const struct gc_meta *meta, u32 page)
{
	return clamp_t(u32, gc_table_pages(&meta->super.layout) - 1 - page, 1, GC_HASHED_BLOCKS);
}

static int transfer(struct gc_meta *meta, enum gc_op op, u32 table, struct gc_run pages,
		    void **blocks)
{
	u64 block = gc_table_block(&meta->super.layout, table, pages.start);

	return gc_io_sync(meta->disks, gc_block_io(GC_SSD, op, block, pages.blocks, blocks));
}

static bool decode(struct gc_meta *meta, u32 page, void *block)
{
	return gc_table_page_decode(block,
				    gc_table_seed(meta->super.uuid, meta->super.log_tail, page),
				    entries_of(meta, page));
}

/* A page gets a second try, unless its whole run is readable and wrong: that was just left out. */
static void load_run(struct gc_meta *meta, struct gc_run pages)
{
	u32 table = meta->super.checksum_table;
	void **blocks = meta->committer.blocks;
	int error = transfer(meta, GC_READ, table, pages, blocks);
	u64 whole = 0;

	for (u32 i = 0; i < pages.blocks && !error; i++)
		whole |= (u64)decode(meta, pages.start + i, blocks[i]) << i;
	for (u32 i = 0, page = pages.start; i < pages.blocks; i++, page++) {
		if (whole >> i & 1)
			continue;
		if ((error || whole || pages.blocks == 1) &&
		    !transfer(meta, GC_READ, table, (struct gc_run){ page, 1 }, blocks) &&
		    decode(meta, page, *blocks))
			continue;
		for (u32 entry = 0; entry < GC_TABLE_PAGE_BLOCKS; entry++)
			entries_of(meta, page)[entry] = GC_CHECKSUM_MISSING;
	}
}

void gc_checksum_table_load(struct gc_meta *meta)
{
	u32 pages = meta->super.checksum_table ? gc_table_pages(&meta->super.layout) : 0;

	for (u32 page = 0; page < pages; page += run_from(meta, page)) {
		load_run(meta, (struct gc_run){ page, run_from(meta, page) });
		gc_env_yield();
	}
}

u32 gc_checksum_table_account(struct gc_meta *meta)
{
	const u32 *checksums = gc_checksums(meta->ssd);
	u32 missing = 0;

	for (u32 word = 0; checksums && word < meta->space->word_count; word++) {
		u32 first = word * 64, blocks = min_t(u32, meta->space->total - first, 64);

		for (u64 used = ~meta->space->words[word] & gc_mask(0, blocks); used;
		     used &= used - 1) {
			u32 checksum = checksums[first + __ffs64(used)];

			meta->index->totals.unchecked += checksum < GC_FIRST_CHECKSUM;
			missing += checksum == GC_CHECKSUM_MISSING;
		}
		if (word % YIELD_WORDS == 0)
			gc_env_yield();
	}
	if (!missing)
		return 0;
	meta->counters[GC_CHECKSUM_ERRORS]++;
	gc_env_warn(meta->disks, "the checksums of %u blocks are damaged; a scrub replaces them",
		    missing);
	return missing;
}

static u32 other_table(const struct gc_super *super)
{
	return super->checksum_table == 1 ? 2 : 1;
}

static bool is_needed(struct gc_meta *meta, struct gc_run pages)
{
	u32 start = pages.start * GC_TABLE_PAGE_BLOCKS;
	u32 blocks = min_t(u32, pages.blocks * GC_TABLE_PAGE_BLOCKS, meta->space->total - start);
	bool needed;

	spin_lock_irq(meta->lock);
	needed = !gc_space_is_free(meta->space, (struct gc_run){ start, blocks });
	spin_unlock_irq(meta->lock);
	return needed;
}

static int write_run(struct gc_meta *meta, struct gc_run pages)
{
	void **blocks = meta->committer.blocks;

	for (u32 i = 0, page = pages.start; i < pages.blocks; i++, page++)
		gc_table_page_encode(
			entries_of(meta, page),
			gc_table_seed(meta->super.uuid, meta->log.checkpoint_start, page),
			blocks[i]);
	return transfer(meta, GC_WRITE, other_table(&meta->super), pages, blocks);
}

static int write_until(struct gc_meta *meta, u32 end)
{
	int error = 0;

	while (meta->log.table_cursor < end && !error) {
		struct gc_run pages = { meta->log.table_cursor,
					run_from(meta, meta->log.table_cursor) };

		if (is_needed(meta, pages))
			error = write_run(meta, pages);
		meta->log.table_cursor += error ? 0 : pages.blocks;
		gc_env_yield();
	}
	return error;
}

int gc_checksum_table_advance(struct gc_meta *meta)
{
	u64 pages = gc_table_pages(&meta->super.layout), steps;

	if (!meta->log.checkpoint_start || !gc_checksums(meta->ssd))
		return 0;
	spin_lock_irq(meta->lock);
	steps = GC_FINGERPRINT_SECTORS + meta->index->high_water;
	spin_unlock_irq(meta->lock);
	pages = pages * min_t(u64, meta->log.checkpoint_cursor, steps) / steps;
	return write_until(meta, min_t(u64, pages, meta->log.table_cursor + MAX_PAGES_PER_COMMIT));
}

int gc_checksum_table_finish(struct gc_meta *meta)
{
	int error;

	if (!gc_checksums(meta->ssd))
		return 0;
	error = write_until(meta, gc_table_pages(&meta->super.layout));
	if (!error)
		error = gc_io_flush(meta->disks, GC_SSD);
	meta->log.table_cursor = 0;
	if (!error)
		meta->super.checksum_table = other_table(&meta->super);
	return error;
}
