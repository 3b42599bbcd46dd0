// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "volume.h"

#define MAX_GAP_SECTORS 8

static int fd;
static struct range window;
static uint64_t unit, buffer_unit;

/* Before Linux 6.0, a buffer for direct I/O had to be aligned to the logical block. */
static bool takes_odd_buffers(void)
{
	struct utsname kernel;

	return !uname(&kernel) && atoi(kernel.release) >= 6;
}

struct volume volume_open(const char *device, bool writable, const char *model, struct range wanted)
{
	uint64_t bytes;
	int block_size;

	fd = open(device, O_DIRECT | (writable ? O_RDWR : O_RDONLY));
	if (fd < 0 || ioctl(fd, BLKGETSIZE64, &bytes) || ioctl(fd, BLKSSZGET, &block_size))
		err(2, "%s", device);
	if (!wanted.sectors)
		wanted.sectors = bytes / SECTOR - wanted.start;
	window = model_open(model, wanted);
	unit = block_size / SECTOR;
	buffer_unit = takes_odd_buffers() ? 1 : unit;
	return (struct volume){ .sectors = window.sectors, .unit = unit };
}

void channel_init(struct channel *channel, uint64_t max_sectors, uint64_t seed)
{
	*channel = (struct channel){
		.buffer = allocate((max_sectors + MAX_PIECES * MAX_GAP_SECTORS) * SECTOR),
		.random = seed,
	};
}

static void lay_out(struct channel *channel, uint64_t sectors)
{
	char *at = channel->buffer;

	for (channel->piece_count = 0; sectors; channel->piece_count++) {
		uint64_t piece = sectors;

		if (channel->scatter) {
			uint64_t gap = random_below(&channel->random, MAX_GAP_SECTORS);

			at += (gap - gap % buffer_unit) * SECTOR;
			if (channel->piece_count < MAX_PIECES - 1)
				piece = (1 + random_below(&channel->random, sectors / unit)) * unit;
		}
		channel->pieces[channel->piece_count] = (struct iovec){ at, piece * SECTOR };
		at += piece * SECTOR;
		sectors -= piece;
	}
}

static void *sector_in(const struct channel *channel, uint64_t index)
{
	const struct iovec *piece = channel->pieces;
	size_t offset = index * SECTOR;

	for (; offset >= piece->iov_len; piece++)
		offset -= piece->iov_len;
	return (char *)piece->iov_base + offset;
}

static off_t offset_of(struct range range)
{
	return (window.start + range.start) * SECTOR;
}

static bool whole(ssize_t result, struct range range)
{
	if (result >= 0 && (uint64_t)result != range.sectors * SECTOR)
		errx(1, "a short transfer of %zd bytes", result);
	return result >= 0;
}

bool volume_read(struct channel *channel, struct range range)
{
	uint32_t *floors = model_floors(range);
	bool done;

	lay_out(channel, range.sectors);
	/* So that a read which leaves the buffer alone cannot pass. */
	for (uint64_t i = 0; i < range.sectors; i++)
		*(uint32_t *)sector_in(channel, i) = NO_VERSION;
	done = whole(preadv(fd, channel->pieces, channel->piece_count, offset_of(range)), range);
	for (uint64_t i = 0; done && i < range.sectors; i++) {
		uint64_t sector = range.start + i;
		uint32_t version = sector_version(sector_in(channel, i), window.start + sector);

		model_verify(sector, floors[i], version);
		if (channel->recovering)
			model_recovered(sector, version);
	}
	free(floors);
	return done;
}

/* Through AIO, because the kernel follows a synchronous FUA write with a flush. */
static ssize_t write_fua(struct channel *channel, off_t offset)
{
	struct iocb request = {
		.aio_lio_opcode = IOCB_CMD_PWRITEV,
		.aio_fildes = fd,
		.aio_rw_flags = RWF_DSYNC,
		.aio_buf = (uintptr_t)channel->pieces,
		.aio_nbytes = channel->piece_count,
		.aio_offset = offset,
	};
	struct iocb *list = &request;
	struct io_event event = { 0 };

	if ((!channel->aio && syscall(SYS_io_setup, 1, &channel->aio)) ||
	    syscall(SYS_io_submit, channel->aio, 1, &list) != 1)
		err(2, "cannot submit a write");
	while (syscall(SYS_io_getevents, channel->aio, 1, 1, &event, NULL) != 1)
		if (errno != EINTR)
			err(2, "cannot wait for a write");
	errno = event.res < 0 ? -event.res : 0;
	return event.res;
}

bool volume_write(struct channel *channel, struct range range, bool fua)
{
	uint32_t version = model_begin_change(range, false);
	off_t offset = offset_of(range);
	bool done;

	if (!version)
		return true;
	lay_out(channel, range.sectors);
	for (uint64_t i = 0; i < range.sectors; i++)
		sector_fill(sector_in(channel, i), offset / SECTOR + i, version);
	done = whole(fua ? write_fua(channel, offset) :
			   pwritev(fd, channel->pieces, channel->piece_count, offset),
		     range);
	model_end_change(range, !done ? UNCERTAIN : fua && powered() ? DURABLE : WRITTEN);
	return done;
}

bool volume_discard(struct range range)
{
	uint64_t bytes[2] = { offset_of(range), range.sectors * SECTOR };
	bool done;

	if (!model_begin_change(range, true))
		return true;
	done = !ioctl(fd, BLKDISCARD, bytes);
	model_end_change(range, UNCERTAIN);
	return done;
}

bool volume_flush(void)
{
	uint32_t *floors = model_floors((struct range){ 0, window.sectors });
	bool done = !fdatasync(fd);

	if (done && powered())
		model_flushed(floors);
	free(floors);
	return done;
}
