/* SPDX-License-Identifier: GPL-2.0 */
/* Direct I/O to the device under test, with every result checked against the model. */
#ifndef BLOCKIO_VOLUME_H
#define BLOCKIO_VOLUME_H

#include <linux/aio_abi.h>
#include <sys/uio.h>

#include "model.h"

#define MAX_PIECES 4

/* One thread's means to do I/O. */
struct channel {
	aio_context_t aio;
	char *buffer;
	uint64_t random;
	bool scatter; /* use several pieces of memory, aligned to 512 bytes only */
	bool recovering; /* tell the model what reads find */
	struct iovec pieces[MAX_PIECES];
	int piece_count;
};

struct volume {
	uint64_t sectors; /* in the window */
	uint64_t unit; /* sectors in a logical block */
};

/* A @window without sectors reaches to the device's end. */
struct volume volume_open(const char *device, bool writable, const char *model,
			  struct range window);
void channel_init(struct channel *channel, uint64_t max_sectors, uint64_t seed);

/* These return false after an I/O error, with errno set. Wrong data ends the program. */
bool volume_read(struct channel *channel, struct range range);
bool volume_write(struct channel *channel, struct range range, bool fua);
bool volume_discard(struct range range);
bool volume_flush(void);

#endif
