/* SPDX-License-Identifier: GPL-2.0 */
/* What gcache_check knows about a cache that is not loaded. */
#ifndef GCACHE_CHECK_H
#define GCACHE_CHECK_H

#include "registry/origin_lookup.h"
#include "salvage.h"

/* fsck's exit codes. */
enum check_result {
	CHECK_SOUND = 0,
	CHECK_REPAIRED = 1,
	CHECK_DAMAGED = 4,
	CHECK_FAILED = 8,
	CHECK_USAGE = 16,
	CHECK_INTERRUPTED = 32,
};

struct examination {
	struct device ssd, origin;
	struct backend backend;
	struct gc_cache *cache; /* NULL unless it is open */
	enum gc_error err;
	struct gc_report report;
	struct gc_status status;
	struct mappings dirty; /* in the origin's order */
	bool salvaged; /* the cache does not open, and @dirty is what is left of its log */
	struct salvage salvage;
	bool described; /* the report has a superblock */
	bool retired; /* in the host's records */
	bool old_copy; /* the host has seen a newer state */
	bool verified; /* all data has been read */
	u64 repaired, drained_bytes, unsure_bytes, bad_clean_bytes;
};

/* Opens the cache, or opens it again, and fills in what the SSD says. */
enum gc_error examination_open(struct examination *examination);
/* Whether the log is what keeps the cache from opening. */
bool examination_can_salvage(const struct examination *examination);
enum gc_error examination_salvage(struct examination *examination);
void examination_close(struct examination *examination);
/* Copies of superblocks and log pages that their mirror can replace. */
u64 examination_damage(const struct examination *examination);
/* Takes over @dirty, which is in any order, as all that the origin lacks. */
void examination_set_dirty(struct examination *examination, struct mappings dirty);
/* Compares the open origin with the cache's length and fingerprint. */
enum gc_error examination_check_origin(struct examination *examination);
bool examination_matches_fingerprint(const struct examination *examination, u32 sector,
				     const void *content);

static inline struct gc_mapping mapping_part(struct gc_mapping mapping, u32 skip, u32 blocks)
{
	mapping.origin_block += skip;
	mapping.ssd_block += skip;
	mapping.blocks = blocks;
	return mapping;
}

/* Reads @part from the SSD. False if any of it is void, unreadable or corrupt. */
bool verify_read(const struct examination *examination, struct gc_mapping part, char *buffer);
/* Of a cache that is open. Bad dirty data counts as lost from now on, but the SSD is not told. */
void verify_all(struct examination *examination);

struct rescue {
	struct origin_lookup lookup;
	bool accept_changed_origin, accept_old_copy;
};

enum check_result rescue_drain(struct examination *examination, struct rescue *rescue,
			       bool writable);

/* Whether all that tells the origin from its fingerprint is the torn last write of a copy. */
bool copy_was_cut_short(struct examination *examination);

/* When these succeed, only the blocks that cannot be read still count as dirty. */
/* Whether the origin already has all dirty data that can be read. */
bool copy_is_needless(struct examination *examination);
/* Writes to the origin only. */
int copy_dirty_data(struct examination *examination);

void findings_print(const struct examination *examination, enum check_result result, bool list);
void findings_print_json(const struct examination *examination, enum check_result result,
			 bool list);

#endif
