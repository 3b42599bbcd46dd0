// SPDX-License-Identifier: GPL-2.0
/* The rules are those of docs/reference/format.md, but a page that breaks one is only left out. */
#include "log_scan.h"

static bool extent_is_valid(const struct gc_super *super, const struct gc_record *record)
{
	u8 flags = record->extent.flags;

	if (flags & ~GC_STORED_FLAGS || (flags & GC_VOID && !(flags & GC_LOST)) ||
	    (flags & GC_LOST && !(flags & GC_DIRTY)) ||
	    (flags & GC_DIRTY && super->flags & GC_SUPER_READ_ONLY_ORIGIN))
		return false;
	return record->extent.slot && record->extent.slot <= super->layout.extents &&
	       record->extent.origin < GC_MAX_ORIGIN_SECTORS / GC_BLOCK_SECTORS &&
	       record->extent.origin % GC_REGION_BLOCKS + record->extent.blocks <=
		       GC_REGION_BLOCKS &&
	       record->extent.ssd + record->extent.blocks <=
		       super->layout.area[GC_AREA_DATA].blocks;
}

static bool record_is_valid(const struct gc_super *super, const struct gc_record *record)
{
	switch (record->type) {
	case GC_RECORD_EXTENT:
		return extent_is_valid(super, record);
	case GC_RECORD_FINGERPRINT:
		return record->fingerprint.sector < GC_FINGERPRINT_SECTORS;
	case GC_RECORD_DATA_HASH:
		return record->data.blocks && record->data.blocks <= GC_HASHED_BLOCKS &&
		       record->data.ssd <=
			       super->layout.area[GC_AREA_DATA].blocks - record->data.blocks;
	case GC_RECORD_CHECKSUMS:
		return gc_checksums_record_valid(&super->layout, record);
	default:
		return true;
	}
}

static bool header_is_valid(const struct gc_super *super, const struct gc_page_header *header)
{
	return header->commit_start <= header->sequence &&
	       header->sequence - header->commit_start < header->commit_pages &&
	       header->commit_pages <= gc_layout_max_commit_pages(&super->layout) &&
	       header->record_bytes <= GC_BLOCK_SIZE - GC_PAGE_HEADER_SIZE &&
	       header->checkpoint_start <= header->commit_start &&
	       header->checkpoint_cursor <= GC_FINGERPRINT_SECTORS + super->layout.extents;
}

int log_scan_decode(const struct gc_super *super, const struct gc_log_page *page,
		    struct gc_record *records)
{
	const u8 *at;
	int count = 0;

	if (!page->data || !header_is_valid(super, &page->header))
		return -1;
	at = (const u8 *)page->data + GC_PAGE_HEADER_SIZE;
	for (u32 left = page->header.record_bytes, length; left; left -= length, at += length) {
		length = gc_record_decode(at, left, &records[count]);
		if (!length || !record_is_valid(super, &records[count++]))
			return -1;
	}
	return count;
}

static u64 end_of(const struct gc_page_header *commit)
{
	return commit->commit_start + commit->commit_pages;
}

static bool same_commit(const struct gc_page_header *a, const struct gc_page_header *b)
{
	return a->commit_start == b->commit_start && a->commit_pages == b->commit_pages &&
	       a->epoch == b->epoch;
}

static void leave_out(struct log_scan *scan, u64 from, u64 to)
{
	for (u64 at = max_t(u64, from, scan->first); at < to; at++)
		scan->usable[at - scan->first] = false;
}

/* The last two commits that have a usable page, each by the header of one. */
struct ending {
	struct gc_page_header last, before;
	u64 vouched; /* the most that a whole page says was durable */
};

/* Where a write of the log was lost, a page of a torn commit that it replaced can show through. */
static void take_page(struct log_scan *scan, struct ending *ending,
		      const struct gc_page_header *header)
{
	struct gc_page_header *last = &ending->last;

	if (header->epoch < last->epoch)
		return;
	if (!same_commit(header, last)) {
		if (header->commit_start < end_of(last))
			leave_out(scan, last->commit_start, header->sequence);
		ending->before = *last;
	}
	*last = *header;
	scan->usable[header->sequence - scan->first] = true;
}

static struct ending find_ending(struct log_scan *scan, u64 limit)
{
	const struct gc_super *super = scan->reader->super;
	struct gc_record records[LOG_SCAN_PAGE_RECORDS];
	struct ending ending = {};
	struct gc_log_page page;

