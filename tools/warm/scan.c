// SPDX-License-Identifier: GPL-2.0
/* Collects the blocks of a tree. */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "registry/stamps.h"
#include "tree.h"

#define LARGE_DIRECTORY_BYTES (1 << 20)
/* A user's stamps take up root's disk. */
#define MAX_USER_STAMPS_BYTES (1 << 20)

struct collector {
	const struct mounted *mounted;
	struct blockset *blocks;
	uint64_t elsewhere; /* bytes */
	pthread_mutex_t lock;
};

struct scan {
	struct tree *tree;
	struct collector collector;
	_Atomic uint64_t file_bytes, stamped_files, stamps_bytes, foreign;
	FILE *stamps;
	bool warming;
};

static void collect(void *context, uint64_t start, uint64_t length)
{
	struct collector *collector = context;

	pthread_mutex_lock(&collector->lock);
	collector->elsewhere +=
		placement_add(&collector->mounted->placement, collector->blocks, start, length);
	pthread_mutex_unlock(&collector->lock);
}

static int map(struct collector *collector, int fd, const struct stat *status)
{
	const struct mounted *mounted = collector->mounted;
	struct sink sink = { collect, collector };

	if (mounted->type->map_inode)
		mounted->type->map_inode(mounted->state, status->st_ino, &sink);
	return fd < 0 ? 0 : mounted->type->map_content(mounted->state, fd, status, &sink);
}

/* ext4 lists a directory in the order of its hashes, with a seek for each block. */
static void fetch_directory(const struct mounted *mounted, int fd, const struct stat *status)
{
	static pthread_mutex_t mapper_lock = PTHREAD_MUTEX_INITIALIZER;
	struct blockset blocks = {};
	struct collector collector = { mounted, &blocks, 0, PTHREAD_MUTEX_INITIALIZER };

	map(&collector, fd, status);
	pthread_mutex_lock(&mapper_lock);
	ranges_warm(&mounted->volume, &blocks, NULL, NULL);
	pthread_mutex_unlock(&mapper_lock);
	blockset_clear(&blocks);
}

static void stamp(struct scan *scan, int fd, const struct stat *status)
{
	const struct pin *pin = &scan->tree->pin;
	char *line;

	if ((pin->owner && scan->stamps_bytes >= MAX_USER_STAMPS_BYTES) ||
	    (!S_ISDIR(status->st_mode) && scan->stamped_files++ >= STAMPS_MAX_FILES))
		return;
	line = stamps_line(pin->path, fd);
	if (line) {
		scan->stamps_bytes += strlen(line);
		fputs(line, scan->stamps);
	}
	free(line);
}

static int take(void *context, int fd, const struct stat *status, bool ancestor)
{
	struct scan *scan = context;

	if (!tree_is_mapped(scan->tree)) {
		if (S_ISREG(status->st_mode))
			scan->file_bytes += MIN(status->st_size, status->st_blocks * S_BLKSIZE);
		return 0;
	}
	if (fd >= 0 && !tree_holds(scan->tree, fd, status)) {
		scan->foreign++;
		return 0;
	}
	if (scan->stamps && fd >= 0 && !ancestor)
		stamp(scan, fd, status);
	if (scan->warming && !ancestor && S_ISDIR(status->st_mode) &&
	    status->st_size >= LARGE_DIRECTORY_BYTES)
		fetch_directory(scan->tree->mounted, fd, status);
	return map(&scan->collector, fd, status);
}

/* The tree has the stamp of its top already. */
static FILE *begin_stamps(struct tree *tree, size_t *size)
{
	char *top = tree->stamps;
	FILE *stream = cli_allocated(open_memstream(&tree->stamps, size));

	fputs(top ?: "", stream);
	free(top);
	return stream;
}

static void tell_what_is_left_out(const struct scan *scan)
{
	const struct tree *tree = scan->tree;

	if (scan->collector.elsewhere)
		cli_note("a part of %s lies on a disk that %s does not cache, and is left out",
			 tree->pin.path, tree->mounted->volume.info.name);
	if (scan->foreign)
		cli_warn(
			"left out %" PRIu64
			" files of %s that are on another filesystem than its first; give them a list of their own",
			(uint64_t)scan->foreign, tree->pin.path);
}

int tree_scan(struct tree *tree, const struct caller *caller, bool warming)
{
	struct scan scan = {
		.tree = tree,
		.collector = { tree->mounted, &tree->blocks, 0, PTHREAD_MUTEX_INITIALIZER },
		.warming = warming,
	};
	size_t stamps_bytes;
	int result;

	if (tree->stamped)
		scan.stamps = begin_stamps(tree, &stamps_bytes);
	result = caller->walk(tree->operand, &(struct file_sink){ take, &scan }, &tree->counts);
	if (scan.stamps && (ferror(scan.stamps) | fclose(scan.stamps)))
		return cli_fail("out of memory");
	tell_what_is_left_out(&scan);
	tree->counts.not_followed += scan.foreign;
	tree->residency.total = scan.file_bytes + blockset_blocks(&tree->blocks) * GC_BLOCK_SIZE;
	return result;
}
