// SPDX-License-Identifier: GPL-2.0
#include "meta/journal.h"
#include "device/checksums.h"
#include "meta/state.h"

/* Beyond one for each block: a new extent and a merge in each region, and the cut at each end. */
#define EXTRA_RECORDS 16u

u64 gc_journal_bytes(const struct gc_layout *layout)
{
	return ((u64)gc_layout_max_commit_pages(layout) + layout->change_pages) * GC_BLOCK_SIZE;
}

static void begin_batch(struct gc_journal *journal, struct gc_batch *batch, u64 number)
{
	memset(batch, 0, offsetof(struct gc_batch, new_runs));
	INIT_LIST_HEAD(&batch->waiters);
	INIT_LIST_HEAD(&batch->flushes);
	batch->number = number;
	journal->open = batch;
}

bool gc_journal_init(struct gc_journal *journal, const struct gc_layout *layout)
{
	struct gc_batch *first = &journal->batches[0], *second = &journal->batches[1];
	u32 own = layout->change_pages, all = gc_layout_max_commit_pages(layout);

	begin_batch(journal, first, 1);
	journal->change_records = own * GC_PAGE_RECORDS - GC_HASHED_RUNS;
	journal->most_records = all * GC_PAGE_RECORDS - GC_HASHED_RUNS;
	if (!gc_blocks_alloc(first->pages, all) || !gc_blocks_alloc(second->pages, own))
		return false;
	memcpy(second->pages + own, first->pages + own, (all - own) * sizeof(void *));
	return true;
}

void gc_journal_destroy(struct gc_journal *journal, const struct gc_layout *layout)
{
	gc_blocks_free(journal->batches[0].pages, gc_layout_max_commit_pages(layout));
	gc_blocks_free(journal->batches[1].pages, layout->change_pages);
}

static void *record_at(const struct gc_batch *batch, u32 number)
{
	u8 *page = batch->pages[number / GC_PAGE_RECORDS];

	return page + GC_PAGE_HEADER_SIZE + (size_t)(number % GC_PAGE_RECORDS) * GC_RECORD_SIZE;
}

void gc_batch_append(struct gc_batch *batch, const struct gc_record *record)
{
	gc_record_encode(record, record_at(batch, batch->records++));
}

void gc_journal_append(struct gc_meta *meta, const struct gc_record *record)
{
	struct gc_journal *journal = &meta->journal;

	lockdep_assert_held(meta->lock);
	if (!gc_ssd_works(meta->ssd))
		return;
	/* The pages beyond the changes' are shared, and may be the closed batch's. */
	if (!gc_invariant(meta,
			  journal->open->records < (journal->closed ? journal->change_records :
								      journal->most_records)))
		return;
	gc_batch_append(journal->open, record);
	if (journal->open->records == journal->change_records / 2)
		gc_wake_committer(meta);
}

void gc_journal_extent(struct gc_meta *meta, const struct gc_extent *extent)
{
	struct gc_record record;

	lockdep_assert_held(meta->lock);
	record.type = GC_RECORD_EXTENT;
	record.extent.slot = gc_slot_of(meta->index, extent);
	record.extent.blocks = extent->blocks;
	record.extent.flags = extent->flags & GC_STORED_FLAGS;
	record.extent.hits = READ_ONCE(extent->hits);
	record.extent.origin = extent->origin;
	record.extent.ssd = extent->ssd;
	gc_journal_append(meta, &record);
}

static void begin_checksums(struct gc_meta *meta, u32 block, u32 checksum)
{
	struct gc_record record = { .type = GC_RECORD_CHECKSUMS,
				    .checksums = { 1, block, { checksum } } };
	struct gc_batch *batch = meta->journal.open;
	u32 number = batch->records;

	gc_journal_append(meta, &record);
	batch->checksums = batch->records > number ? record_at(batch, number) : NULL;
}

/* Small writes mostly get blocks in a row, and then share a record. */
void gc_journal_checksums(struct gc_meta *meta, struct gc_run run)
{
	const u32 *checksums = gc_checksums(meta->ssd);
	struct gc_batch *batch = meta->journal.open;

	lockdep_assert_held(meta->lock);
	for (u32 block = run.start; checksums && block < run.start + run.blocks; block++) {
		u32 checksum = READ_ONCE(checksums[block]);

		if (!batch->checksums || batch->checksums_end != block ||
		    !gc_record_add_checksum(batch->checksums, checksum))
			begin_checksums(meta, block, checksum);
		batch->checksums_end = block + 1;
	}
}

