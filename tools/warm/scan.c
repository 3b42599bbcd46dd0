// SPDX-License-Identifier: GPL-2.0
/* Collects the blocks of a tree. */
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "registry/stamps.h"
#include "tree.h"

#define LARGE_DIRECTORY_BYTES (1 << 20)

struct collector {
	const struct mounted *mounted;
	struct blockset *blocks;
	uint64_t elsewhere; /* bytes */
	pthread_mutex_t lock;
};

struct scan {
	struct tree *tree;
	struct collector collector;
	struct blockset ancestors; /* by inode number */
	_Atomic uint64_t file_bytes, stamped_files;
	FILE *stamps;
	bool warming, shown;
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
	ranges_warm(&mounted->volume, &blocks, NULL);
	pthread_mutex_unlock(&mapper_lock);
	blockset_clear(&blocks);
}

static int visit(void *context, int fd, const struct stat *status)
{
	struct scan *scan = context;

	if (!tree_is_mapped(scan->tree)) {
		if (S_ISREG(status->st_mode))
			scan->file_bytes += MIN(status->st_size, status->st_blocks * S_BLKSIZE);
		return 0;
	}
	if (scan->stamps && fd >= 0 &&
	    (S_ISDIR(status->st_mode) || scan->stamped_files++ < STAMPS_MAX_FILES))
		stamps_print(scan->stamps, scan->tree->path, fd);
	if (scan->warming && S_ISDIR(status->st_mode) && status->st_size >= LARGE_DIRECTORY_BYTES)
		fetch_directory(scan->tree->mounted, fd, status);
	return map(&scan->collector, fd, status);
}

static void show_count(void *context)
{
	struct scan *scan = context;

	/* The cursor stays at the start, so that a warning takes the line's place. */
	fprintf(stderr, "\033[KFound %" PRIu64 " files\r", (uint64_t)scan->tree->counts.files);
	scan->shown = true;
}

static bool is_new_ancestor(struct scan *scan, ino_t inode)
{
	bool new;

	pthread_mutex_lock(&scan->collector.lock);
	new = !blockset_has(&scan->ancestors, inode);
	blockset_add(&scan->ancestors, inode, inode + 1);
	pthread_mutex_unlock(&scan->collector.lock);
	return new;
}

/* The directories that lead to @start, within the filesystem. */
static void map_ancestors(void *context, const char *start)
{
	char *copy = cli_allocated(strdup(start)), *path = copy;
	struct scan *scan = context;
	bool more = true;

	while (more && strcmp(path, "/")) {
		struct stat status;
		int fd;

		path = dirname(path);
		fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		more = fd >= 0 && !fstat(fd, &status) &&
		       status.st_dev == scan->tree->mounted->device &&
		       is_new_ancestor(scan, status.st_ino);
		if (more)
			map(&scan->collector, fd, &status);
		if (fd >= 0)
			close(fd);
	}
	free(copy);
}

int tree_scan(struct tree *tree, bool warming)
{
	struct scan scan = {
		.tree = tree,
		.collector = { tree->mounted, &tree->blocks, 0, PTHREAD_MUTEX_INITIALIZER },
		.warming = warming,
	};
	struct walk_visitor visitor = {
		.visit = visit,
		.followed = tree_is_mapped(tree) ? map_ancestors : NULL,
		.tick = progress_can_redraw() ? show_count : NULL,
		.context = &scan,
	};
	size_t stamps_bytes;

	if (tree->stamped)
		scan.stamps = cli_allocated(open_memstream(&tree->stamps, &stamps_bytes));
	walk_tree(tree->path, &visitor, &tree->counts);
	if (scan.stamps && (ferror(scan.stamps) | fclose(scan.stamps)))
		return cli_fail("out of memory");
	if (scan.shown)
		fputs("\033[K", stderr);
	if (tree_is_mapped(tree))
		map_ancestors(&scan, tree->path);
	blockset_clear(&scan.ancestors);
	if (scan.collector.elsewhere)
		cli_note("a part of %s lies on a disk that %s does not cache, and is left out",
			 tree->path, tree->mounted->volume.info.name);
	tree->residency.total = scan.file_bytes + blockset_blocks(&tree->blocks) * GC_BLOCK_SIZE;
	return cli_interrupted() ? -1 : 0;
}
