/* SPDX-License-Identifier: GPL-2.0 */
/* Writes from above to the origin's fingerprint area. The cleaner does them between batches. */
#ifndef GC_FINGERPRINT_WRITE_H
#define GC_FINGERPRINT_WRITE_H

#include "base/workqueue.h"

struct gc_cleaner;

struct gc_fingerprint_write {
	struct list_head link;
	struct gc_io io;
	struct gc_work *done; /* queued once it is durable, or has failed */
};

void gc_fingerprint_write_queue(struct gc_cleaner *cleaner, struct gc_fingerprint_write *write);
/* The cleaner's. */
void gc_fingerprint_writes_run(struct gc_cleaner *cleaner);

#endif
