// SPDX-License-Identifier: GPL-2.0
#include "cache/backend.h"

#include <sys/uio.h>

#include "util/cli.h"

/* A transfer has at most 1 MiB, and may begin and end inside a block. */
#define MAX_PIECES (GC_BOUNDARY_BLOCKS + 1)

static int gather(const struct gc_io *io, struct iovec *pieces)
{
	const char *end = NULL;
	int count = 0;

	for (u32 i = 0; i < io->sectors; i++) {
		char *sector = gc_io_sector(io, i);

		if (!count || sector != end)
			pieces[count++] = (struct iovec){ .iov_base = sector };
		pieces[count - 1].iov_len += GC_SECTOR_SIZE;
		end = sector + GC_SECTOR_SIZE;
	}
	return count;
}

static int move_data(const struct device *device, const struct gc_io *io)
{
	struct iovec pieces[MAX_PIECES];
	ssize_t done;

	/* An image file would grow where a device refuses. */
	if (io->sectors > GC_BOUNDARY_SECTORS || io->sector + io->sectors > device->sectors)
		return -EIO;
	done = (io->op == GC_READ ? preadv : pwritev)(device->fd, pieces, gather(io, pieces),
						      io->sector * GC_SECTOR_SIZE);
	if (done != (ssize_t)io->sectors * GC_SECTOR_SIZE)
		return -EIO;
	return io->fua ? device_flush(device) : 0;
}

static int perform(const struct device *device, const struct gc_io *io)
{
	if (!device)
		return -ENODEV;
	if (io->op == GC_DISCARD)
		return -EOPNOTSUPP;
	return io->op == GC_FLUSH ? device_flush(device) : move_data(device, io);
}

static void run_io(struct gc_backend *core, const struct gc_io *io,
		   struct gc_completion *completion)
{
	const struct backend *backend = container_of(core, struct backend, core);

	gc_io_done(completion, io->dev, io->op, perform(backend->devices[io->dev], io));
}

static void pass_on_warning(struct gc_backend *core __maybe_unused, const char *message)
{
	cli_detail("%s", message);
}

void backend_set_origin(struct backend *backend, const struct device *origin)
{
	struct gc_disks *disks = &backend->core.disks;
	u64 stripe = origin ? sysfs_number(origin->number, "queue/optimal_io_size") : 0;

	backend->devices[GC_ORIGIN] = origin;
	disks->origin_sectors = origin ? origin->sectors : 0;
	disks->origin_sector_size = origin ? origin->sector_size : GC_SECTOR_SIZE;
	/* Only to cut writes by. Nothing here would notice a reshape, so no stripe is padded. */
	disks->stripe.blocks = stripe % GC_BLOCK_SIZE ? 0 : stripe / GC_BLOCK_SIZE;
}

struct gc_disks *backend_init(struct backend *backend, const struct device *ssd,
			      const struct device *origin)
{
	*backend = (struct backend){
		.core = { .io = run_io, .warn = pass_on_warning },
		.devices[GC_SSD] = ssd,
	};
	backend->core.disks.ssd_sectors = ssd->sectors;
	backend->core.disks.ssd_sector_size = ssd->sector_size;
	backend->core.disks.ssd_volatile = true;
	backend->core.disks.ssd_mirrored =
		true; /* which is safe to assume, and costs only fsyncs */
	backend_set_origin(backend, origin);
	return &backend->core.disks;
}
