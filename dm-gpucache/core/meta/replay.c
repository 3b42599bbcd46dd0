// SPDX-License-Identifier: GPL-2.0
/*
 * Recovery: applies the log's commits in order, each whole or not at all, and tells a torn end
 * from damage. Nothing on the SSD is trusted to be in range.
 */
#include "device/checksums.h"
#include "format/log_reader.h"
#include "meta/checksum_table.h"
#include "meta/map.h"
#include "meta/state.h"
#include "policy/policy.h"

#define YIELD_SLOTS 65536u
#define LOOKAHEAD_SLOTS 32u
#define READ_ATTEMPTS 3u
#define SAMPLED_ONE_IN 32u

struct commit {
	struct gc_page_header header; /* of its first page */
	void **pages;
	u32 record_bytes[GC_MAX_COMMIT_PAGES];
	u32 weak_pages; /* whole in one mirror only */
};

struct replay {
	struct gc_meta *meta;
	struct gc_report *report;
	struct gc_log_reader *reader;
	struct commit last; /* whole, and not yet applied; header.commit_pages is 0 if none */
	u64 end; /* of the whole commits */
	bool gap_unreadable;
	bool torn;
	bool out_of_memory;
	u32 hashed_runs, hashed_blocks;
	u32 unverified_count;
	struct gc_run unverified[GC_HASHED_RUNS];
};

typedef bool record_fn(struct replay *replay, const struct gc_record *record);

static bool flags_valid(const struct gc_meta *meta, u8 flags)
{
	if ((flags & GC_VOID) && !(flags & GC_LOST))
		return false;
	if ((flags & GC_LOST) && !(flags & GC_DIRTY))
		return false;
	return !(flags & ~GC_STORED_FLAGS) && !((flags & GC_DIRTY) && meta->origin->read_only);
}

static bool grow_to(struct gc_index *index, u32 slot)
{
	if (slot > index->limit)
		return false;
	spin_lock_irq(index->lock);
	while (index->count < slot && gc_index_grow(index))
		continue;
	spin_unlock_irq(index->lock);
	return slot <= index->count;
}

static bool apply_extent(struct replay *replay, const struct gc_record *record)
{
	struct gc_meta *meta = replay->meta;
	u32 slot = record->extent.slot, blocks = record->extent.blocks;
	struct gc_index *index = meta->index;

	if (!slot || slot > meta->super.layout.extents ||
	    !flags_valid(meta, record->extent.flags) ||
	    record->extent.origin >= GC_MAX_ORIGIN_SECTORS / GC_BLOCK_SECTORS ||
	    record->extent.origin % GC_REGION_BLOCKS + blocks > GC_REGION_BLOCKS ||
	    record->extent.ssd + blocks > meta->space->total)
		return false;
	replay->out_of_memory = slot > index->count && !grow_to(index, slot);
	if (replay->out_of_memory)
		return false;
	*gc_slot(index, slot) = (struct gc_extent){
		.origin = record->extent.origin,
		.ssd = record->extent.ssd,
		.blocks = blocks,
		.flags = record->extent.flags,
		/* Hits since the record was written are unknown. */
		.hits = clamp_t(u8, record->extent.hits, 1, GC_MAX_HITS),
	};
	index->high_water = max_t(u32, index->high_water, slot);
	return true;
}

static bool apply_checksums(struct gc_meta *meta, const struct gc_record *record)
{
	if (!gc_checksums_record_valid(&meta->super.layout, record))
		return false;
	memcpy(gc_checksums(meta->ssd) + record->checksums.ssd, record->checksums.value,
	       record->checksums.blocks * sizeof(u32));
	return true;
}

static bool apply_record(struct replay *replay, const struct gc_record *record)
{
	if (record->type == GC_RECORD_CHECKSUMS)
		return apply_checksums(replay->meta, record);
	if (record->type == GC_RECORD_EXTENT)
		return apply_extent(replay, record);
	if (record->type != GC_RECORD_FINGERPRINT)
		return true;
	if (record->fingerprint.sector >= GC_FINGERPRINT_SECTORS)
		return false;
	memcpy(replay->meta->fingerprint.hash[record->fingerprint.sector], record->fingerprint.hash,
	       sizeof(record->fingerprint.hash));
	return true;
}

