// SPDX-License-Identifier: GPL-2.0
#include "ramdisk.h"

struct ramdisk_block {
	struct ramdisk_block *next;
	u64 number;
	u8 bytes[GC_BLOCK_SIZE];
};

void pattern_fill(void *to, u64 sector, u32 version)
{
	u32 last_word = htole32(version);

	memset(to, version, GC_SECTOR_SIZE);
	put_unaligned_le64(sector, to);
	memcpy((u8 *)to + GC_SECTOR_SIZE - sizeof(last_word), &last_word, sizeof(last_word));
}

static struct ramdisk_block *find(const struct ramdisk *disk, u64 number)
{
	struct ramdisk_block *block = disk->bucket[number % RAMDISK_BUCKETS];

	while (block && block->number != number)
		block = block->next;
	return block;
}

static size_t offset_of(u64 sector)
{
	return sector % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;
}

void ramdisk_read(struct ramdisk *disk, u64 sector, void *to)
{
	const struct ramdisk_block *block = find(disk, sector / GC_BLOCK_SECTORS);

	if (block)
		memcpy(to, block->bytes + offset_of(sector), GC_SECTOR_SIZE);
	else if (disk->patterned)
		pattern_fill(to, sector, 0);
	else
		memset(to, 0, GC_SECTOR_SIZE);
}

u8 *ramdisk_block(struct ramdisk *disk, u64 number)
{
	struct ramdisk_block *block = find(disk, number);

	if (block)
		return block->bytes;
	block = malloc(sizeof(*block));
	if (!block)
		abort();
	for (u32 i = 0; i < GC_BLOCK_SECTORS; i++)
		ramdisk_read(disk, number * GC_BLOCK_SECTORS + i, block->bytes + offset_of(i));
	block->number = number;
	block->next = disk->bucket[number % RAMDISK_BUCKETS];
	disk->bucket[number % RAMDISK_BUCKETS] = block;
	return block->bytes;
}

void ramdisk_write(struct ramdisk *disk, u64 sector, const void *from)
{
	memcpy(ramdisk_block(disk, sector / GC_BLOCK_SECTORS) + offset_of(sector), from,
	       GC_SECTOR_SIZE);
}

#define for_each_block(block, disk)                                                                \
	for (size_t i = 0; i < RAMDISK_BUCKETS; i++)                                               \
		for (const struct ramdisk_block *block = (disk)->bucket[i]; block;                 \
		     block = block->next)

void ramdisk_copy(struct ramdisk *to, const struct ramdisk *from)
{
	for_each_block(block, from)
		memcpy(ramdisk_block(to, block->number), block->bytes, GC_BLOCK_SIZE);
}

u64 ramdisk_digest(const struct ramdisk *disk)
{
	u64 sum = 0;

	for_each_block(block, disk) sum += xxh64(block->bytes, GC_BLOCK_SIZE, block->number);
	return sum;
}

void ramdisk_clear(struct ramdisk *disk)
{
	for (size_t i = 0; i < RAMDISK_BUCKETS; i++) {
		while (disk->bucket[i]) {
			struct ramdisk_block *block = disk->bucket[i];

			disk->bucket[i] = block->next;
			free(block);
		}
	}
}
