// SPDX-License-Identifier: GPL-2.0
/* Appending to the log, and the checkpoint that keeps it from filling. */
#include "meta/log.h"
#include "format/log_reader.h"
#include "meta/checksum_table.h"
#include "meta/state.h"

#define CHECKPOINTED_PER_LOCK 256u
/* Passing this many empty slots takes about as long as logging one. */
#define VISITS_PER_RECORD 16u

static u64 pages_left(const struct gc_meta *meta)
{
	return gc_log_pages(&meta->super) - (meta->log.head - meta->super.log_tail);
}

static u32 checkpoint_end(const struct gc_meta *meta)
{
	return GC_FINGERPRINT_SECTORS + meta->super.layout.extents;
}

bool gc_checkpoint_is_complete(const struct gc_meta *meta)
{
	return meta->log.checkpoint_start && meta->log.checkpoint_cursor == checkpoint_end(meta);
}

int gc_checkpoint_end(struct gc_meta *meta)
{
	int error = gc_checksum_table_finish(meta);

	if (error)
		return error;
	meta->super.log_tail = meta->log.checkpoint_start;
	meta->log.checkpoint_start = 0;
	return 0;
}

/* The share bounds the log's growth during a checkpoint: see gc_layout_checkpoint_pages(). */
static bool owes_checkpoint(const struct gc_meta *meta, u32 visited)
{
	const struct gc_batch *batch = meta->journal.open;
	u32 change_pages = DIV_ROUND_UP(batch->records - batch->checkpointed + GC_HASHED_RUNS,
					GC_PAGE_RECORDS);
	u32 share = GC_CHECKPOINT_RATIO * change_pages * GC_PAGE_RECORDS;

	return meta->log.checkpoint_start && !gc_checkpoint_is_complete(meta) &&
	       batch->checkpointed < share && visited < VISITS_PER_RECORD * share;
}

static void checkpoint_one(struct gc_meta *meta)
{
	u32 at = meta->log.checkpoint_cursor++, slot = at - GC_FINGERPRINT_SECTORS + 1;
	struct gc_batch *batch = meta->journal.open;
	u32 before = batch->records;

	if (at < GC_FINGERPRINT_SECTORS)
		gc_fingerprint_journal(meta, at);
	else if (slot > meta->index->high_water)
		meta->log.checkpoint_cursor = checkpoint_end(meta);
	else if (gc_slot(meta->index, slot)->blocks)
		gc_journal_extent(meta, gc_slot(meta->index, slot));
	batch->checkpointed += batch->records - before;
}

/* A load reads all that is live, so that follows the slots in use and not the size of the ring. */
static bool checkpoint_is_due(const struct gc_meta *meta)
{
	const struct gc_layout *layout = &meta->super.layout;

	return pages_left(meta) < gc_layout_checkpoint_pages(layout) + layout->change_pages ||
	       meta->log.head - meta->super.log_tail >
		       gc_layout_live_pages(layout, meta->index->high_water);
}

void gc_checkpoint(struct gc_meta *meta)
{
	struct gc_log *log = &meta->log;

	lockdep_assert_held(meta->lock);
	if (!log->checkpoint_start && checkpoint_is_due(meta)) {
		log->checkpoint_start = log->head;
		log->checkpoint_cursor = 0;
	}
	for (u32 visited = 0; owes_checkpoint(meta, visited);) {
		checkpoint_one(meta);
		if (++visited % CHECKPOINTED_PER_LOCK == 0) {
			spin_unlock_irq(meta->lock);
			gc_env_yield();
			spin_lock_irq(meta->lock);
		}
	}
}

static void encode_headers(struct gc_meta *meta, struct gc_batch *batch, u32 pages)
{
	struct gc_page_header header = {
		.epoch = meta->super.epoch,
		.commit_start = meta->log.head,
		.commit_pages = pages,
		.checkpoint_start = meta->log.checkpoint_start,
		.checkpoint_cursor = meta->log.checkpoint_cursor,
	};

	for (u32 i = 0; i < pages; i++) {
		u32 records = min_t(u32, batch->records - i * GC_PAGE_RECORDS, GC_PAGE_RECORDS);

		header.sequence = meta->log.head + i;
		header.record_bytes = records * GC_RECORD_SIZE;
		gc_page_encode(&header, meta->super.uuid, batch->pages[i]);
	}
}

void gc_log_start_writes(struct gc_meta *meta, struct gc_io_group *group, u64 sequence,
			 void **pages, u32 count, bool fua)
{
	u64 size = gc_log_pages(&meta->super);

	for (u32 done = 0, run; done < count; done += run) {
		run = min_t(u64, count - done, size - (sequence + done) % size);
		for (unsigned int mirror = 0; mirror < GC_COPIES; mirror++) {
			struct gc_io write =
				gc_block_io(GC_SSD, GC_WRITE,
					    gc_log_block(&meta->super, mirror, sequence + done),
					    run, pages + done);

			write.fua = fua;
			gc_io_start(group, write);
		}
	}
}

int gc_log_write(struct gc_meta *meta, struct gc_batch *batch, bool fua)
{
	u32 pages = max_t(u32, DIV_ROUND_UP(batch->records, GC_PAGE_RECORDS), 1);
	struct gc_io_group group;

	/* Only a log that some other writer has left too full gets here. */
	if (pages > pages_left(meta))
		return -ENOSPC;
	encode_headers(meta, batch, pages);
	gc_io_begin(&group, meta->disks);
	gc_log_start_writes(meta, &group, meta->log.head, batch->pages, pages, fua);
	gc_trace(meta->disks, GC_TRACE_COMMIT, meta->log.head, pages);
	meta->log.head += pages;
	return gc_io_wait(&group);
}
