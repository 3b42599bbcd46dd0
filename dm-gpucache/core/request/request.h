/* SPDX-License-Identifier: GPL-2.0 */
/* A request from above, and the parts it is made of. The environment provides its memory. */
#ifndef GC_REQUEST_H
#define GC_REQUEST_H

#include "base/io.h"
#include "index/range_lock.h"
#include "writeback/fingerprint_write.h"

struct gc_engine;
struct gc_fill;

enum gc_map_result {
	GC_TAKEN, /* the core will call gc_env_complete(), or has */
	GC_REMAP, /* send it to request->dev, without FUA, then call gc_remap_done() */
};

struct gc_request {
	/* Set by the environment. The core may change them. */
	u64 sector;
	u32 sectors;
	enum gc_op op;
	bool fua;
	bool needs_bounce; /* the SSD cannot take this buffer, so each block is copied */
	bool speculative; /* read-ahead, whose failure means nothing */
	bool idle; /* of the idle class: it fills nothing, and makes nothing hotter */

	/* With GC_REMAP: where the environment sends the request. */
	enum gc_dev dev;
	u64 dev_sector;
	/* When it has ended: the sectors of a read that were no hit. */
	u32 missed;

	/* The core's own. A request is worked off in fragments, the first at @sector. */
	struct gc_engine *engine;
	void (*serve)(struct gc_request *request); /* starts its next fragment, on the worker */
	bool submitting; /* still within gc_submit(), so it can be shortened */
	bool avoid_cache; /* caching this fragment has failed once */
	bool missing; /* it counts among the reads that wait for the origin */
	bool wants_copy; /* a write to the origin that leaves a clean copy */
	bool verifies; /* a hit, of whole blocks */
	u8 reserved_slots;
	u16 reader;
	u32 offset; /* sectors that are done */
	u32 counted; /* sectors that are in the counters, if some are being served again */
	u32 fragment; /* sectors */
	u32 ssd; /* the first data block that the fragment is written to */
	u32 source; /* or read from */
	void *block; /* for a fragment that is copied */
	gc_work_fn *block_loaded;
	struct gc_fill *fill;
	struct gc_work work;
	struct gc_range_lock range;
	union {
		struct gc_completion completion;
		struct gc_fingerprint_write fingerprint_write;
	};
};

#endif
