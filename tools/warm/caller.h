/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whoever asks for a job. Files are opened only by the caller's own process, with its credentials:
 * the job gets them open, from this process (local.c) or over the service's socket (remote.c).
 */
#ifndef GCACHE_WARM_CALLER_H
#define GCACHE_WARM_CALLER_H

#include <sys/types.h>

#include "walk.h"

enum action {
	ACTION_WARM,
	ACTION_PIN,
	ACTION_STATUS,
	ACTION_UNPIN,
	ACTION_UNPIN_ALL,
	ACTION_LIST,
	ACTIONS
};

#define MAX_PIN_SECONDS (3650ull * 24 * 3600)

struct request {
	enum action action;
	bool partial, json;
	bool held; /* the pins end with the caller's process */
	uint64_t seconds; /* or after so long, unless 0 */
	size_t count; /* of operands */
	char **names; /* the operands of unpinning, resolved; others are known by their index */
};

/* Runs in several threads at once, and returns 0 or -errno. @fd is as for a walk's visitor. */
struct file_sink {
	int (*take)(void *context, int fd, const struct stat *status, bool ancestor);
	void *context;
};

struct operand_files {
	int named; /* the file that the operand names */
	int sample; /* the same or, for a list, the first that it names */
};

struct reading_order {
	uint64_t total, limit; /* bytes */
	bool quiet; /* an earlier walk has named what is left out */
};

struct caller {
	uid_t uid; /* whose pins and quota */
	pid_t pid;
	int (*open)(size_t operand, struct operand_files *files);
	/* Gives the sink all below the operand, and the directories that lead there. */
	int (*walk)(size_t operand, const struct file_sink *sink, struct walk_counts *counts);
	/* Reads those files through the cache. */
	int (*read)(size_t operand, const struct reading_order *order, struct walk_counts *counts);
};

/* local.c: this process. The last @lists of the operands are lists of paths. */
struct caller local_caller(char *const *operands, size_t count, size_t lists);
/* client.c: has the service run the job, and returns the exit code. */
int client_run(const struct request *request, const struct caller *local);
/* job.c */
int job_run(const struct request *request, const struct caller *caller);

#endif
