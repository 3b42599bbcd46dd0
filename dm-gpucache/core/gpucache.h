/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cache's logic, shared by the module, the offline tools and the simulator.
 * docs/internals/overview.md explains it.
 *
 *	gc_open() -> [ gc_start() -> requests, messages -> gc_stop() ]... -> gc_close()
 *
 * Requests may come from any number of threads at once, and gc_get_status() and the message
 * "retire" at any time. The caller makes sure that all other calls come one at a time. Those may
 * block.
 */
#ifndef GC_GPUCACHE_H
#define GC_GPUCACHE_H

#include "control/status.h"
#include "format/report.h"
#include "request/request.h"

struct gc_cache;

/* A batch of writeback takes about half a second, so after this long the origin hangs. */
#define GC_PAUSE_LIMIT_MS 20000u

/* The RAM that an open cache takes, without the buffers of I/O in flight. */
u64 gc_memory_needed(const struct gc_layout *layout);

/* Reads the metadata. Writes nothing, and does not touch the origin. */
enum gc_error gc_open(struct gc_disks *disks, u64 memory_limit, struct gc_report *report,
		      struct gc_cache **cache);
/* Rewrites damaged log pages and superblocks from their mirrors. Not while started. */
enum gc_error gc_repair(struct gc_cache *cache);
/* Compares the origin with its fingerprint. Writes nothing. Not while started. */
enum gc_error gc_check_origin(struct gc_cache *cache);
/* The same for one of the first GC_FINGERPRINT_SECTORS, which the caller has read. */
bool gc_origin_sector_matches(const struct gc_cache *cache, u32 sector, const void *content);
/* Whether a volume of this length would hold all cached data. */
bool gc_fits(struct gc_cache *cache, u64 origin_sectors);
/*
 * Checks the origin's length and fingerprint, repairs, begins an epoch and starts the threads.
 * The fields of the disks may have changed since the last stop.
 */
enum gc_error gc_start(struct gc_cache *cache, bool accept_changed_origin);
/* Commits and stops the threads, without draining. No request may be in flight. */
void gc_stop(struct gc_cache *cache);
/* Frees a cache that is not started. Writes nothing. */
void gc_close(struct gc_cache *cache);

/* Never sleeps. */
enum gc_map_result gc_submit(struct gc_cache *cache, struct gc_request *request);
/* From any context. True if the request is over, with @error; else it is now as if GC_TAKEN. */
bool gc_remap_done(struct gc_cache *cache, struct gc_request *request, int error);

/* Runs a message of docs/reference/target.md: 0 or -errno, with the answer or reason in @reply. */
int gc_message(struct gc_cache *cache, unsigned int argc, char **argv, char *reply, size_t size);
/* Holds back writeback, as before a reboot. Returns whether it was held back already. */
bool gc_pause_writeback(struct gc_cache *cache, bool paused);

/* Waits for the batch that a pause has found running. False if it still runs at @deadline_ms. */
bool gc_await_writeback(struct gc_cache *cache, u64 deadline_ms);

/* Adds one read to the sample of latencies. From any context. */
void gc_note_latency(struct gc_cache *cache, bool hit, u64 ns);
void gc_get_status(struct gc_cache *cache, struct gc_status *status);

struct gc_mapping {
	u64 origin_block;
	u64 ssd_block; /* from the start of the device */
	u32 blocks;
	u32 flags; /* enum gc_extent_flag */
};

/* Lists the extents in no order: start with *@cursor at 0, and call until it returns false. */
bool gc_next_mapping(struct gc_cache *cache, u32 *cursor, struct gc_mapping *mapping);
/* Not while started: false if the block has a checksum, and @data does not fit it. */
bool gc_block_is_intact(const struct gc_cache *cache, u64 ssd_block, const void *data);

#endif
