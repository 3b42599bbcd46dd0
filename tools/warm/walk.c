// SPDX-License-Identifier: GPL-2.0
#include "walk.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "listing.h"
#include "util/cli.h"
#include "util/text.h"

#define MAX_THREADS 16
#define MAX_DEPTH 2048
#define MAX_NAMED 10
#define TICK_NS 200000000
/* O_NONBLOCK, because a file may turn into a FIFO, or have a lease on it. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | walk_no_atime())

struct walk {
	const struct walk_visitor *visitor;
	struct walk_counts *counts;
	dev_t device;
	pthread_mutex_t lock;
	pthread_cond_t finished;
	unsigned int threads;
};

/* A name in an open directory. The top has no directory, and its whole path for a name. */
struct place {
	struct walk *walk;
	int directory;
	const char *directory_path, *name;
	unsigned int depth;
};

struct task {
	struct walk *walk;
	int fd;
	unsigned int depth;
	char *path;
};

static void visit_entry(const struct place *place, unsigned char type, ino_t inode);

int walk_no_atime(void)
{
	return geteuid() ? 0 : O_NOATIME;
}

static char *path_of(const struct place *place)
{
	char *path;

	if (asprintf(&path, "%s%s%s", place->directory_path, place->depth ? "/" : "", place->name) <
	    0)
		path = NULL;
	return cli_allocated(path);
}

static void leave_out(const struct place *place, _Atomic uint64_t *count, const char *reason)
{
	char *path;

	if (++*count > MAX_NAMED || place->walk->visitor->quiet)
		return;
	path = path_of(place);
	/* Any user can name a file so that it looks like a message of its own. */
	text_make_harmless(path, false);
	cli_warn("left out %s: %s", path, reason);
	free(path);
}

static void note_error(const struct place *place, int error)
{
	struct walk_counts *counts = place->walk->counts;

	if (error == ENOENT || error == ESTALE || error == ENOTDIR || error == ELOOP)
		counts->vanished++;
	else
		leave_out(place, &counts->unreadable, strerror(error));
}

static void do_not_follow(const struct place *place, const char *reason)
{
	leave_out(place, &place->walk->counts->not_followed, reason);
}

static void walk_directory(struct task *task)
{
	struct place self = { task->walk, AT_FDCWD, "", task->path, 0 };
	struct place place = { task->walk, task->fd, task->path, NULL, task->depth + 1 };
	DIR *directory = cli_allocated(fdopendir(task->fd));
	struct listing listing = {};

	while (listing_next(&listing, directory)) {
		for (size_t i = 0; i < listing.count && !cli_interrupted(); i++) {
			place.name = listing.entries[i]->name;
			visit_entry(&place, listing.entries[i]->type, listing.entries[i]->inode);
		}
	}
	if (listing.error)
		note_error(&self, listing.error);
	closedir(directory);
	free(task->path);
	free(task);
}

static void *run_thread(void *argument)
{
	struct walk *walk = ((struct task *)argument)->walk;

	walk_directory(argument);
	pthread_mutex_lock(&walk->lock);
	if (!--walk->threads)
		pthread_cond_signal(&walk->finished);
	pthread_mutex_unlock(&walk->lock);
	return NULL;
}

/* Takes over @fd. With no thread to spare the caller walks it, so that no queue grows. */
static void enter(const struct place *place, int fd)
{
	struct task *task = cli_allocated(malloc(sizeof(*task)));
	struct walk *walk = place->walk;
	pthread_t thread;
	bool started;

	*task = (struct task){ walk, fd, place->depth, path_of(place) };
	pthread_mutex_lock(&walk->lock);
	started = walk->threads < MAX_THREADS && !pthread_create(&thread, NULL, run_thread, task);
	walk->threads += started;
	pthread_mutex_unlock(&walk->lock);
	if (started)
		pthread_detach(thread);
	else
		walk_directory(task);
}

/* A btrfs subvolume has a device number of its own too, but is no mount. */
static bool is_other_mount(const struct place *place)
{
	int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
	struct statx status;

	return !statx(place->directory, place->name, flags, 0, &status) &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
	       makedev(status.stx_dev_major, status.stx_dev_minor) != place->walk->device;
}

