/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fuzzes a crashed cache. The input is a list of edits to real metadata, whose checksums are then
 * made valid, so that even a short input gets deep into recovery.
 */
#ifndef TEST_FUZZ_METADATA_H
#define TEST_FUZZ_METADATA_H

#include "fixture.h"
#include "fuzz.h"

struct edit {
	u8 where; /* which block, for the target to interpret */
	u8 how; /* bits 0-1: log2 of the width; 2: add; 3: no new checksum; 4-5: skip copy 0, 1 */
	u16 offset;
	u64 value;
} __attribute__((packed));

typedef void edit_function(const struct edit *edit, unsigned int copy);

/* Applies the edit within the first @bytes of @block. @seed is that of the block's checksum. */
void edit_block(const struct edit *edit, u8 *block, u32 bytes, u64 seed);
void edit_superblock(const struct edit *edit, unsigned int copy);
/* Either the load is refused and nothing is written, or the cache works and loads again. */
int fuzz_metadata(const uint8_t *data, size_t size, edit_function *apply);

#endif
