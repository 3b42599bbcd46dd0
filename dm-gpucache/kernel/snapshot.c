// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "bio.h"

static void *address_of(const struct bio_vec *vector)
{
	return page_address(vector->bv_page) + vector->bv_offset;
}

static void release(struct gc_snapshot *snapshot)
{
	for (u32 i = 0; i < snapshot->count; i++)
		gc_env_block_free(address_of(&snapshot->vectors[i]));
	if (snapshot->vectors != &snapshot->single)
		kfree(snapshot->vectors);
	snapshot->count = 0;
}

bool gc_env_snapshot(struct gc_request *request, u32 offset, u32 blocks)
{
	struct gc_bio *io = gc_bio_of(request);
	struct gc_snapshot *snapshot = &io->snapshot;

	snapshot->buffer = gc_dm_bio(io)->bi_io_vec;
	snapshot->vectors = &snapshot->single;
	if (blocks > 1)
		snapshot->vectors = kmalloc_array(blocks, sizeof(struct bio_vec),
 GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC);
	while (snapshot->vectors && snapshot->count < blocks) {
		void *block = gc_block_alloc(GFP_NOWAIT);

		if (!block)
			break;
		gc_env_copy_from_request(request, offset + gc_sectors(snapshot->count), block,
					 GC_BLOCK_SECTORS);
		snapshot->vectors[snapshot->count++] =
			(struct bio_vec){ .bv_page = virt_to_page(block),
					  .bv_len = GC_BLOCK_SIZE,
					  .bv_offset = offset_in_page(block) };
	}
	if (snapshot->count < blocks)
		release(snapshot);
	return snapshot->count;
}

const void *gc_env_snapshot_block(struct gc_request *request, u32 index)
{
	return address_of(&gc_bio_of(request)->snapshot.vectors[index]);
}

void gc_env_snapshot_drop(struct gc_request *request)
{
	struct gc_snapshot *snapshot = &gc_bio_of(request)->snapshot;

	if (snapshot->count)
		release(snapshot);
}
