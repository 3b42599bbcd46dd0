// SPDX-License-Identifier: GPL-2.0
#include "cell.h"
#include "sim.h"

#define HANDLE (1ull << 63)
#define MAX_STORED (1u << 17)
#define WORDS (GC_SECTOR_SIZE / sizeof(u64))
#define GARBAGE cell_tag(~0u, 0xffffff)

static struct {
	u64 words[WORDS];
} stored[MAX_STORED];
static u32 holders[MAX_STORED];
static u32 spare[MAX_STORED];
static u32 stored_count, spare_count;

/* The second word of user data, which tells it from metadata. */
static u64 seal(cell_t tag)
{
	return tag * 0x9e3779b97f4a7c15ull;
}

static cell_t store(const void *sector)
{
	u32 index = spare_count ? spare[--spare_count] : stored_count++;

	check(index < MAX_STORED, "the simulator has no room for more metadata");
	memcpy(&stored[index], sector, GC_SECTOR_SIZE);
	holders[index] = 1;
	return HANDLE | index;
}

cell_t cell_from_buffer(const void *sector)
{
	const u64 *words = sector;

	return words[1] == seal(words[0]) && !(words[0] & HANDLE) ? words[0] : GARBAGE;
}

cell_t cell_from_bytes(const void *sector)
{
	static const u8 zeroes[GC_SECTOR_SIZE];
	cell_t cell = cell_from_buffer(sector);

	if (cell && cell != GARBAGE)
		return cell;
	return memcmp(sector, zeroes, sizeof(zeroes)) ? store(sector) : 0;
}

cell_t cell_copy(cell_t cell)
{
	if (cell & HANDLE)
		holders[cell & ~HANDLE]++;
	return cell;
}

void cell_release(cell_t cell)
{
	if (cell & HANDLE && !--holders[cell & ~HANDLE])
		spare[spare_count++] = cell & ~HANDLE;
}

void cell_release_all(void)
{
	stored_count = 0;
	spare_count = 0;
}

void cell_to_buffer(cell_t cell, void *sector)
{
	u64 *words = sector;

	words[0] = cell & HANDLE ? GARBAGE : cell;
	words[1] = seal(words[0]);
}

void cell_to_bytes(cell_t cell, void *sector)
{
	if (cell & HANDLE) {
		memcpy(sector, &stored[cell & ~HANDLE], GC_SECTOR_SIZE);
		return;
	}
	memset(sector, 0, GC_SECTOR_SIZE);
	cell_to_buffer(cell, sector);
}
