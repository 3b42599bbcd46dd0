/* SPDX-License-Identifier: GPL-2.0 */
/* A request from above, and the parts it is made of. The environment provides its memory. */
#ifndef GC_REQUEST_H
#define GC_REQUEST_H

#include "worker.h"

struct gc_fill;

/* Counts a group of transfers. The last one queues a step, or else signals an event. */
struct gc_completion {
	atomic_t pending;
	int error;
	struct gc_disks *disks;
	struct gc_step *step;
	struct gc_event *event;
};

/* A lock on a range of origin blocks; see claim.h. */
struct gc_claim {
	struct hlist_node link;
	struct list_head waiters;
	u64 start, end;
	u8 kind;
	bool cancelled;
};

struct gc_request {
	/* Set by the environment. The core may change them. */
	u64 sector;
	u32 sectors;
	enum gc_op op;
	bool fua;
	bool blockwise; /* the SSD cannot take this buffer, so each block is copied */
	bool speculative; /* read-ahead, whose failure means nothing */

	/* With GC_REMAP: where the environment sends the request. */
	enum gc_dev dev;
	u64 dev_sector;

	/* The core's own. A request is worked off in pieces, the first at @sector. */
	bool submitting; /* still within gc_submit(), so it can be shortened */
	bool avoid_cache; /* caching this piece has failed once */
	bool wants_copy; /* a write to the origin that leaves a clean copy */
	u8 reserved_slots;
	u16 reader;
	u32 offset; /* sectors that are done */
	u32 counted; /* sectors that are in the counters, if some are being read again */
	u32 piece; /* sectors */
	u32 ssd; /* the first data block that the piece is written to */
	u32 source; /* or read from */
	void *block; /* for a piece that is copied */
	void (*block_loaded)(struct gc_cache *cache, struct gc_step *step);
	struct gc_fill *fill;
	struct gc_step step;
	struct gc_claim claim;
	struct gc_completion io;
};

#endif
