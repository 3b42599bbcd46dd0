// SPDX-License-Identifier: GPL-2.0
#include "meta/repair.h"
#include "format/log_reader.h"
#include "meta/state.h"

void gc_last_commit_free(struct gc_last_commit *commit)
{
	if (!commit)
		return;
	gc_blocks_free(commit->pages, GC_MAX_COMMIT_PAGES);
	gc_blocks_free(commit->blocks, GC_HASHED_BLOCKS);
	gc_env_free(commit);
}

/* In any order: a cut leaves the commit whole or torn, and nobody has seen its data yet. */
static int rewrite_last_commit(struct gc_meta *meta, struct gc_last_commit *commit)
{
	void **blocks = commit->blocks;
	struct gc_io_group group;

	gc_io_begin(&group, meta->disks);
	for (u32 i = 0; i < commit->run_count; blocks += commit->runs[i++].blocks)
		gc_io_start(&group, gc_data_io(meta->ssd, GC_WRITE, commit->runs[i], blocks));
	gc_log_start_writes(meta, &group, commit->sequence, commit->pages, commit->page_count,
			    false);
	return gc_io_wait(&group);
}

static enum gc_error repair_page(struct gc_log_reader *reader, u64 sequence)
{
	struct gc_log_page page;
	u64 block;

	gc_log_read(reader, sequence, &page);
	if (!page.data)
		return GC_SSD_UNREADABLE;
	if (!page.bad_mirrors)
		return GC_OK;
	block = gc_log_block(reader->super, __ffs64(page.bad_mirrors), sequence);
	if (gc_io_sync(reader->disks, gc_block_io(GC_SSD, GC_WRITE, block, 1, &page.data)))
		return GC_SSD_UNWRITABLE;
	return GC_OK;
}

static enum gc_error repair_pages(struct gc_meta *meta, u64 start, u64 end)
{
	enum gc_error err = GC_OK;
	struct gc_log_reader *reader;

	if (start == end)
		return GC_OK;
	reader = gc_log_reader_new(meta->disks, &meta->super);
	if (!reader)
		return GC_NO_MEMORY;
	for (u64 sequence = start; sequence < end && !err; sequence++)
		err = repair_page(reader, sequence);
	gc_log_reader_free(reader);
	return err;
}

enum gc_error gc_repair_log(struct gc_meta *meta)
{
	struct gc_log *log = &meta->log;
	enum gc_error err;

	if (log->last_commit && rewrite_last_commit(meta, log->last_commit))
		return GC_SSD_UNWRITABLE;
	err = repair_pages(meta, log->repair_start, log->repair_end);
	if (err)
		return err;
	/* What gc_open() read may have been in the SSD's write cache only, too. */
	if (gc_io_flush(meta->disks, GC_SSD) ||
	    gc_super_confirm(meta->disks, &meta->super, meta->super_copies.newest,
			     meta->committer.blocks[0]))
		return GC_SSD_UNWRITABLE;
	gc_last_commit_free(log->last_commit);
	log->last_commit = NULL;
	log->repair_start = log->repair_end;
	return GC_OK;
}
