/* SPDX-License-Identifier: GPL-2.0 */
/* Declares tests, which main.c then finds by itself, and the steps that most of them share. */
#ifndef TEST_UNIT_H
#define TEST_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fixture.h"
#include "random.h"

void unit_add(const char *name, CMUnitTestFunction run);

#define TEST(name)                                                                                 \
	static void name(void **state);                                                            \
	static __attribute__((constructor)) void add_##name(void)                                  \
	{                                                                                          \
		unit_add(#name, name);                                                             \
	}                                                                                          \
	static void name(void **state __maybe_unused)

#define assert_ok(result) assert_int_equal(result, 0)
#define assert_contains(text, part) assert_non_null(strstr(text, part))
#define assert_blocks(stat, blocks)                                                                \
	assert_int_equal(fixture_stat(stat), (u64)(blocks)*GC_BLOCK_SIZE)

/* The default cache has 4 MiB, and its origin 256 MiB. */
#define DATA_BLOCKS 1024u
#define EXTENTS 128u
#define ORIGIN_BLOCKS 65536u
/* A place on the origin that is well clear of its fingerprint area. */
#define SPOT_BLOCK 4096u
#define SPOT BLOCKS(SPOT_BLOCK)

static const struct fault everywhere = { 0, U64_MAX }, nowhere = { 0, 0 };

/* Formats and loads what fixture_init() has prepared. */
void create_cache(void);
/* The default cache, without reading around misses, so that a test knows what is cached. */
void create_default_cache(enum gc_mode mode);
void crash_and_load(void);
void write_durably(u64 sector, u32 sectors, u32 version);
/* Reads version 0, and waits until its clean copy is durable. */
void cache_clean(u64 sector, u32 sectors);
void drain(void);
/* The sectors on the SSD of the extent that holds this block. */
struct fault ssd_range_of(u64 origin_block);

#endif