void gc_journal_new_data(struct gc_journal *journal, struct gc_run run)
{
	struct gc_batch *batch = journal->open;

	lockdep_assert_held(journal->lock);
	if (batch->new_run_count < GC_HASHED_RUNS)
		batch->new_runs[batch->new_run_count] = run;
	batch->new_run_count++;
	batch->new_blocks += run.blocks;
}

void gc_journal_rotate(struct gc_journal *journal)
{
	struct gc_batch *next = &journal->batches[journal->open == &journal->batches[0]];

	lockdep_assert_held(journal->lock);
	journal->closed = journal->open;
	begin_batch(journal, next, journal->closed->number + 1);
}

bool gc_journal_has_space(const struct gc_meta *meta, u32 blocks)
{
	const struct gc_batch *open = meta->journal.open;
	u32 needed = blocks + EXTRA_RECORDS;
	u32 records = needed + DIV_ROUND_UP(blocks, GC_RECORD_CHECKSUM_COUNT);

	lockdep_assert_held(meta->lock);
	return (open->records - open->checkpointed + records <= meta->journal.change_records &&
		gc_pending_free_space(meta->pending) >= needed) ||
	       !gc_ssd_works(meta->ssd);
}

struct list_head *gc_space_waiters(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	gc_wake_reclaimer(meta);
	gc_wake_committer(meta);
	return &meta->reserve.waiters;
}

int gc_block_for_space(struct gc_meta *meta, u32 blocks)
{
	int error = 0;

	lockdep_assert_held(meta->lock);
	while (!error && !gc_journal_has_space(meta, blocks))
		error = gc_block_on(meta->lock, gc_space_waiters(meta));
	return error;
}

static u64 *drop_bucket(struct gc_journal *journal, u64 block)
{
	return &journal->clean_dropped_in[gc_hash(block / GC_REGION_BLOCKS) >>
					  (64 - GC_DROP_BUCKET_BITS)];
}

void gc_journal_clean_dropped(struct gc_journal *journal, u64 block)
{
	lockdep_assert_held(journal->lock);
	*drop_bucket(journal, block) = journal->open->number;
}

u64 gc_journal_drops_in(struct gc_meta *meta, u64 start, u64 end)
{
	u64 batch = 0;

	lockdep_assert_held(meta->lock);
	for (; start < end; start = gc_region_end(start))
		batch = max_t(u64, batch, *drop_bucket(&meta->journal, start));
	return batch;
}

u64 gc_journal_latest(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->journal.open->number - !meta->journal.open->records;
}

u64 gc_journal_open(const struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	return meta->journal.open->number;
}

bool gc_is_durable(const struct gc_meta *meta, u64 batch)
{
	lockdep_assert_held(meta->lock);
	return batch <= meta->journal.durable;
}

void gc_rely_on_origin(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	meta->journal.open->relies_on_origin = true;
}

struct list_head *gc_commit_waiters(struct gc_meta *meta, u64 batch)
{
	struct gc_journal *journal = &meta->journal;

	lockdep_assert_held(meta->lock);
	gc_wake_committer(meta);
	if (journal->closed && batch <= journal->closed->number)
		return &journal->closed->waiters;
	return &journal->open->waiters;
}

struct list_head *gc_flush_waiters(struct gc_meta *meta)
{
	lockdep_assert_held(meta->lock);
	meta->journal.open->flush_waits = true;
	gc_wake_committer(meta);
	return &meta->journal.open->flushes;
}

int gc_block_for_commit(struct gc_meta *meta, u64 batch)
{
	lockdep_assert_held(meta->lock);
	/* A failed SSD records nothing, so the batch's number proves nothing. */
	if (gc_is_durable(meta, batch) && !gc_ssd_has_failed(meta->ssd))
		return 0;
	return gc_block_on(meta->lock, gc_commit_waiters(meta, batch));
}
