/* SPDX-License-Identifier: GPL-2.0 */
/* The forms in which gcache_stat shows caches. None of them asks the kernel. */
#ifndef GCACHE_STAT_H
#define GCACHE_STAT_H

#include "inspect.h"
#include "jobs.h"

#define LINE_WIDTH 80

/* A monitoring plug-in's exit codes. */
enum health {
	HEALTH_OK,
	HEALTH_WARNING,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN
};

struct cache {
	struct volume volume;
	struct inspection inspection;
};

struct cache_list {
	struct cache *caches; /* for free() */
	size_t count;
};

struct finding {
	enum health health;
	char text[1024];
};

struct findings {
	enum health worst;
	size_t count;
	struct finding list[40]; /* the worst first */
};

struct findings health_examine(const struct cache *cache);
/* Whether the cache evicts for want of extents, while much of its space is free. */
bool health_extents_used_up(const struct gc_status *status);
const char *health_name(enum health health);

enum health check_print(FILE *out, const struct cache_list *list);
void table_print(FILE *out, const struct cache_list *list);
void table_print_counters(FILE *out, const struct volume *volume);
void json_print(FILE *out, const struct cache_list *list);
void prometheus_print(FILE *out, const struct cache_list *list);
void prometheus_print_jobs(FILE *out, const struct jobs *jobs);

/* NAN stands for what an interval does not tell. */
struct rates {
	double seconds;
	double read_hit_percent;
	double ssd_read, ssd_write, disk_read, disk_write; /* bytes a second */
	double drain_seconds;
	double hit_seconds, miss_seconds;
};

struct rates rates_between(const struct gc_status *before, const struct gc_status *after,
			   double seconds);
void rates_print_heading(FILE *out);
void rates_print(FILE *out, const struct volume *volume, const struct rates *rates);
/* One line. @rates has an entry for each cache. */
void json_print_rates(FILE *out, const struct volume_list *caches, const struct rates *rates);

static inline u64 misses(const u64 *stat, enum gc_stat all, enum gc_stat hits)
{
	return stat[all] - min_t(u64, stat[all], stat[hits]);
}

static inline double percent(u64 part, u64 whole)
{
	/* The two are not read at the same instant. */
	return whole ? 100.0 * min_t(u64, part, whole) / whole : 0;
}

#endif
