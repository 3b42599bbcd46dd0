// SPDX-License-Identifier: GPL-2.0
#include "format/log_reader.h"
#include "base/io.h"

struct gc_log_reader *gc_log_reader_new(struct gc_disks *disks, const struct gc_super *super)
{
	struct gc_log_reader *reader = gc_env_alloc(sizeof(*reader));

	if (!reader)
		return NULL;
	reader->disks = disks;
	reader->super = super;
	reader->capacity = clamp_t(u64, gc_log_pages(super) / 4, 1, GC_READER_PAGES);
	if (gc_blocks_alloc(reader->pages[0], reader->capacity) &&
	    gc_blocks_alloc(reader->pages[1], reader->capacity))
		return reader;
	gc_log_reader_free(reader);
	return NULL;
}

void gc_log_reader_free(struct gc_log_reader *reader)
{
	for (unsigned int mirror = 0; mirror < GC_COPIES; mirror++)
		gc_blocks_free(reader->pages[mirror], reader->capacity);
	gc_env_free(reader);
}

static struct gc_io read_of(struct gc_log_reader *reader, unsigned int mirror, u32 index, u32 count)
{
	return gc_block_io(GC_SSD, GC_READ,
			   gc_log_block(reader->super, mirror, reader->first + index), count,
			   &reader->pages[mirror][index]);
}

static void fetch(struct gc_log_reader *reader, u64 sequence)
{
	u64 size = gc_log_pages(reader->super);
	struct gc_io_group groups[GC_COPIES];

	reader->first = sequence;
	reader->count = min_t(u64, reader->capacity, size - sequence % size);
	for (unsigned int mirror = 0; mirror < GC_COPIES; mirror++) {
		gc_io_begin(&groups[mirror], reader->disks);
		gc_io_start(&groups[mirror], read_of(reader, mirror, 0, reader->count));
	}
	for (unsigned int mirror = 0; mirror < GC_COPIES; mirror++) {
		int error = gc_io_wait(&groups[mirror]);

		for (u32 i = 0; i < reader->count; i++)
			reader->unreadable[mirror][i] =
				error && gc_io_sync(reader->disks, read_of(reader, mirror, i, 1));
	}
	gc_env_yield();
}

/* A torn commit leaves whole pages behind, which the epoch after it must not take for its own. */
static bool belongs(const struct gc_super *super, const struct gc_page_header *header)
{
	if (header->sequence >= super->log_epoch_start)
		return header->epoch == super->epoch;
	return header->epoch < super->epoch;
}

static bool decode(const struct gc_log_reader *reader, unsigned int mirror, u64 sequence,
		   struct gc_page_header *header)
{
	u32 index = sequence - reader->first;

	return !reader->unreadable[mirror][index] &&
	       gc_page_decode(reader->pages[mirror][index], reader->super->uuid, sequence,
			      header) &&
	       belongs(reader->super, header);
}

void gc_log_read(struct gc_log_reader *reader, u64 sequence, struct gc_log_page *page)
{
	struct gc_page_header second;
	u32 index;

	if (sequence - reader->first >= reader->count)
		fetch(reader, sequence);
	index = sequence - reader->first;
	page->unreadable = reader->unreadable[0][index] && reader->unreadable[1][index];
	page->data = decode(reader, 0, sequence, &page->header) ? reader->pages[0][index] : NULL;
	page->bad_mirrors = 0;
	if (page->data && !reader->unreadable[1][index] &&
	    !memcmp(page->data, reader->pages[1][index], GC_BLOCK_SIZE))
		return;
	page->bad_mirrors = 1 << 1;
	if (decode(reader, 1, sequence, &second) &&
	    (!page->data || second.epoch > page->header.epoch)) {
		page->header = second;
		page->data = reader->pages[1][index];
		page->bad_mirrors = 1 << 0;
	}
}
