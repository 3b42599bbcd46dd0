/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A device of one disk, or of two as md's RAID1. A write reaches each leg in its own time, and a
 * cut takes from each what it likes. A read comes from either until the sector is written again or
 * resynced, which also stands for a leg that fails, is write-mostly or is the source of a resync.
 */
#ifndef SIM_MIRROR_H
#define SIM_MIRROR_H

#include "disk.h"

#define MAX_LEGS 2u

struct mirror {
	struct disk leg[MAX_LEGS];
	u32 legs;
};

#define for_each_leg(one, mirror)                                                                  \
	for (struct disk *one = (mirror)->leg; one < (mirror)->leg + (mirror)->legs; one++)

void mirror_init(struct mirror *mirror, u32 legs, u32 sectors);
void mirror_free(struct mirror *mirror);
/* As disk_set() and disk_flush(), on every leg. */
void mirror_set(struct mirror *mirror, u32 sector, cell_t cell);
void mirror_flush(struct mirror *mirror, u32 submitted);
/* Flushes, and copies the first @sectors of one leg over the other. No write may be in flight. */
void mirror_resync(struct mirror *mirror, u32 sectors);

static inline u32 mirror_sectors(const struct mirror *mirror)
{
	return mirror->leg->sectors;
}

/* md hides the errors of one leg, so a bad sector is bad on all. */
static inline bool *mirror_unreadable(struct mirror *mirror, u32 sector)
{
	return &mirror->leg->sector[sector].unreadable;
}

#endif
