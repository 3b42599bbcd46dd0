// SPDX-License-Identifier: GPL-2.0
/*
 * btrfs on one device. FIEMAP gives logical addresses, which the chunk tree maps to the device.
 * Inodes and directories move with each commit, so only the files' data has a place.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "files/filesystem.h"
#include "util/cli.h"

/* The profile DUP has two, and a read may go to either. */
#define MAX_COPIES 2

struct chunk {
	uint64_t logical, length, physical[MAX_COPIES];
	unsigned int copies;
};

struct chunk_map {
	int fd;
	pthread_mutex_t lock;
	struct chunk *chunks; /* in order */
	size_t count;
};

static void add_chunk(struct chunk_map *map, uint64_t logical, const char *item, size_t size)
{
	const size_t head = offsetof(struct btrfs_chunk, stripe);
	struct btrfs_chunk stored;
	struct btrfs_stripe stripe;
	struct chunk *chunk;

	if (size < sizeof(stored))
		return;
	memcpy(&stored, item, sizeof(stored));
	map->chunks = cli_grow(map->chunks, map->count, sizeof(*chunk));
	chunk = &map->chunks[map->count++];
	chunk->logical = logical;
	chunk->length = le64toh(stored.length);
	chunk->copies = MIN((size - head) / sizeof(stripe), MAX_COPIES);
	for (unsigned int i = 0; i < chunk->copies; i++) {
		memcpy(&stripe, item + head + i * sizeof(stripe), sizeof(stripe));
		chunk->physical[i] = le64toh(stripe.offset);
	}
}

/* A new chunk always gets a higher address, so this goes on after the last that is known. */
static bool read_chunks(struct chunk_map *map)
{
	struct btrfs_ioctl_search_args search;
	struct btrfs_ioctl_search_header header = {};

	header.offset = map->count ? map->chunks[map->count - 1].logical : 0;
	do {
		const char *at = search.buf;

		search.key = (struct btrfs_ioctl_search_key){
			.tree_id = BTRFS_CHUNK_TREE_OBJECTID,
			.min_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
			.max_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
			.min_type = BTRFS_CHUNK_ITEM_KEY,
			.max_type = BTRFS_CHUNK_ITEM_KEY,
			.min_offset = header.offset + 1,
			.max_offset = UINT64_MAX,
			.max_transid = UINT64_MAX,
			.nr_items = UINT32_MAX,
		};
		if (ioctl(map->fd, BTRFS_IOC_TREE_SEARCH, &search))
			return false;
		for (unsigned int i = 0; i < search.key.nr_items; i++) {
			memcpy(&header, at, sizeof(header));
			add_chunk(map, header.offset, at + sizeof(header), header.len);
			at += sizeof(header) + header.len;
		}
	} while (search.key.nr_items);
	return true;
}

static void close_btrfs(void *state)
{
	struct chunk_map *map = state;

	close(map->fd);
	free(map->chunks);
	free(map);
}

static void *open_btrfs(const char *device __attribute__((unused)), int fd)
{
	struct chunk_map *map = cli_allocated(malloc(sizeof(*map)));

	*map = (struct chunk_map){ fcntl(fd, F_DUPFD_CLOEXEC, 0), PTHREAD_MUTEX_INITIALIZER, NULL,
				   0 };
	if (read_chunks(map))
		return map;
	close_btrfs(map);
	return NULL;
}

static int compare_with_chunk(const void *key, const void *element)
{
	const struct chunk *chunk = element;
	uint64_t logical = *(const uint64_t *)key;

	return logical < chunk->logical ? -1 : logical - chunk->logical >= chunk->length;
}

/* Without copies if there is none. */
static struct chunk find_chunk(struct chunk_map *map, uint64_t logical)
{
	struct chunk found = {};

	pthread_mutex_lock(&map->lock);
	for (int tries = 0; tries < 2 && !found.copies && (!tries || read_chunks(map)); tries++) {
		const struct chunk *chunk = bsearch(&logical, map->chunks, map->count,
						    sizeof(*chunk), compare_with_chunk);

		if (chunk)
			found = *chunk;
	}
	pthread_mutex_unlock(&map->lock);
	return found;
}

struct translation {
	struct chunk_map *map;
	const struct sink *sink;
};

/* A compressed extent is given with its full length, so it may end beyond its chunk. */
static void translate(void *context, uint64_t logical, uint64_t length)
{
	const struct translation *translation = context;
	const struct sink *sink = translation->sink;
	struct chunk chunk;

	while (length && (chunk = find_chunk(translation->map, logical)).copies) {
		uint64_t offset = logical - chunk.logical,
			 part = MIN(length, chunk.length - offset);

		for (unsigned int i = 0; i < chunk.copies; i++)
			sink->take(sink->context, chunk.physical[i] + offset, part);
		logical += part;
		length -= part;
	}
}

static int map_content(void *state, int fd, const struct stat *status, const struct sink *sink)
{
	struct translation translation = { state, sink };
	int64_t allocated;

	if (!S_ISREG(status->st_mode))
		return 0;
	allocated = fiemap_file(fd, &(struct sink){ translate, &translation });
	return allocated < 0 ? allocated : 0;
}

const struct filesystem_type btrfs_type = { open_btrfs, NULL, map_content, close_btrfs };
