// SPDX-License-Identifier: GPL-2.0
#include "jobs.h"

#include <fts.h>
#include <libsmartcols.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/public.h"
#include "stat.h"
#include "util/json.h"

static const char *const keys[JOB_COUNTS] = {
	"reads", "read_hits", "read_bytes", "read_hit_bytes", "writes", "write_bytes",
};

static void take_line(const char *line, const struct volume_list *caches, struct jobs *jobs)
{
	struct job job = {};
	u64 *count = job.count;
	char device[32];
	dev_t number;

	if (sscanf(line, "%31s %llu %llu %llu %llu %llu %llu %llu", device, &job.cgroup, count,
		   count + 1, count + 2, count + 3, count + 4, count + 5) != 2 + JOB_COUNTS ||
	    !sysfs_parse_device(device, &number))
		return;
	if (job.cgroup)
		snprintf(job.name, sizeof(job.name), "(ended %llu)", job.cgroup);
	else
		TEXT_COPY(job.name, "(others)");
	for (size_t i = 0; i < caches->count; i++) {
		if (caches->volumes[i].info.number != number)
			continue;
		TEXT_COPY(job.cache, caches->volumes[i].info.name);
		jobs->list = cli_grow(jobs->list, jobs->count, sizeof(job));
		jobs->list[jobs->count++] = job;
	}
}

/* The end of a long path says the most, and the id keeps two such names apart. */
static void give_name(struct job *job, const char *path)
{
	size_t length = strlen(path), room = sizeof(job->name) - 32;

	if (length < room)
		TEXT_COPY(job->name, *path ? path : "/");
	else
		snprintf(job->name, sizeof(job->name), "(%llu)...%s", job->cgroup,
			 path + length - room);
}

/* A cgroup's id is the inode number of its folder. */
static void find_names(struct jobs *jobs)
{
	char *tops[] = { access("/sys/fs/cgroup/unified", F_OK) ? "/sys/fs/cgroup" :
								  "/sys/fs/cgroup/unified",
			 NULL };
	FTS *tree = fts_open(tops, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
	const FTSENT *entry;

	while (tree && (entry = fts_read(tree)))
		for (size_t i = 0; entry->fts_info == FTS_D && i < jobs->count; i++)
			if (jobs->list[i].cgroup == entry->fts_statp->st_ino)
				give_name(&jobs->list[i], entry->fts_path + strlen(*tops));
	if (tree)
		fts_close(tree);
}

static int compare_jobs(const void *a, const void *b)
{
	const struct job *first = a, *second = b;
	u64 one = first->count[JOB_READ_BYTES], other = second->count[JOB_READ_BYTES];

	return strverscmp(first->cache, second->cache) ?: (one < other) - (one > other);
}

static void sort(struct jobs *jobs)
{
	if (jobs->count)
		qsort(jobs->list, jobs->count, sizeof(*jobs->list), compare_jobs);
}

int jobs_read(const struct volume_list *caches, struct jobs *jobs)
{
	FILE *file = fopen(PUBLIC_FOLDER "/jobs", "re");
	char line[256];

	*jobs = (struct jobs){};
	for (size_t i = 0; !file && i < caches->count; i++)
		if (!caches->volumes[i].detached)
			return cli_fail(
				"the loaded module is too old for --by-job; reboot, to load the new one");
	if (!file)
		return 0;
	while (fgets(line, sizeof(line), file))
		take_line(line, caches, jobs);
	fclose(file);
	find_names(jobs);
	sort(jobs);
	return 0;
}

/* Counts that have fallen have begun anew. */
static void subtract(struct job *job, const struct job *earlier)
{
	for (int i = 0; i < JOB_COUNTS; i++)
		if (job->count[i] < earlier->count[i])
			return;
	for (int i = 0; i < JOB_COUNTS; i++)
		job->count[i] -= earlier->count[i];
}

struct jobs jobs_since(const struct jobs *before, const struct jobs *after)
{
	struct jobs active = {};

	for (size_t i = 0; i < after->count; i++) {
		struct job job = after->list[i];

		for (size_t j = 0; j < before->count; j++)
			if (before->list[j].cgroup == job.cgroup &&
			    !strcmp(before->list[j].cache, job.cache))
				subtract(&job, &before->list[j]);
		if (!job.count[JOB_READS] && !job.count[JOB_WRITES])
			continue;
		active.list = cli_grow(active.list, active.count, sizeof(job));
		active.list[active.count++] = job;
	}
	sort(&active);
	return active;
}

static void add_row(struct libscols_table *table, const struct job *job, double seconds)
{
	struct libscols_line *line = cli_allocated(scols_table_new_line(table, NULL));
	u64 read = job->count[JOB_READ_BYTES], hit = job->count[JOB_READ_HIT_BYTES];
	const u64 bytes[] = { hit, read - hit, job->count[JOB_WRITE_BYTES] };
	struct short_text share = { "-" };

	if (read)
		snprintf(share.text, sizeof(share.text), "%.1f%%", percent(hit, read));
	scols_line_set_data(line, 0, job->cache);
	scols_line_set_data(line, 1, share.text);
	for (size_t i = 0; i < CLI_COUNT(bytes); i++)
		scols_line_set_data(line, 2 + i, text_size(bytes[i] / (seconds ?: 1)).text);
	scols_line_set_data(line, 5, job->name);
}

/* libsmartcols escapes what is not printable, which a user can put in a cgroup's name. */
void jobs_print_table(FILE *out, const struct jobs *jobs, double seconds)
{
	static const char *const totals[] = {
		"CACHE", "READ HIT", "HITS", "MISSES", "WRITES", "JOB"
	};
	static const char *const rates[] = { "CACHE",	 "READ HIT", "HITS/s",
					     "MISSES/s", "WRITES/s", "JOB" };
	struct libscols_table *table = cli_allocated(scols_new_table());

	scols_table_set_stream(table, out);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	for (size_t i = 0; i < CLI_COUNT(totals); i++)
		cli_allocated(scols_table_new_column(
			table, seconds ? rates[i] : totals[i], 0,
			i && i + 1 < CLI_COUNT(totals) ? SCOLS_FL_RIGHT : 0));
	for (size_t i = 0; i < jobs->count; i++)
		add_row(table, &jobs->list[i], seconds);
	if (jobs->count)
		scols_print_table(table);
	else
		fputs("No job has read or written.\n", out);
	scols_unref_table(table);
}

void jobs_print_json(FILE *out, const struct jobs *jobs, double seconds)
{
	struct json_object *array = json_object_new_array();

	for (const struct job *job = jobs->list; job < jobs->list + jobs->count; job++) {
		struct json_object *object = json_object_new_object();

		json_add_text(object, "cache", job->cache);
		json_add_text(object, "job", job->name);
		json_add_number(object, "cgroup_id", job->cgroup);
		if (seconds)
			json_add_real(object, "interval_seconds", seconds, 3);
		for (int i = 0; i < JOB_COUNTS; i++)
			json_add_number(object, keys[i], job->count[i]);
		json_object_array_add(array, object);
	}
	json_write(out, array, seconds || !jobs->count);
}
