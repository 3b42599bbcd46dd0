/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the core needs from its surroundings. The module (../kernel) and the userspace runtime
 * (../user) each provide it.
 *
 * platform.h brings the kernel's own vocabulary: integer types, lists, spinlocks, sequence counts,
 * atomics, bit operations, xxh64, errno values and string functions, and also struct
 * gc_event, gc_crc32c() and gc_trace().
 */
#ifndef GC_ENV_H
#define GC_ENV_H

#include "platform.h"

#define GC_SECTOR_SIZE 512u
#define GC_BLOCK_SIZE 4096u
#define GC_BLOCK_SECTORS 8u

/* No read or write may cross a multiple of this. */
#define GC_BOUNDARY_BLOCKS 256u
#define GC_BOUNDARY_SECTORS (GC_BOUNDARY_BLOCKS * GC_BLOCK_SECTORS)
/* From this size on, the array takes a write about as fast as writeback would. */
#define GC_LARGE_WRITE_BLOCKS 64u

enum gc_dev {
	GC_SSD,
	GC_ORIGIN,
	GC_DEV_COUNT,
};

enum gc_op {
	GC_READ,
	GC_WRITE,
	GC_FLUSH,
	GC_DISCARD,
	GC_OP_COUNT,
};

struct gc_traffic {
	atomic64_t ios;
	atomic64_t sectors;
	atomic64_t errors;
};

/* The origin's full RAID stripe. */
struct gc_stripe {
	u32 blocks; /* 0 if it has none */
	u32 offset; /* how many blocks into a stripe the volume begins */
	bool may_pad; /* both are exact, there is parity to save reads for, and it does no harm */
};

/* The two devices. The environment embeds this, zeroed, and fills in all but the last part. */
struct gc_disks {
	u64 ssd_sectors;
	u64 origin_sectors; /* the length of the volume; 0 when there is no origin at hand */
	u32 ssd_sector_size;
	u32 origin_sector_size;
	struct gc_stripe stripe; /* may change at any time */
	bool ssd_volatile; /* it has a write cache, so a flush takes time */
	bool ssd_mirrored; /* two reads of one block may give different data; may change any time */
	bool origin_discards;
	u64 wait_ms[GC_DEV_COUNT]; /* at least this long, some I/O has been on the device */

	/* The core's. */
	bool array_start_known;
	u64 array_start; /* where the origin begins on its md array, from a message */
	struct gc_traffic traffic[GC_DEV_COUNT][GC_OP_COUNT];
};

/* With no lock, so a reader can get a mix of two stripes. That only costs one slow write. */
static inline void gc_set_stripe(struct gc_disks *disks, struct gc_stripe stripe)
{
	WRITE_ONCE(disks->stripe.blocks, stripe.blocks);
	WRITE_ONCE(disks->stripe.offset, stripe.offset);
	WRITE_ONCE(disks->stripe.may_pad, stripe.may_pad);
}

static inline struct gc_stripe gc_get_stripe(const struct gc_disks *disks)
{
	return (struct gc_stripe){ READ_ONCE(disks->stripe.blocks), READ_ONCE(disks->stripe.offset),
				   READ_ONCE(disks->stripe.may_pad) };
}

/* Asks the array, which may have lost a disk or begun a reshape. From a thread that may sleep. */
void gc_env_update_stripe(struct gc_disks *disks);

struct gc_request;

/* One I/O to one device. Reads and writes are at most 1 MiB. */
/* Whose limits and priority an I/O comes under. All zeroes is the cache itself. */
struct gc_owner {
	void *cgroup;
	u16 priority;
};

struct gc_io {
	enum gc_dev dev;
	enum gc_op op;
	u64 sector;
	u32 sectors;
	bool fua;
	bool may_block; /* the calling thread can afford to wait while the origin takes it */
	bool background; /* nobody waits for it */
	/* The data is in these 4 KiB blocks or, if that is NULL, in the request's own buffer. */
	void **blocks;
	struct gc_request *request; /* that waits for it, and lends its cgroup and priority */
	const struct gc_owner *owner; /* lends them in its place, unless NULL */
	u32 offset; /* sectors into the data */
};