/* Giving up voids the run for good, so a passing error must not do it. */
static bool read_hashed(struct gc_meta *meta, struct gc_run run, void **blocks)
{
	for (u32 attempt = 0; attempt < READ_ATTEMPTS; attempt++)
		if (!gc_io_sync(meta->disks, gc_data_io(meta->ssd, GC_READ, run, blocks)))
			return true;
	return false;
}

static bool verify_record(struct replay *replay, const struct gc_record *record)
{
	struct gc_meta *meta = replay->meta;
	struct gc_last_commit *kept = meta->log.last_commit;
	void **blocks;
	struct gc_run run;

	if (record->type != GC_RECORD_DATA_HASH)
		return true;
	if (++replay->hashed_runs > GC_HASHED_RUNS || !record->data.blocks ||
	    record->data.blocks > GC_HASHED_BLOCKS - replay->hashed_blocks ||
	    record->data.ssd > meta->space->total - record->data.blocks)
		return false;
	run = (struct gc_run){ record->data.ssd, record->data.blocks };
	replay->hashed_blocks += run.blocks;
	blocks = kept->blocks + kept->block_count;
	if (!read_hashed(meta, run, blocks)) {
		replay->unverified[replay->unverified_count++] = run;
	} else if (gc_hash_data(meta->super.uuid, blocks, run.blocks) == record->data.hash) {
		kept->runs[kept->run_count++] = run;
		kept->block_count += run.blocks;
	} else {
		replay->torn = true;
	}
	return true;
}

static bool for_each_record(struct replay *replay, record_fn *visit)
{
	const struct commit *commit = &replay->last;

	for (u32 i = 0; i < commit->header.commit_pages; i++) {
		const u8 *at = (u8 *)commit->pages[i] + GC_PAGE_HEADER_SIZE;
		struct gc_record record;

		replay->report->refused_at = commit->header.sequence + i;
		for (u32 left = commit->record_bytes[i], length; left;
		     left -= length, at += length) {
			length = gc_record_decode(at, left, &record);
			if (!length || !visit(replay, &record))
				return false;
		}
	}
	return true;
}

static bool apply_last(struct replay *replay, bool durable)
{
	struct commit *commit = &replay->last;
	struct gc_log *log = &replay->meta->log;
	const struct gc_page_header *header = &commit->header;

	if (!header->commit_pages)
		return true;
	if (!for_each_record(replay, apply_record))
		return false;
	log->head = header->sequence + header->commit_pages;
	log->checkpoint_start = header->checkpoint_start;
	log->checkpoint_cursor = header->checkpoint_cursor;
	if (commit->weak_pages) {
		if (!log->repair_end)
			log->repair_start = header->sequence;
		log->repair_end = log->head;
	}
	replay->report->log_pages += header->commit_pages;
	replay->report->damaged_pages += durable ? commit->weak_pages : 0;
	commit->header.commit_pages = 0;
	return true;
}

static u64 log_limit(const struct gc_super *super)
{
	u64 limit = super->log_tail + gc_log_pages(super);

	return super->flags & GC_SUPER_STOPPED ? min_t(u64, limit, super->log_durable) : limit;
}

static bool page_fits(const struct gc_meta *meta, const struct gc_page_header *page,
		      const struct gc_page_header *first)
{
	return page->commit_start == first->sequence && page->epoch == first->epoch &&
	       page->commit_pages == first->commit_pages && page->commit_pages &&
	       page->commit_pages <= gc_layout_max_commit_pages(&meta->super.layout) &&
	       page->record_bytes <= GC_BLOCK_SIZE - GC_PAGE_HEADER_SIZE &&
	       page->checkpoint_start <= page->commit_start &&
	       page->checkpoint_cursor <= GC_FINGERPRINT_SECTORS + meta->super.layout.extents;
}

/* Reads the commit at replay->end into @commit, whose commit_pages is 0 if it is not whole. */
static enum gc_error read_commit(struct replay *replay, struct commit *commit)
{
	struct gc_log_page page;
	u32 i = 0;

