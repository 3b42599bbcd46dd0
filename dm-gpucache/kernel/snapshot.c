// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "bio.h"
#include "format/checksum.h"

/* The largest that the page allocator keeps ready for each CPU. */
#define CHUNK_BLOCKS 8u
#define SNAPSHOT_FLAGS (GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC)

static void release(struct gc_snapshot *snapshot)
{
	for (u32 i = 0; i < snapshot->count; i++)
		kfree(page_address(snapshot->vectors[i].bv_page) + snapshot->vectors[i].bv_offset);
	if (snapshot->vectors != &snapshot->single)
		kfree(snapshot->vectors);
	snapshot->count = 0;
}

/*
 * Of up to *@blocks, which it lowers. Those are a power of two, to which kmalloc() aligns. Nothing is
 * reclaimed for the sake of a large one.
 */
static char *add_chunk(struct gc_snapshot *snapshot, u32 *blocks)
{
	char *chunk = NULL;

	*blocks = rounddown_pow_of_two(min(*blocks, CHUNK_BLOCKS));
	if (*blocks > 1)
		chunk = kmalloc(*blocks * GC_BLOCK_SIZE, SNAPSHOT_FLAGS & ~__GFP_KSWAPD_RECLAIM);
	if (!chunk) {
		*blocks = 1;
		chunk = kmalloc(GC_BLOCK_SIZE, SNAPSHOT_FLAGS);
	}
	if (chunk)
		snapshot->vectors[snapshot->count++] =
			(struct bio_vec){ .bv_page = virt_to_page(chunk),
					  .bv_len = *blocks * GC_BLOCK_SIZE,
					  .bv_offset = offset_in_page(chunk) };
	return chunk;
}

bool gc_env_snapshot(struct gc_request *request, u32 offset, u32 blocks, u32 *checksums)
{
	struct gc_bio *io = gc_bio_of(request);
	struct gc_snapshot *snapshot = &io->snapshot;

	snapshot->buffer = gc_dm_bio(io)->bi_io_vec;
	snapshot->vectors = &snapshot->single;
	if (blocks > 1)
		snapshot->vectors = kmalloc_array(blocks, sizeof(struct bio_vec), SNAPSHOT_FLAGS);
	for (u32 done = 0, count; done < blocks; done += count) {
		char *chunk;

		count = blocks - done;
		chunk = snapshot->vectors ? add_chunk(snapshot, &count) : NULL;
		if (!chunk) {
			release(snapshot);
			return false;
		}
		gc_env_copy_from_request(request, offset + gc_sectors(done), chunk,
					 gc_sectors(count));
		for (size_t i = 0; i < count; i++)
			WRITE_ONCE(checksums[done + i], gc_checksum(chunk + i * GC_BLOCK_SIZE));
	}
	return true;
}

void gc_env_snapshot_drop(struct gc_request *request)
{
	struct gc_snapshot *snapshot = &gc_bio_of(request)->snapshot;

	if (snapshot->count)
		release(snapshot);
}