struct gc_completion;

/* Starts an I/O, from a thread that holds no lock. @io is not used after the return. */
void gc_env_submit_io(struct gc_disks *disks, const struct gc_io *io,
		      struct gc_completion *completion);
/* The environment's answer, once for each I/O, from any context. @error is 0 or -errno. */
void gc_io_done(struct gc_completion *completion, enum gc_dev dev, enum gc_op op, int error);

/*
 * Only from within gc_submit(): the request now ends after @sectors, and the environment submits
 * the rest as a request of its own. Must not sleep.
 */
void gc_env_shorten(struct gc_request *request, u32 sectors);
/* Copy between a request's buffer and contiguous memory. @offset counts sectors. */
void gc_env_copy_from_request(struct gc_request *request, u32 offset, void *to, u32 sectors);
void gc_env_copy_to_request(struct gc_request *request, u32 offset, const void *from, u32 sectors);
/* For I/O that outlasts its request. Neither sleeps. */
struct gc_owner gc_env_get_owner(struct gc_request *request);
void gc_env_put_owner(struct gc_owner owner);
/* The gc_crc32c() of one block of a request's buffer, from any context. */
u32 gc_env_request_crc(struct gc_request *request, u32 offset, u32 seed);
/*
 * Copies blocks of a write's buffer to where its owner cannot change them, and stores the
 * gc_checksum() of each. A remap, or an I/O in the request's own buffer, then starts at @offset and
 * sends the copy. Never sleeps; false without memory.
 */
bool gc_env_snapshot(struct gc_request *request, u32 offset, u32 blocks, u32 *checksums);
/* Frees the snapshot, if there is one. From any context, with no lock held. */
void gc_env_snapshot_drop(struct gc_request *request);
/* Ends a request that the core took. Called with no lock held. */
void gc_env_complete(struct gc_request *request, int error);

/* Zeroed memory of any size, or NULL. Not for the I/O path. */
void *gc_env_alloc(size_t bytes);
/* A little zeroed memory, or NULL, without sleeping. */
void *gc_env_alloc_nowait(size_t bytes);
/* Frees either kind, or nothing. Called with no lock held. */
void gc_env_free(void *memory);
/* An aligned 4 KiB block that I/Os can use, or NULL. Starts no I/O to get it. */
void *gc_env_block_alloc(void);
void gc_env_block_free(void *block);

/* An event stays signalled until one wait consumes it. It has one waiter at a time. */
void gc_event_init(struct gc_event *event);
void gc_event_signal(struct gc_event *event); /* from any context, locks held or not */
void gc_event_wait(struct gc_event *event);
void gc_event_wait_ms(struct gc_event *event, u32 timeout_ms); /* idle, and may end early */

struct gc_thread;

struct gc_thread *gc_env_thread_start(const char *name, void (*run)(void *arg), void *arg);
void gc_env_thread_join(struct gc_thread *thread);
/* How many threads can run at once. */
u32 gc_env_processors(void);
/* Lets others run during a long loop. */
void gc_env_yield(void);
/* A monotonic clock. */
u64 gc_env_now_ms(void);
/* A number that whoever wrote the devices could not foresee. */
u64 gc_env_random(void);

/* Logs a fault, rate-limited, from any context. */
__printf(2, 3) void gc_env_warn(struct gc_disks *disks, const char *format, ...);
/* Something in the status that a monitor should see has changed. From any context. */
void gc_env_state_changed(struct gc_disks *disks);

/* For gc_trace(disks, event, origin sector, sectors); a commit gives its sequence and pages. */
enum gc_trace_event {
	GC_TRACE_HIT,
	GC_TRACE_MISS,
	GC_TRACE_FILL,
	GC_TRACE_EVICT,
	GC_TRACE_COMMIT,
	GC_TRACE_WRITEBACK,
};

#endif
