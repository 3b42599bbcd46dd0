/* SPDX-License-Identifier: GPL-2.0 */
/* Replacing a file so that a reader, or a power cut, finds the old one or the new one. */
#ifndef GCACHE_ATOMIC_FILE_H
#define GCACHE_ATOMIC_FILE_H

#include <limits.h>
#include <stdio.h>

struct atomic_file {
	FILE *stream;
	char path[PATH_MAX];
	char temporary[PATH_MAX + 16];
};

/* These print nothing, and return 0, or -1 with errno. The new file is readable by all. */
int atomic_file_begin(struct atomic_file *file, const char *path);
/* Durable when it succeeds. Either way the stream is closed and no temporary file is left. */
int atomic_file_commit(struct atomic_file *file);
void atomic_file_abort(struct atomic_file *file);

/* Opens the directory that holds @path, or returns -1 with errno. */
int atomic_file_open_directory(const char *path);
int atomic_file_sync_directory(const char *path);
/* Makes that directory durably, unless it is there. */
int atomic_file_make_directory(const char *path);

#endif
