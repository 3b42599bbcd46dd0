// SPDX-License-Identifier: GPL-2.0
/*
 * usage: unsteady DEVICE [length=BYTES]
 * Direct I/O with buffers that no checksum can rely on. A thread flips their bytes back and forth while
 * they are written and read. Then each read has one page several times. Any I/O error is fatal.
 */
#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../common.h"

#define PAGE 4096u
#define PAGES 8u

static _Alignas(PAGE) volatile unsigned char buffer[PAGES][PAGE];
static atomic_bool over;
static uint64_t length;
static int fd;

static void move_all(ssize_t (*move)(int, const struct iovec *, int, off_t), unsigned int pages)
{
	struct iovec pieces[PAGES];

	for (unsigned int i = 0; i < PAGES; i++)
		pieces[i] = (struct iovec){ (void *)buffer[i % pages], PAGE };
	for (uint64_t at = 0; at < length; at += sizeof(buffer))
		if (move(fd, pieces, PAGES, at) != sizeof(buffer))
			err(1, "at %ju", (uintmax_t)at);
}

static void work(unsigned int number)
{
	for (unsigned int i = 0; number && !over; i++)
		buffer[i % PAGES][i / PAGES % 3 * 1000] ^= 0xff;
	if (number)
		return;
	move_all(pwritev, PAGES);
	move_all(preadv, PAGES);
	over = true;
}

int main(int argc, char **argv)
{
	static const char *const known[] = { "length", NULL };

	if (argc < 2)
		errx(2, "usage: unsteady DEVICE [length=BYTES]");
	options_init(argv + 2, known);
	length = option("length", 1 << 20);
	fd = open(argv[1], O_RDWR | O_DIRECT);
	if (fd < 0)
		err(1, "%s", argv[1]);
	for (unsigned int i = 0; i < PAGES; i++)
		buffer[i][1] = i;
	run_threads(2, work);
	move_all(preadv, 3);
	return 0;
}
