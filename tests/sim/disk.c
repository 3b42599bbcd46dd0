// SPDX-License-Identifier: GPL-2.0
#include "disk.h"
#include "sim.h"

struct disk_version {
	cell_t cell;
	u32 sector;
	u32 order;
	u32 write;
	u32 ended; /* NEVER while the write is in flight */
};

void disk_init(struct disk *disk, u32 sectors)
{
	*disk = (struct disk){ .sectors = sectors };
	disk->sector = calloc(sectors, sizeof(*disk->sector));
	check(disk->sector, "out of memory");
}

void disk_free(struct disk *disk)
{
	free(disk->sector);
	free(disk->unflushed);
}

static void replace(cell_t *cell, cell_t with)
{
	cell_release(*cell);
	*cell = with;
}

void disk_set(struct disk *disk, u32 sector, cell_t cell)
{
	replace(&disk->sector[sector].current, cell_copy(cell));
	replace(&disk->sector[sector].durable, cell);
	disk->sector[sector].durable_order = ++disk->order;
}

void disk_land(struct disk *disk, u32 write, u32 sector, cell_t cell)
{
	if (disk->unflushed_count == disk->unflushed_room) {
		disk->unflushed_room = 2 * disk->unflushed_room + 1024;
		disk->unflushed = reallocarray(disk->unflushed, disk->unflushed_room,
					       sizeof(*disk->unflushed));
		check(disk->unflushed, "out of memory");
	}
	disk->unflushed[disk->unflushed_count++] =
		(struct disk_version){ cell, sector, ++disk->order, write, NEVER };
	replace(&disk->sector[sector].current, cell_copy(cell));
	disk->sector[sector].unreadable = false;
	disk->sector[sector].rotten = false;
}

static void persist(struct disk *disk, const struct disk_version *version)
{
	struct disk_sector *sector = &disk->sector[version->sector];

	if (version->order <= sector->durable_order)
		return;
	sector->durable_order = version->order;
	replace(&sector->durable, cell_copy(version->cell));
}

void disk_write_ended(struct disk *disk, u32 write, u32 now, bool durable)
{
	/* Writes are numbered by the time of their submission, so the search can end early. */
	for (u32 i = disk->unflushed_count; i-- && disk->unflushed[i].ended > write;) {
		if (disk->unflushed[i].write != write)
			continue;
		disk->unflushed[i].ended = now;
		if (durable)
			persist(disk, &disk->unflushed[i]);
	}
}

void disk_flush(struct disk *disk, u32 submitted)
{
	u32 kept = 0;

	for (u32 i = 0; i < disk->unflushed_count; i++) {
		if (disk->unflushed[i].ended > submitted) {
			disk->unflushed[kept++] = disk->unflushed[i];
			continue;
		}
		persist(disk, &disk->unflushed[i]);
		cell_release(disk->unflushed[i].cell);
	}
	disk->unflushed_count = kept;
}

void disk_lose_power(struct disk *disk)
{
	/* A coin for each sector alone would hardly ever keep one write whole and drop another. */
	u32 writes_kept = RANDOM_OF(0, 0, 2, 4, 4, 6, 7, 8);
	u32 torn = RANDOM_OF(0, 0, 0, 2, 8, 50);
	u64 salt = random_bits() | 1;

	for (u32 i = 0; i < disk->unflushed_count; i++) {
		const struct disk_version *version = &disk->unflushed[i];
		bool keep = (version->write * salt * version->write) >> 61 < writes_kept;

		if (keep != one_in(torn))
			persist(disk, version);
		cell_release(version->cell);
	}
	for (u32 i = 0; i < disk->unflushed_count; i++) {
		struct disk_sector *sector = &disk->sector[disk->unflushed[i].sector];

		replace(&sector->current, cell_copy(sector->durable));
	}
	disk->unflushed_count = 0;
}

void disk_lose_host(struct disk *disk, u32 now)
{
	for (u32 i = 0; i < disk->unflushed_count; i++)
		if (disk->unflushed[i].ended == NEVER)
			disk->unflushed[i].ended = now;
}
