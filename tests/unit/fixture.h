/* SPDX-License-Identifier: GPL-2.0 */
/* A cache on two RAM disks, driven one call at a time, for unit tests, fuzzers and images. */
#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include "ramdisk.h"
#include "runtime.h"
#include "gpucache.h"

#define BLOCKS(count) ((u64)(count)*GC_BLOCK_SECTORS)
/* What fixture_read() returns for a read that succeeds with other content than expected. */
#define WRONG_DATA 1

struct fault {
	u64 start, end; /* sectors; for flushes, any range that is not empty */
};

struct fixture {
	struct gc_backend backend;
	struct ramdisk disk[GC_DEV_COUNT];
	struct fault fault[GC_DEV_COUNT][GC_OP_COUNT];
	u64 ios[GC_DEV_COUNT][GC_OP_COUNT], sectors[GC_DEV_COUNT][GC_OP_COUNT];
	bool without_data; /* for large runs, in which only the counts matter */
	bool slow_misses; /* reads that are remapped to the origin end only in fixture_wait() */
	void (*observe)(const struct gc_io *io); /* in a thread, so no assertions */
	struct gc_super super; /* to format with */
	u64 memory_limit;
	struct gc_report report;
	struct gc_cache *cache;
	bool started;
	u32 pending; /* requests */
	u32 failed; /* requests */
	u32 state_changes;
	char reply[4096];
	char warning[256]; /* the last */
};

extern struct fixture fixture;

/* Empty devices, and a superblock that is ready for fixture_format(). Forgets the last cache. */
void fixture_init(u32 data_blocks, u32 extents, u64 origin_blocks, enum gc_mode mode);
enum gc_error fixture_format(void);
enum gc_error fixture_open(void);
enum gc_error fixture_start(bool accept_changed_origin);
/* Opens and starts. */
enum gc_error fixture_load(void);
void fixture_stop(void);
/* Stops and closes, as far as need be. */
void fixture_unload(void);
void fixture_crash(void);

/* Starts a request that has no buffer, or whose buffer stays until fixture_wait(). */
void fixture_submit(enum gc_op op, u64 sector, u32 sectors, void *data, bool fua);
/* Waits for all requests. Returns the last error among them, or 0. */
int fixture_wait(void);
int fixture_write(u64 sector, u32 sectors, u32 version);
int fixture_read(u64 sector, u32 sectors, u32 version);
int fixture_flush(void);
__printf(1, 2) int fixture_message(const char *format, ...);

struct gc_status fixture_status(void);
u64 fixture_stat(enum gc_stat stat);
bool fixture_origin_holds(u64 sector, u32 sectors, u32 version);
/* The extent that holds the block. Its length is 0 if there is none. */
struct gc_mapping fixture_mapping(u64 origin_block);
u8 *fixture_log_page(unsigned int mirror, u64 sequence);

#endif
