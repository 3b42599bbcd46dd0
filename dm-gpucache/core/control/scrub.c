// SPDX-License-Identifier: GPL-2.0
/*
 * The message scrub: reads and verifies the next MiB of cached data. It goes in the origin's order,
 * in which nothing can move from ahead of the cursor to behind it. The sender sets the pace.
 */
#include "control/cache.h"
#include "control/message.h"
#include "meta/verify.h"
#include "request/bounce.h"

#define SCRUB_BLOCKS GC_BOUNDARY_BLOCKS
#define MAX_LOOKS 1024u

struct piece {
	u64 origin;
	struct gc_run run;
	bool is_void;
};

struct scrub {
	struct gc_cache *cache;
	u64 next; /* origin block */
	u32 piece_count, block_count;
	u32 bad_clean, bad_dirty;
	struct piece pieces[SCRUB_BLOCKS];
	void *blocks[SCRUB_BLOCKS];
};

static void take_next_extent(struct scrub *scrub)
{
	struct gc_cache *cache = scrub->cache;
	u64 at = gc_index_skip_unmapped(&cache->index, scrub->next, cache->origin.whole_blocks);
	const struct gc_extent *extent = gc_index_first(&cache->index, at, gc_region_end(at));
	u32 blocks;

	lockdep_assert_held(&cache->lock);
	scrub->next = gc_region_end(at);
	if (!extent)
		return;
	at = max_t(u64, at, extent->origin);
	blocks = min_t(u32, gc_extent_end(extent) - at, SCRUB_BLOCKS - scrub->block_count);
	scrub->pieces[scrub->piece_count++] = (struct piece){
		at, { extent->ssd + (at - extent->origin), blocks }, extent->flags & GC_VOID
	};
	scrub->block_count += blocks;
	scrub->next = at + blocks;
}

static bool is_over(const struct scrub *scrub)
{
	return scrub->next >= scrub->cache->origin.whole_blocks;
}

static void gather(struct scrub *scrub)
{
	for (u32 looks = 0;
	     looks < MAX_LOOKS && scrub->block_count < SCRUB_BLOCKS && !is_over(scrub); looks++) {
		spin_lock_irq(&scrub->cache->lock);
		take_next_extent(scrub);
		spin_unlock_irq(&scrub->cache->lock);
	}
}

static int read_pieces(struct scrub *scrub)
{
	void **blocks = scrub->blocks;
	struct gc_io_group group;

	gc_io_begin(&group, scrub->cache->disks);
	for (u32 i = 0; i < scrub->piece_count; blocks += scrub->pieces[i++].run.blocks)
		gc_io_start(&group,
			    gc_data_io(&scrub->cache->ssd, GC_READ, scrub->pieces[i].run, blocks));
	return gc_io_wait(&group);
}

static void judge_block(struct scrub *scrub, struct gc_place place, void **block, bool read_again)
{
	struct gc_cache *cache = scrub->cache;
	struct gc_io read =
		gc_data_io(&cache->ssd, GC_READ, (struct gc_run){ place.ssd, 1 }, block);
	const struct gc_extent *extent;

	if (!(read_again && gc_io_sync(cache->disks, read)) &&
	    gc_verify(&cache->meta, place, *block)) {
		gc_adopt_checksum(&cache->meta, place, *block);
		return;
	}
	spin_lock_irq(&cache->lock);
	extent = gc_extent_at(&cache->meta, place);
	if (extent && (extent->flags & GC_DIRTY))
		scrub->bad_dirty++;
	else
		scrub->bad_clean++;
	gc_give_up_block(&cache->engine, place);
	spin_unlock_irq(&cache->lock);
}

static void scrub_some(struct scrub *scrub)
{
	u16 reader = gc_reader_enter(&scrub->cache->readers);
	void **block = scrub->blocks;
	int error;

	gather(scrub);
	error = read_pieces(scrub);
	for (u32 i = 0; i < scrub->piece_count; block += scrub->pieces[i++].run.blocks) {
		const struct piece *piece = &scrub->pieces[i];

		scrub->bad_dirty += piece->is_void ? piece->run.blocks : 0;
		for (u32 j = 0; j < piece->run.blocks && !piece->is_void; j++)
			judge_block(scrub,
				    (struct gc_place){ piece->origin + j, piece->run.start + j },
				    block + j, error);
	}
	gc_reader_leave(&scrub->cache->readers, reader);
}

static int scrub_and_answer(struct scrub *scrub, struct gc_text *reply)
{
	const u64 block = GC_BLOCK_SIZE;
	int error;

	/* As a reader it cannot wait for room to note what it finds. */
	spin_lock_irq(&scrub->cache->lock);
	error = gc_block_for_space(&scrub->cache->meta, SCRUB_BLOCKS);
	spin_unlock_irq(&scrub->cache->lock);
	if (error)
		return error;
	scrub_some(scrub);
	gc_print(reply, "read_bytes=%llu bad_clean_bytes=%llu bad_dirty_bytes=%llu",
		 scrub->block_count * block, scrub->bad_clean * block, scrub->bad_dirty * block);
	if (!is_over(scrub))
		gc_print(reply, " next=%llu", gc_sectors(scrub->next));
	return 0;
}

int gc_message_scrub(struct gc_message *message)
{
	struct scrub *scrub;
	u64 sector = 0;
	int error;

	if (message->argc && kstrtoull(message->argv[0], 10, &sector))
		return gc_refuse(message, -EINVAL, "The cursor is the number after next=");
	if (!gc_ssd_works(&message->cache->ssd))
		return gc_refuse(message, -EIO, "The SSD has failed; see the status");
	scrub = gc_env_alloc(sizeof(*scrub));
	if (!scrub || !gc_blocks_alloc(scrub->blocks, SCRUB_BLOCKS)) {
		gc_env_free(scrub);
		return gc_refuse(message, -ENOMEM, "There is no memory to read into; try again");
	}
	scrub->cache = message->cache;
	scrub->next = sector / GC_BLOCK_SECTORS;
	error = scrub_and_answer(scrub, &message->reply);
	gc_blocks_free(scrub->blocks, SCRUB_BLOCKS);
	gc_env_free(scrub);
	return error;
}
