/* SPDX-License-Identifier: GPL-2.0 */
/* Requests and hits by cgroup, in a table of fixed size with counters for each CPU. */
#ifndef GC_JOBS_H
#define GC_JOBS_H

#include "compat.h"

/* Slot 0 has what finds no other, and what jobs counted before they lost theirs. */
#define GC_JOB_SLOTS 129u

struct gc_job_counts {
	u64 reads, hits, read_sectors, hit_sectors;
	u64 writes, write_sectors;
};

struct gc_job_table {
	struct gc_job_counts slot[GC_JOB_SLOTS];
};

struct gc_jobs {
	struct gc_job_table __percpu *counts;
	u64 cgroup[GC_JOB_SLOTS]; /* its id, or 0 */
	u32 active[GC_JOB_SLOTS]; /* the minute of its last request */
	spinlock_t lock; /* for all that follows, and for changing a slot's cgroup */
	struct gc_job_counts earlier[GC_JOB_SLOTS]; /* by the slot's earlier cgroups */
};

int gc_jobs_init(struct gc_jobs *jobs);
void gc_jobs_exit(struct gc_jobs *jobs);
/* The slot of whoever submits @bio. */
u8 gc_jobs_find(struct gc_jobs *jobs, struct bio *bio);
/* Returns the slot's cgroup. */
u64 gc_jobs_read(struct gc_jobs *jobs, u32 slot, struct gc_job_counts *counts);

static inline void gc_jobs_count_read(struct gc_jobs *jobs, u8 slot, u32 sectors, u32 missed)
{
	this_cpu_inc(jobs->counts->slot[slot].reads);
	this_cpu_add(jobs->counts->slot[slot].hits, !missed ? 1u : 0u);
	this_cpu_add(jobs->counts->slot[slot].read_sectors, sectors);
	this_cpu_add(jobs->counts->slot[slot].hit_sectors, sectors - missed);
}

static inline void gc_jobs_count_write(struct gc_jobs *jobs, u8 slot, u32 sectors)
{
	this_cpu_inc(jobs->counts->slot[slot].writes);
	this_cpu_add(jobs->counts->slot[slot].write_sectors, sectors);
}

#endif