	commit->weak_pages = 0;
	do {
		replay->report->refused_at = replay->end + i;
		page = (struct gc_log_page){ .data = NULL };
		if (replay->end + i < log_limit(&replay->meta->super))
			gc_log_read(replay->reader, replay->end + i, &page);
		if (!page.data) {
			replay->gap_unreadable = page.unreadable;
			commit->header.commit_pages = 0;
			return GC_OK;
		}
		if (!i)
			commit->header = page.header;
		if (!page_fits(replay->meta, &page.header, &commit->header))
			return GC_LOG_INCONSISTENT;
		memcpy(commit->pages[i], page.data, GC_BLOCK_SIZE);
		commit->record_bytes[i] = page.header.record_bytes;
		commit->weak_pages += !!page.bad_mirrors;
	} while (++i < commit->header.commit_pages);
	return GC_OK;
}

/* A commit is applied once the next is whole, since only the very last may need checking. */
static enum gc_error read_commits(struct replay *replay, struct commit *next)
{
	u64 epoch = 0;

	for (;;) {
		enum gc_error err = read_commit(replay, next);
		void **spare = replay->last.pages;

		if (err || !next->header.commit_pages)
			return err;
		if (next->header.epoch < epoch || !apply_last(replay, true))
			return GC_LOG_INCONSISTENT;
		epoch = next->header.epoch;
		replay->end += next->header.commit_pages;
		replay->last = *next;
		next->pages = spare;
	}
}

/*
 * Each page vouches for all commits before its own. Returns the most that any page vouches for. The
 * ring has room for an index that has grown, and so far beyond the last page it is only sampled.
 */
static u64 scan_beyond_end(struct replay *replay)
{
	const struct gc_super *super = &replay->meta->super;
	u64 reach = 2 * gc_layout_live_pages(&super->layout, replay->meta->index->high_water);
	u32 batch = replay->reader->capacity;
	u64 vouched = 0, found = replay->end;
	struct gc_log_page page;

	for (u64 at = replay->end; at < log_limit(super);
	     at += at - found < reach || (at + 1) % batch ? 1 : 1 + (SAMPLED_ONE_IN - 1) * batch) {
		gc_log_read(replay->reader, at, &page);
		if (!page.data)
			continue;
		vouched = max_t(u64, vouched, page.header.commit_start);
		found = at;
	}
	return vouched;
}

static bool keep_last_commit(struct replay *replay)
{
	const struct gc_page_header *header = &replay->last.header;
	struct gc_last_commit *kept = gc_env_alloc(sizeof(*kept));

	replay->meta->log.last_commit = kept;
	if (!kept || !gc_blocks_alloc(kept->pages, header->commit_pages) ||
	    !gc_blocks_alloc(kept->blocks, GC_HASHED_BLOCKS))
		return false;
	kept->sequence = header->sequence;
	kept->page_count = header->commit_pages;
	for (u32 i = 0; i < kept->page_count; i++)
		memcpy(kept->pages[i], replay->last.pages[i], GC_BLOCK_SIZE);
	return true;
}

static enum gc_error decide_end(struct replay *replay)
{
	const struct gc_super *super = &replay->meta->super;
	struct gc_log *log = &replay->meta->log;
	u64 vouched = scan_beyond_end(replay), last_start = log->head;
	/* A later epoch's torn commit may be the one that was to mark unverified data as void. */
	bool durable = super->log_durable == replay->end ||
		       (vouched == replay->end && replay->last.header.epoch == super->epoch);

	if (max_t(u64, vouched, super->log_durable) > replay->end)
		return replay->gap_unreadable ? GC_SSD_UNREADABLE : GC_LOG_DAMAGED;
	if (replay->gap_unreadable)
		return GC_SSD_UNREADABLE;
	if (!(durable && (super->flags & GC_SUPER_STOPPED)) && !keep_last_commit(replay))
		return GC_NO_MEMORY;
	if (!durable && !for_each_record(replay, verify_record))
		return GC_LOG_INCONSISTENT;
	if (replay->torn) {
		replay->unverified_count = 0;
		gc_last_commit_free(log->last_commit);
		log->last_commit = NULL;
	} else if (!apply_last(replay, durable)) {
		return GC_LOG_INCONSISTENT;
	}
	log->verified = replay->unverified_count ? last_start : log->head;
	/* The tail has moved for that checkpoint already. */
	if (log->checkpoint_start <= super->log_tail)
		log->checkpoint_start = 0;
	return GC_OK;
}

