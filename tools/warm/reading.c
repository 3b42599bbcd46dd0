// SPDX-License-Identifier: GPL-2.0
#include "reading.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#include "cache/volume.h"
#include "util/progress.h"

#define READ_BYTES (1 << 20)

struct reading {
	uint64_t done, limit; /* bytes */
	struct progress progress;
	pthread_mutex_t lock;
};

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
	ssize_t got =
		fcntl(fd, F_SETFL, O_DIRECT | walk_no_atime()) ? -1 : pread(fd, buffer, bytes, at);

	if (got >= 0 || errno != EINVAL)
		return got;
	fcntl(fd, F_SETFL, walk_no_atime());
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

int reading_run(const struct manifest *tops, const struct reading_order *order,
		struct walk_counts *counts)
{
	/* Reads take in small holes too, which must not cut short a set that fits. */
	struct reading reading = { .limit =
					   order->total <= order->limit ? UINT64_MAX : order->limit,
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	struct walk_visitor visitor = { .visit = read_file,
					.context = &reading,
					.quiet = order->quiet };

	progress_start(&reading.progress, "Reading", MIN(order->total, order->limit));
	for (size_t i = 0; i < tops->count && !cli_interrupted(); i++)
		walk_tree(tops->paths[i], &visitor, counts);
	progress_end(&reading.progress);
	return cli_interrupted() ? -1 : 0;
}
