// SPDX-License-Identifier: GPL-2.0
#include "listing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"

#define BATCH_ENTRIES (1 << 17)

static int by_inode(const void *left, const void *right)
{
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	return (a->inode > b->inode) - (a->inode < b->inode);
}

static void append(struct listing *listing, const struct dirent *found)
{
	size_t size = strlen(found->d_name) + 1;
	struct entry *entry = cli_allocated(malloc(sizeof(*entry) + size));

	entry->inode = found->d_ino;
	entry->type = found->d_type;
	memcpy(entry->name, found->d_name, size);
	listing->entries = cli_grow(listing->entries, listing->count, sizeof(entry));
	listing->entries[listing->count++] = entry;
}

bool listing_next(struct listing *listing, DIR *directory)
{
	while (listing->count)
		free(listing->entries[--listing->count]);
	free(listing->entries);
	listing->entries = NULL;

	while (listing->count < BATCH_ENTRIES && !listing->error && !cli_interrupted()) {
		const struct dirent *found;

		errno = 0;
		found = readdir(directory);
		if (!found) {
			listing->error = errno;
			break;
		}
		if (strcmp(found->d_name, ".") && strcmp(found->d_name, ".."))
			append(listing, found);
	}
	if (listing->count)
		qsort(listing->entries, listing->count, sizeof(struct entry *), by_inode);
	return listing->count;
}