/* Takes over @fd, which is -1 if the open has just failed. */
static void visit_open(const struct place *place, int fd)
{
	const struct walk_visitor *visitor = place->walk->visitor;
	struct stat status;
	int error;

	if (fd < 0 || fstat(fd, &status)) {
		note_error(place, errno);
	} else if (status.st_dev != place->walk->device && is_other_mount(place)) {
		do_not_follow(place, "another filesystem is mounted there");
	} else if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
		note_error(place, ENOENT);
	} else if ((error = visitor->visit(visitor->context, fd, &status))) {
		note_error(place, -error);
	} else if (S_ISDIR(status.st_mode)) {
		place->walk->counts->directories++;
		enter(place, fd);
		return;
	} else {
		place->walk->counts->files++;
	}
	if (fd >= 0)
		close(fd);
}

static void visit_target(const struct place *place, int target)
{
	const struct walk_visitor *visitor = place->walk->visitor;
	/* Not on the stack, which must last for MAX_DEPTH levels. */
	char *path = cli_allocated(calloc(1, PATH_MAX));
	char handle[32];

	snprintf(handle, sizeof(handle), "/proc/self/fd/%d", target);
	visit_open(place, open(handle, OPEN_FLAGS));
	if (visitor->followed && readlink(handle, path, PATH_MAX - 1) > 0 && *path == '/')
		visitor->followed(visitor->context, path);
	free(path);
}

/* Opening a device can have effects, so the target is held by O_PATH while it is looked at. */
static void visit_link(const struct place *place)
{
	int target = openat(place->directory, place->name, O_PATH | O_CLOEXEC);
	struct stat status;

	if (target < 0 || fstat(target, &status)) {
		note_error(place, errno);
	} else if (S_ISDIR(status.st_mode)) {
		do_not_follow(place, "it is a link to a directory");
	} else if (S_ISREG(status.st_mode) && status.st_dev != place->walk->device) {
		do_not_follow(place, "it is a link to another filesystem");
	} else if (S_ISREG(status.st_mode)) {
		visit_target(place, target);
	}
	if (target >= 0)
		close(target);
}

static void visit_entry(const struct place *place, unsigned char type, ino_t inode)
{
	const struct walk_visitor *visitor = place->walk->visitor;
	struct stat status = { .st_ino = inode };

	if (type == DT_UNKNOWN) {
		if (fstatat(place->directory, place->name, &status, AT_SYMLINK_NOFOLLOW)) {
			note_error(place, errno);
			return;
		}
		type = IFTODT(status.st_mode);
	}
	/* Asked first, since an open would wake an automount or wait for a server. */
	if (type == DT_DIR && is_other_mount(place))
		do_not_follow(place, "another filesystem is mounted there");
	else if (type == DT_DIR && place->depth > MAX_DEPTH)
		note_error(place, ENAMETOOLONG);
	else if (type == DT_DIR || type == DT_REG)
		visit_open(place, openat(place->directory, place->name, OPEN_FLAGS | O_NOFOLLOW));
	else if (!visitor->visit(visitor->context, -1, &status) && type == DT_LNK)
		visit_link(place);
}

static void wait_for_threads(struct walk *walk)
{
	pthread_mutex_lock(&walk->lock);
	while (walk->threads) {
		struct timespec until;

		clock_gettime(CLOCK_MONOTONIC, &until);
		until.tv_nsec += TICK_NS;
		until.tv_sec += until.tv_nsec / 1000000000;
		until.tv_nsec %= 1000000000;
		if (pthread_cond_clockwait(&walk->finished, &walk->lock, CLOCK_MONOTONIC, &until) &&
		    walk->visitor->tick)
			walk->visitor->tick(walk->visitor->context);
	}
	pthread_mutex_unlock(&walk->lock);
}

/* Each level of each thread holds a directory open. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

void walk_tree(const char *path, const struct walk_visitor *visitor, struct walk_counts *counts)
{
	struct walk walk = {
		visitor, counts, 0, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0
	};
	struct place top = { &walk, AT_FDCWD, "", path, 0 };
	struct stat status;

	if (stat(path, &status)) {
		note_error(&top, errno);
		return;
	}
	allow_many_files();
	walk.device = status.st_dev;
	visit_entry(&top, IFTODT(status.st_mode), status.st_ino);
	wait_for_threads(&walk);
}
