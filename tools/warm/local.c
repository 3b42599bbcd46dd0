// SPDX-License-Identifier: GPL-2.0
/* The operands of this process, opened with its own credentials. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "caller.h"
#include "files/blockset.h"
#include "manifest.h"
#include "reading.h"
#include "util/cli.h"
#include "util/progress.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

static struct operand {
	const char *text;
	bool is_list;
	struct manifest tops;
} * operands;

static int open_top(const char *path, const char *shown)
{
	struct stat status;
	int fd;

	/* Opening a device can have effects. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return cli_fail(
			"%s is neither a file nor a directory; name one on the mounted volume",
			shown);
	fd = open(path, OPEN_FLAGS);
	return fd < 0 ? cli_fail("cannot open %s: %m", shown) : fd;
}

static int open_path(struct operand *operand)
{
	char *path = realpath(operand->text, NULL);

	if (!path)
		return cli_fail("cannot open %s: %m", operand->text);
	operand->tops.paths = cli_grow(NULL, operand->tops.count++, sizeof(path));
	*operand->tops.paths = path;
	return open_top(path, operand->text);
}

static int open_list(struct operand *operand)
{
	bool piped = !strcmp(operand->text, "-");
	FILE *stream = piped ? stdin : fopen(operand->text, "re");
	char *copy;
	int fd;

	if (!stream)
		return cli_fail("cannot open %s: %m", operand->text);
	copy = cli_allocated(strdup(operand->text));
	fd = manifest_read(&operand->tops, stream, piped ? "standard input" : operand->text, dirname(copy)) ?:
		     fcntl(fileno(stream), F_DUPFD_CLOEXEC, 0);
	free(copy);
	if (!piped)
		fclose(stream);
	return fd;
}

static int open_operand(size_t index, struct operand_files *files)
{
	struct operand *operand = &operands[index];

	files->named = operand->is_list ? open_list(operand) : open_path(operand);
	if (files->named < 0)
		return -1;
	files->sample = open_top(*operand->tops.paths, *operand->tops.paths);
	if (files->sample < 0)
		close(files->named);
	return files->sample < 0 ? -1 : 0;
}

struct walking {
	const struct file_sink *sink;
	const struct walk_counts *counts;
	pthread_mutex_t lock;
	struct blockset ancestors; /* by inode number */
	dev_t device;
	bool shown;
};

static int visit(void *context, int fd, const struct stat *status)
{
	const struct file_sink *sink = ((struct walking *)context)->sink;

	return sink->take(sink->context, fd, status, false);
}

static bool is_new_ancestor(struct walking *walking, ino_t inode)
{
	bool new;

	pthread_mutex_lock(&walking->lock);
	new = !blockset_has(&walking->ancestors, inode);
	blockset_add(&walking->ancestors, inode, inode + 1);
	pthread_mutex_unlock(&walking->lock);
	return new;
}

/* The directories that lead to @start, within the filesystem. */
static void visit_ancestors(void *context, const char *start)
{
	char *copy = cli_allocated(strdup(start)), *path = copy;
	struct walking *walking = context;
	bool more = true;

	while (more && strcmp(path, "/")) {
		struct stat status;
		int fd;

		path = dirname(path);
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		/* Where the device is made up, inode numbers may be too, and huge. */
		more = fd >= 0 && !fstat(fd, &status) && status.st_dev == walking->device &&
		       major(status.st_dev) && is_new_ancestor(walking, status.st_ino);
		if (more)
			walking->sink->take(walking->sink->context, fd, &status, true);
		if (fd >= 0)
			close(fd);
	}
	free(copy);
}

static void show_count(void *context)
{
	struct walking *walking = context;

	/* The cursor stays at the start, so that a warning takes the line's place. */
	fprintf(stderr, "\033[KFound %" PRIu64 " files\r", (uint64_t)walking->counts->files);
	walking->shown = true;
}

static int walk_operand(size_t index, const struct file_sink *sink, struct walk_counts *counts)
{
	const struct manifest *tops = &operands[index].tops;
	struct walking walking = { .sink = sink,
				   .counts = counts,
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	struct walk_visitor visitor = { visit, visit_ancestors,
					progress_can_redraw() ? show_count : NULL, &walking,
					false };
	struct stat status;

	walking.device = stat(*tops->paths, &status) ? 0 : status.st_dev;
	for (size_t i = 0; i < tops->count && !cli_interrupted(); i++) {
		walk_tree(tops->paths[i], &visitor, counts);
		visit_ancestors(&walking, tops->paths[i]);
	}
	counts->unreadable += tops->missing;
	if (walking.shown)
		fputs("\033[K", stderr);
	blockset_clear(&walking.ancestors);
	return cli_interrupted() ? -1 : 0;
}

static int read_operand(size_t index, const struct reading_order *order, struct walk_counts *counts)
{
	counts->unreadable += operands[index].tops.missing;
	return reading_run(&operands[index].tops, order, counts);
}

struct caller local_caller(char *const *texts, size_t count, size_t lists)
{
	operands = cli_allocated(calloc(count + 1, sizeof(*operands)));
	for (size_t i = 0; i < count; i++)
		operands[i] = (struct operand){ .text = texts[i], .is_list = i >= count - lists };
	return (struct caller){ geteuid(), getpid(), open_operand, walk_operand, read_operand };
}
