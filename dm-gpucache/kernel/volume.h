/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loaded cache. Tables come and go with each reload, and the new one is built while the old one
 * runs, so those of one dm device with the same two devices share one volume.
 */
#ifndef GC_VOLUME_H
#define GC_VOLUME_H

#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "gpucache.h"
#include "jobs.h"
#include "submitter.h"
#include "recheck.h"
#include "stall.h"

#define DM_MSG_PREFIX "gpucache"

/* Requests in flight; see bio.c. */
struct gc_backlog {
	atomic_t count;
	int limit;
	wait_queue_head_t eased;
};

struct gc_volume {
	struct gc_cache *cache;
	struct block_device *bdev[GC_DEV_COUNT];
	u32 buffer_mask; /* of the alignment that the SSD needs, or 0 if the origin needs as much */
	struct gc_stall stall;
	struct gc_jobs jobs;
	struct gc_disks disks ____cacheline_aligned;

	/* Apart, so that a large discard slows no write. */
	struct gc_backlog writes ____cacheline_aligned;
	struct gc_backlog discards;

	/* One for each, so that a stalled origin cannot take all bios from the SSD. */
	struct bio_set bios[GC_DEV_COUNT];
	struct gc_submitter submitter; /* for the origin */
	struct gc_arrays arrays;
	struct gc_recheck recheck;

	struct mutex control; /* start, stop and messages */
	bool started;

	struct mutex event_lock;
	struct dm_table *table; /* the one that hears of events, or NULL */
	struct work_struct event_work;

	/* Under the lock of the list of volumes. */
	struct list_head link;
	struct mapped_device *md;
	unsigned int tables;
	bool paused_for_power;
	struct gc_report report;
};

static inline struct gc_volume *gc_volume_of(struct gc_disks *disks)
{
	return container_of(disks, struct gc_volume, disks);
}

/* Sets ti->error and returns an ERR_PTR() if it fails. */
struct gc_volume *gc_volume_get(struct dm_target *ti, struct block_device *ssd,
				struct block_device *origin);
void gc_volume_put(struct gc_volume *volume, struct dm_target *ti);
int gc_volume_start(struct gc_volume *volume, struct dm_target *ti, bool accept_changed_origin);
void gc_volume_stop(struct gc_volume *volume);
bool gc_volumes_exist(void);
/* Those whose table is live, until @visit returns an error. It must not start I/O. */
int gc_volumes_visit(int (*visit)(struct gc_volume *volume, void *arg), void *arg);
/* A pause waits for the batches that are running. */
void gc_volumes_pause_writeback(void);
/* Lifts that pause, but none that a message had asked for. */
void gc_volumes_resume_writeback(void);

/* io.c */
int gc_io_init(struct gc_volume *volume);
void gc_io_exit(struct gc_volume *volume);

/* proc.c */
int gc_proc_init(void);
void gc_proc_exit(void);

/* power.c */
int gc_power_init(void);
void gc_power_exit(void);

#endif
