// SPDX-License-Identifier: GPL-2.0
#include "sim.h"

void mirror_init(struct mirror *mirror, u32 legs, u32 sectors)
{
	mirror->legs = legs;
	for_each_leg(disk, mirror)
		disk_init(disk, sectors);
}

void mirror_free(struct mirror *mirror)
{
	for_each_leg(disk, mirror)
		disk_free(disk);
}

void mirror_set(struct mirror *mirror, u32 sector, cell_t cell)
{
	for_each_leg(disk, mirror)
		disk_set(disk, sector, cell_copy(cell));
	cell_release(cell);
}

void mirror_flush(struct mirror *mirror, u32 submitted)
{
	for_each_leg(disk, mirror)
		disk_flush(disk, submitted);
}

void mirror_resync(struct mirror *mirror, u32 sectors)
{
	const struct disk *source;

	if (mirror->legs == 1)
		return;
	source = &mirror->leg[random_below(mirror->legs)];
	mirror_flush(mirror, tick());
	for (u32 sector = 0; sector < sectors; sector++)
		if (mirror->leg[0].sector[sector].current != mirror->leg[1].sector[sector].current)
			mirror_set(mirror, sector, cell_copy(source->sector[sector].current));
}
