/* SPDX-License-Identifier: GPL-2.0 */
/* A device with a volatile write cache. */
#ifndef SIM_DISK_H
#define SIM_DISK_H

#include "cell.h"

struct disk_sector {
	cell_t current; /* what a read gives */
	cell_t durable;
	u32 durable_order; /* versions that landed before this one cannot come back */
	bool unreadable; /* until it is written again */
	bool rotten; /* likewise: reads succeed, with wrong data */
};

struct disk_version;

struct disk {
	struct disk_sector *sector;
	u32 sectors;
	u32 order;
	struct disk_version *unflushed;
	u32 unflushed_count, unflushed_room;
};

void disk_init(struct disk *disk, u32 sectors);
void disk_free(struct disk *disk);
/* Changes a sector behind everybody's back. Like disk_land(), it takes over @cell. */
void disk_set(struct disk *disk, u32 sector, cell_t cell);
/* One sector of the write that is numbered @write reaches the volatile cache. */
void disk_land(struct disk *disk, u32 write, u32 sector, cell_t cell);
void disk_write_ended(struct disk *disk, u32 write, u32 now, bool durable);
/* Makes durable the writes that had ended when the flush was submitted. */
void disk_flush(struct disk *disk, u32 submitted);
/* Keeps any subset of the unflushed versions of each sector. */
void disk_lose_power(struct disk *disk);
/* The host restarts, and the device stays powered: the writes in flight end as they are. */
void disk_lose_host(struct disk *disk, u32 now);

#endif
