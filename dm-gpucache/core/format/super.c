// SPDX-License-Identifier: GPL-2.0
#include "format/super.h"
#include "base/io.h"
#include "format/layout.h"

static bool holds_superblocks(const struct gc_disks *disks)
{
	return disks->ssd_sectors >= gc_sectors(GC_SUPER_BLOCK(1) + 1);
}

static enum gc_error read_copy(struct gc_disks *disks, unsigned int copy, void *block,
			       struct gc_super *super)
{
	if (gc_sectors(GC_SUPER_BLOCK(copy) + 1) > disks->ssd_sectors)
		return GC_NOT_A_CACHE;
	if (gc_io_sync(disks, gc_block_io(GC_SSD, GC_READ, GC_SUPER_BLOCK(copy), 1, &block)))
		return GC_SSD_UNREADABLE;
	return gc_super_decode(block, super);
}

static bool second_is_newest(const enum gc_error *result, const struct gc_super *first,
			     const struct gc_super *second)
{
	if (result[0] == GC_NEWER_FORMAT || result[1] == GC_NEWER_FORMAT)
		return result[0] != GC_NEWER_FORMAT;
	if (result[0] || result[1])
		return !result[1] || result[0] == GC_NOT_A_CACHE;
	/* Formatting clears both, so two different caches mean that the second is stray data. */
	return !memcmp(first->uuid, second->uuid, GC_UUID_SIZE) &&
	       second->generation > first->generation;
}

enum gc_error gc_super_read(struct gc_disks *disks, struct gc_super *super,
			    struct gc_super_copies *copies)
{
	enum gc_error result[GC_COPIES] = { GC_NO_MEMORY, GC_NO_MEMORY };
	struct gc_super *second = gc_env_alloc(sizeof(*second));
	void *block = gc_env_block_alloc();

	memset(super, 0, sizeof(*super));
	*copies = (struct gc_super_copies){ 0 };
	if (disks->ssd_sector_size > GC_BLOCK_SIZE) {
		result[0] = GC_BAD_SECTOR_SIZE;
	} else if (second && block) {
		result[0] = read_copy(disks, 0, block, super);
		result[1] = read_copy(disks, 1, block, second);
		copies->damaged = (result[0] ? 1 : 0) | (result[1] ? 2 : 0);
		copies->newest = second_is_newest(result, super, second);
		if (copies->newest)
			*super = *second;
	}
	gc_env_block_free(block);
	gc_env_free(second);
	return result[copies->newest];
}

static int write_copy(struct gc_disks *disks, unsigned int copy, void *block)
{
	struct gc_io write = gc_block_io(GC_SSD, GC_WRITE, GC_SUPER_BLOCK(copy), 1, &block);

	write.fua = true;
	return gc_io_sync(disks, write);
}

static int write_copies(struct gc_disks *disks, unsigned int last, void *block)
{
	return write_copy(disks, !last, block) ?: write_copy(disks, last, block);
}

int gc_super_confirm(struct gc_disks *disks, const struct gc_super *super, unsigned int newest,
		     void *scratch)
{
	gc_super_encode(super, scratch);
	return write_copy(disks, newest, scratch);
}

int gc_super_write(struct gc_disks *disks, struct gc_super *super, unsigned int newest,
		   void *scratch)
{
	super->generation++;
	/* This version keeps up none of them, and a later one must find that out. */
	super->compatible_features = 0;
	gc_super_encode(super, scratch);
	return write_copies(disks, newest, scratch);
}

/* Until the newest copy goes, the old cache is whole. */
static enum gc_error erase(struct gc_disks *disks, void *zeroes)
{
	struct gc_super *old = gc_env_alloc(sizeof(*old));
	struct gc_super_copies copies;
	enum gc_error found = old ? gc_super_read(disks, old, &copies) : GC_NO_MEMORY;

	gc_env_free(old);
	if (found == GC_NO_MEMORY || found == GC_BAD_SECTOR_SIZE)
		return found;
	if (!holds_superblocks(disks))
		return GC_SSD_TOO_SMALL;
	memset(zeroes, 0, GC_BLOCK_SIZE);
	if (gc_io_flush(disks, GC_SSD) || write_copies(disks, copies.newest, zeroes))
		return GC_SSD_UNWRITABLE;
	return GC_OK;
}

enum gc_error gc_erase(struct gc_disks *disks)
{
	void *block = gc_env_block_alloc();
	enum gc_error err = block ? erase(disks, block) : GC_NO_MEMORY;

	gc_env_block_free(block);
	return err;
}

static int clear_guards(struct gc_disks *disks, const struct gc_layout *layout, void *zeroes)
{
	u64 starts[] = { 0, layout->ssd_blocks - GC_GUARD_BLOCKS };
	void *blocks[GC_GUARD_BLOCKS];
	int error = 0;

	for (u32 i = 0; i < GC_GUARD_BLOCKS; i++)
		blocks[i] = zeroes;
	for (size_t i = 0; i < ARRAY_SIZE(starts) && !error; i++)
		error = gc_io_sync(
			disks, gc_block_io(GC_SSD, GC_WRITE, starts[i], GC_GUARD_BLOCKS, blocks));
	return error ? error : gc_io_flush(disks, GC_SSD);
}

static void describe_empty_cache(struct gc_super *super)
{
	super->version = super->layout.checksums ? GC_FORMAT_VERSION : 1;
	super->checksum_table = 0;
	super->flags |= GC_SUPER_STOPPED;
	super->incompatible_features = 0;
	super->generation = 0;
	super->epoch = 0;
	super->log_tail = 1;
	super->log_epoch_start = 1;
	super->log_durable = 1;
	super->dirty_blocks = 0;
	gc_settings_complete(&super->settings);
	super->flags &= ~GC_SUPER_MAY_BE_DIRTY;
}

enum gc_error gc_format(struct gc_disks *disks, struct gc_super *super)
{
	enum gc_error err;
	void *block;

	if (!gc_layout_valid(&super->layout) ||
	    gc_sectors(super->layout.ssd_blocks) > disks->ssd_sectors)
		return GC_SSD_TOO_SMALL;
	block = gc_env_block_alloc();
	if (!block)
		return GC_NO_MEMORY;
	describe_empty_cache(super);
	err = erase(disks, block);
	if (!err && (clear_guards(disks, &super->layout, block) ||
		     gc_super_write(disks, super, GC_COPIES - 1, block)))
		err = GC_SSD_UNWRITABLE;
	gc_env_block_free(block);
	return err;
}