static bool account_extents(struct gc_meta *meta)
{
	struct gc_index *index = meta->index;

	for (u32 slot = 1; slot <= index->high_water; slot++) {
		const struct gc_extent *extent = gc_slot(index, slot);

		if (slot % YIELD_SLOTS == 0)
			gc_env_yield();
		if (index->high_water - slot >= LOOKAHEAD_SLOTS)
			gc_space_prefetch(meta->space, gc_slot(index, slot + LOOKAHEAD_SLOTS)->ssd);
		if (!extent->blocks)
			continue;
		if (!gc_space_occupy(meta->space, (struct gc_run){ extent->ssd, extent->blocks }))
			return false;
		gc_totals_add(&meta->index->totals, extent, 1);
		if (extent->flags & GC_DIRTY)
			gc_index_note_dirty(index, slot);
		gc_zone_want(&meta->policy->zones, extent->origin);
	}
	gc_space_classify(meta->space);
	return true;
}

/* Whether the last commit's data arrived is unknown where the SSD cannot read it. */
static bool void_unverified(struct gc_meta *meta, struct gc_run run)
{
	bool reserve = true;

	for (u32 slot = 1; slot <= meta->index->high_water && reserve; slot++) {
		const struct gc_extent *extent = gc_slot(meta->index, slot);
		u32 start = max_t(u32, run.start, extent->ssd);
		u32 end = min_t(u32, run.start + run.blocks, extent->ssd + extent->blocks);

		if (slot % YIELD_SLOTS == 0)
			gc_env_yield();
		if (start >= end)
			continue;
		spin_lock_irq(meta->lock);
		reserve = gc_journal_has_space(meta, end - start);
		if (reserve)
			gc_map_unreadable(meta, extent->origin + (start - extent->ssd),
					  (struct gc_run){ start, end - start }, GC_LOST | GC_VOID);
		spin_unlock_irq(meta->lock);
	}
	return reserve;
}

static enum gc_error replay_log(struct replay *replay, struct commit *next)
{
	struct gc_meta *meta = replay->meta;
	enum gc_error err;

	replay->end = meta->super.log_tail;
	meta->log.head = replay->end;
	gc_checksum_table_load(meta);
	err = read_commits(replay, next);
	if (!err)
		err = decide_end(replay);
	if (err && !replay->out_of_memory)
		return err;
	replay->report->refused_at = 0;
	if (replay->out_of_memory)
		return GC_NO_MEMORY;
	if (!account_extents(meta) || !gc_index_build(meta->index))
		return GC_LOG_INCONSISTENT;
	replay->report->missing_checksums = gc_checksum_table_account(meta);
	/* Without slots to split with, flushed data would be voided along with its neighbours. */
	if (replay->unverified_count &&
	    !grow_to(meta->index, min_t(u32, meta->index->used + 2 * GC_HASHED_BLOCKS,
					meta->super.layout.extents)))
		return GC_NO_MEMORY;
	for (u32 i = 0; i < replay->unverified_count; i++)
		if (!void_unverified(meta, replay->unverified[i]))
			return GC_SSD_UNREADABLE;
	/* Nothing was mapped there, so no commit will come to vouch for the last. */
	if (!meta->journal.open->records)
		meta->log.verified = meta->log.head;
	return GC_OK;
}

struct workspace {
	struct replay replay;
	struct commit next;
	void *pages[GC_MAX_COMMIT_PAGES];
};

enum gc_error gc_replay(struct gc_meta *meta, struct gc_report *report)
{
	u32 most = gc_layout_max_commit_pages(&meta->super.layout);
	struct workspace *work = gc_env_alloc(sizeof(*work));
	enum gc_error err = GC_NO_MEMORY;

	if (!work)
		return err;
	work->replay.meta = meta;
	work->replay.report = report;
	work->replay.last.pages = meta->journal.open->pages;
	work->next.pages = work->pages;
	work->replay.reader = gc_log_reader_new(meta->disks, &meta->super);
	if (work->replay.reader && gc_blocks_alloc(work->pages, most))
		err = replay_log(&work->replay, &work->next);
	if (work->replay.reader)
		gc_log_reader_free(work->replay.reader);
	gc_blocks_free(work->pages, most);
	gc_env_free(work);
	return err;
}
