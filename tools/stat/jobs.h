/* SPDX-License-Identifier: GPL-2.0 */
/* --by-job: a cache's requests for each cgroup. */
#ifndef GCACHE_STAT_JOBS_H
#define GCACHE_STAT_JOBS_H

#include "cache/volume.h"

enum job_count {
	JOB_READS,
	JOB_READ_HITS,
	JOB_READ_BYTES,
	JOB_READ_HIT_BYTES,
	JOB_WRITES,
	JOB_WRITE_BYTES,
	JOB_COUNTS
};

struct job {
	char cache[128];
	u64 cgroup; /* 0 for all others together */
	char name[256];
	u64 count[JOB_COUNTS];
};

struct jobs {
	struct job *list; /* for free(); by cache, and the one that has read the most first */
	size_t count;
};

int jobs_read(const struct volume_list *caches, struct jobs *jobs);
/* A new list of those that have done something since @before, with what they have done. */
struct jobs jobs_since(const struct jobs *before, const struct jobs *after);

/* With @seconds, the counts are those of an interval of that length. */
void jobs_print_table(FILE *out, const struct jobs *jobs, double seconds);
void jobs_print_json(FILE *out, const struct jobs *jobs, double seconds);

#endif
