/* SPDX-License-Identifier: GPL-2.0 */
/* The core's vocabulary, in the kernel. */
#ifndef GC_PLATFORM_H
#define GC_PLATFORM_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/prefetch.h>
#include <linux/seqlock.h>
#include <linux/smp.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <linux/wait.h>
#include <linux/xxhash.h>

#include "compat.h"
#include "crc.h"
#include "trace.h"

#if BITS_PER_LONG != 64
#error "dm-gpucache needs a 64-bit kernel"
#endif

struct gc_event {
	wait_queue_head_t waiter;
	bool signalled; /* under the queue's lock */
};

#define gc_trace(disks, event, at, count) trace_##event(disks, at, count)
#define trace_GC_TRACE_HIT trace_gpucache_hit
#define trace_GC_TRACE_MISS trace_gpucache_miss
#define trace_GC_TRACE_FILL trace_gpucache_fill
#define trace_GC_TRACE_EVICT trace_gpucache_evict
#define trace_GC_TRACE_COMMIT trace_gpucache_commit
#define trace_GC_TRACE_WRITEBACK trace_gpucache_writeback

#endif