	for (u64 at = scan->first; at < limit; at++) {
		gc_log_read(scan->reader, at, &page);
		if (log_scan_decode(super, &page, records) >= 0)
			take_page(scan, &ending, &page.header);
		/* Even a page that makes no sense shows that the log went on so far. */
		if (page.data)
			ending.vouched = max_t(
				u64, ending.vouched,
				log_scan_has_page(scan, at) ? page.header.commit_start : at + 1);
	}
	return ending;
}

/* False if the data is not what was hashed. */
static bool verify(struct log_scan *scan, const struct gc_record *record, void **blocks)
{
	const struct gc_super *super = scan->reader->super;
	u64 start = super->layout.area[GC_AREA_DATA].start + record->data.ssd;

	if (!gc_io_sync(scan->reader->disks,
			gc_block_io(GC_SSD, GC_READ, start, record->data.blocks, blocks)))
		return gc_hash_data(super->uuid, blocks, record->data.blocks) == record->data.hash;
	if (scan->unverified_count == GC_HASHED_RUNS)
		return false;
	scan->unverified[scan->unverified_count].ssd = record->data.ssd;
	scan->unverified[scan->unverified_count++].blocks = record->data.blocks;
	return true;
}

static bool data_has_arrived(struct log_scan *scan, const struct gc_page_header *commit,
			     void **blocks)
{
	struct gc_record records[LOG_SCAN_PAGE_RECORDS];
	struct gc_log_page page;
	bool arrived = true;

	for (u64 at = commit->commit_start; at < end_of(commit) && arrived; at++) {
		int count;

		gc_log_read(scan->reader, at, &page);
		count = log_scan_decode(scan->reader->super, &page, records);
		for (int i = 0; i < count && arrived; i++)
			arrived = records[i].type != GC_RECORD_DATA_HASH ||
				  verify(scan, &records[i], blocks);
	}
	if (!arrived)
		scan->unverified_count = 0;
	return arrived;
}

static bool is_whole(const struct log_scan *scan, const struct gc_page_header *commit, u64 limit)
{
	for (u64 at = commit->commit_start; at < end_of(commit); at++)
		if (at < scan->first || at >= limit || !log_scan_has_page(scan, at))
			return false;
	return true;
}

/* Pages that cannot be read may be of commits that were acknowledged. */
static u64 pass_unreadable(struct log_scan *scan, u64 end, u64 limit)
{
	struct gc_log_page page;

	for (u64 at = end; at < limit; at++) {
		gc_log_read(scan->reader, at, &page);
		if (page.unreadable)
			end = at + 1;
		else if (!page.data)
			break;
	}
	return end;
}

static void find_end(struct log_scan *scan, const struct ending *ending, u64 limit, void **blocks)
{
	const struct gc_super *super = scan->reader->super;
	const struct gc_page_header *last = &ending->last, *before = &ending->before;
	u64 end = min_t(u64, limit, max_t(u64, ending->vouched, super->log_durable));

	if (last->commit_pages && last->commit_start == end) {
		if (is_whole(scan, last, limit) && data_has_arrived(scan, last, blocks)) {
			end = end_of(last);
		} else if (end > super->log_durable && before->epoch != super->epoch &&
			   end_of(before) == end && is_whole(scan, before, limit) &&
			   !data_has_arrived(scan, before, blocks)) {
			/* A later epoch's torn commit does not vouch for data. */
			end = before->commit_start;
		}
	}
	leave_out(scan, end, limit);
	scan->end = pass_unreadable(scan, end, limit);
}

bool log_scan_run(struct log_scan *scan, struct gc_disks *disks, const struct gc_super *super)
{
	u64 ring = gc_log_pages(super), limit = super->log_tail + ring;
	void *blocks[GC_HASHED_BLOCKS] = {};
	bool has_memory;

	if (super->flags & GC_SUPER_STOPPED)
		limit = min_t(u64, limit, super->log_durable);
	*scan = (struct log_scan){
		.reader = gc_log_reader_new(disks, super),
		.first = super->log_tail > ring ? super->log_tail - ring : 1,
		.usable = calloc(2 * ring, sizeof(bool)),
	};
	has_memory = scan->reader && scan->usable && gc_blocks_alloc(blocks, GC_HASHED_BLOCKS);
	if (has_memory) {
		struct ending ending = find_ending(scan, limit);

		find_end(scan, &ending, limit, blocks);
	}
	gc_blocks_free(blocks, GC_HASHED_BLOCKS);
	return has_memory;
}

void log_scan_free(struct log_scan *scan)
{
	if (scan->reader)
		gc_log_reader_free(scan->reader);
	free(scan->usable);
}
