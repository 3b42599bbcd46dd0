// SPDX-License-Identifier: GPL-2.0
/* Warming by reading the files, where their blocks cannot be found. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#include "warm.h"

#define READ_BYTES (1 << 20)

struct reading {
	uint64_t done, limit; /* bytes */
	struct progress progress;
	pthread_mutex_t lock;
};

static uint64_t capacity_of(const struct tree *tree)
{
	const struct gc_status *status = &tree->mounted->volume.status;

	if (!tree->mounted->has_volume)
		return UINT64_MAX;
	return capacity_available(status, status->stat[GC_PINNED_BYTES], false).bytes;
}

int reading_prepare(const struct tree *tree, bool partial)
{
	if (partial || tree->residency.total <= capacity_of(tree))
		return 0;
	return cli_fail(
		"%s does not fit: it takes %s, and %s has room for %s; --partial loads what fits",
		tree->path, text_size(tree->residency.total).text, tree->mounted->volume.info.name,
		text_size(capacity_of(tree)).text);
}

/* False once no more should be read. */
static bool advance(struct reading *reading, size_t bytes)
{
	bool more;

	pthread_mutex_lock(&reading->lock);
	reading->done += bytes;
	progress_update(&reading->progress, reading->done);
	more = reading->done < reading->limit && !cli_interrupted();
	pthread_mutex_unlock(&reading->lock);
	return more;
}

/* Pages that are in memory would hide the read from the cache, and new ones would crowd others. */
static ssize_t read_past_page_cache(int fd, void *buffer, size_t bytes, off_t at)
{
	ssize_t got = fcntl(fd, F_SETFL, O_DIRECT | O_NOATIME) ? -1 : pread(fd, buffer, bytes, at);

	if (got >= 0 || errno != EINVAL)
		return got;
	fcntl(fd, F_SETFL, O_NOATIME);
	posix_fadvise(fd, at, bytes, POSIX_FADV_DONTNEED);
	got = pread(fd, buffer, bytes, at);
	posix_fadvise(fd, at, bytes, POSIX_FADV_DONTNEED);
	return got;
}

/* roundup() would mask with the 32 bits of GC_BLOCK_SIZE. */
static off_t whole_blocks(off_t bytes)
{
	return howmany(bytes, GC_BLOCK_SIZE) * GC_BLOCK_SIZE;
}

static off_t skip_hole(int fd, off_t at, off_t size)
{
	off_t data = lseek(fd, at, SEEK_DATA);

	if (data < 0)
		return errno == ENXIO ? whole_blocks(size) : at;
	return MAX(at, data - data % GC_BLOCK_SIZE);
}

static int read_file(void *context, int fd, const struct stat *status)
{
	ssize_t got = 0;
	size_t bytes;
	void *buffer;
	int error;

	if (fd < 0 || !S_ISREG(status->st_mode) || !status->st_size)
		return 0;
	bytes = MIN(READ_BYTES, whole_blocks(status->st_size));
	buffer = device_buffer(bytes);
	for (off_t at = 0; advance(context, got) && at < status->st_size; at += got) {
		at = skip_hole(fd, at, status->st_size);
		got = read_past_page_cache(fd, buffer, bytes, at);
		if (got <= 0)
			break;
	}
	error = got < 0 ? -errno : 0;
	free(buffer);
	return error;
}

static int check_admission(struct volume *volume, uint64_t uncached_before)
{
	if (ranges_commit(volume) || volume_refresh(volume))
		return -1;
	if (volume->status.stat[GC_UNCACHED_READS] > uncached_before)
		cli_warn(
			"%s did not keep all that was read; if it is full, run 'gcache_ctl %s drop-clean' and warm again",
			volume->info.name, volume->info.name);
	return 0;
}

int reading_warm(struct tree *tree)
{
	struct reading reading = { .limit = capacity_of(tree), .lock = PTHREAD_MUTEX_INITIALIZER };
	struct walk_visitor visitor = {
		.visit = read_file,
		.context = &reading,
		.quiet = tree->counts.not_followed || tree->counts.unreadable,
	};
	struct volume *volume = &tree->mounted->volume;
	uint64_t uncached;

	/* Reads take in small holes too, which must not cut short a set that fits. */
	if (tree->residency.total <= reading.limit)
		reading.limit = UINT64_MAX;
	if (tree->mounted->has_volume && volume_refresh(volume))
		return -1;
	uncached = volume->status.stat[GC_UNCACHED_READS];
	memset(&tree->counts, 0, sizeof(tree->counts));
	progress_start(&reading.progress, "Reading", MIN(tree->residency.total, reading.limit));
	walk_tree(tree->path, &visitor, &tree->counts);
	progress_end(&reading.progress);
	if (cli_interrupted())
		return -1;
	return tree->mounted->has_volume ? check_admission(volume, uncached) : 0;
}
