// SPDX-License-Identifier: GPL-2.0
/* Passes the core's I/Os, requests and notices on to the program that embeds it. */
#include "format/checksum.h"
#include "internal.h"

static struct gc_backend *backend_of(struct gc_disks *disks)
{
	return container_of(disks, struct gc_backend, disks);
}

static struct gc_user_request *user_request(struct gc_request *request)
{
	return container_of(request, struct gc_user_request, core);
}

static void *request_sector(struct gc_request *request, u32 index)
{
	char *data = user_request(request)->data;

	return data ? data + (size_t)index * GC_SECTOR_SIZE : NULL;
}

void *gc_io_sector(const struct gc_io *io, u32 index)
{
	if (!io->blocks && user_request(io->request)->snapshot)
		return (char *)user_request(io->request)->snapshot + (size_t)index * GC_SECTOR_SIZE;
	index += io->offset;
	if (!io->blocks)
		return request_sector(io->request, index);
	return (char *)io->blocks[index / GC_BLOCK_SECTORS] +
	       index % GC_BLOCK_SECTORS * GC_SECTOR_SIZE;
}

void gc_env_submit_io(struct gc_disks *disks, const struct gc_io *io,
		      struct gc_completion *completion)
{
	gc_might_sleep(__func__);
	gc_preemption_point();
	backend_of(disks)->io(backend_of(disks), io, completion);
}

/* The program sets the stripe itself, whenever it likes. */
void gc_env_update_stripe(struct gc_disks *disks __maybe_unused)
{
	gc_might_sleep(__func__);
}

void gc_env_shorten(struct gc_request *request, u32 sectors)
{
	user_request(request)->accepted = sectors;
}

void gc_env_copy_from_request(struct gc_request *request, u32 offset, void *to, u32 sectors)
{
	const void *from = request_sector(request, offset);

	if (from)
		memcpy(to, from, (size_t)sectors * GC_SECTOR_SIZE);
}

struct gc_owner gc_env_get_owner(struct gc_request *request __maybe_unused)
{
	return (struct gc_owner){ gc_runtime_hooks.cgroup ? gc_runtime_hooks.cgroup() : NULL, 0 };
}

void gc_env_put_owner(struct gc_owner owner __maybe_unused)
{
}

void gc_env_copy_to_request(struct gc_request *request, u32 offset, const void *from, u32 sectors)
{
	void *to = request_sector(request, offset);

	if (to)
		memcpy(to, from, (size_t)sectors * GC_SECTOR_SIZE);
}

u32 gc_env_request_crc(struct gc_request *request, u32 offset, u32 seed)
{
	return gc_crc32c(seed, request_sector(request, offset), GC_BLOCK_SIZE);
}

bool gc_env_snapshot(struct gc_request *request, u32 offset, u32 blocks, u32 *checksums)
{
	char *snapshot = gc_env_alloc_nowait((size_t)blocks * GC_BLOCK_SIZE);

	if (!snapshot)
		return false;
	gc_env_copy_from_request(request, offset, snapshot, gc_sectors(blocks));
	for (size_t i = 0; i < blocks; i++)
		WRITE_ONCE(checksums[i], gc_checksum(snapshot + i * GC_BLOCK_SIZE));
	user_request(request)->snapshot = snapshot;
	return true;
}

void gc_env_snapshot_drop(struct gc_request *request)
{
	gc_env_free(user_request(request)->snapshot);
	user_request(request)->snapshot = NULL;
}

void gc_env_complete(struct gc_request *request, int error)
{
	gc_might_sleep(__func__);
	user_request(request)->done(user_request(request), error);
}

void gc_env_warn(struct gc_disks *disks, const char *format, ...)
{
	struct gc_backend *backend = backend_of(disks);
	char message[256];
	va_list arguments;

	if (!backend->warn)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	backend->warn(backend, message);
}

void gc_env_state_changed(struct gc_disks *disks)
{
	struct gc_backend *backend = backend_of(disks);

	if (backend->state_changed)
		backend->state_changed(backend);
}

void gc_trace(struct gc_disks *disks __maybe_unused, unsigned int event, u64 sector, u32 sectors)
{
	if (gc_runtime_hooks.trace)
		gc_runtime_hooks.trace(event, sector, sectors);
}
