/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sector's content in one word, which is what makes the simulator fast. A cell is 0 for zeroes,
 * a tag that names the write and the place of user data, or a handle on 512 bytes of anything else.
 */
#ifndef SIM_CELL_H
#define SIM_CELL_H

#include "base/env.h"

typedef u64 cell_t;

static inline cell_t cell_tag(u32 write, u32 sector)
{
	return (u64)write << 24 | sector;
}

static inline u32 cell_write(cell_t cell)
{
	return cell >> 24;
}

static inline u32 cell_sector(cell_t cell)
{
	return cell & 0xffffff;
}

/* The caller owns the cell, and releases it. */
cell_t cell_from_bytes(const void *sector);
cell_t cell_copy(cell_t cell);
void cell_release(cell_t cell);
void cell_release_all(void);
void cell_to_bytes(cell_t cell, void *sector);
/* For a request's buffer, which is zero but for the start of each sector. */
void cell_to_buffer(cell_t cell, void *sector);
cell_t cell_from_buffer(const void *sector);

#endif
