// SPDX-License-Identifier: GPL-2.0
#include "files/placement.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "blockdev/topology.h"

/* @part is on @device for now, and moves down until that is the volume. */
struct descent {
	struct placement *placement;
	dev_t volume, device;
	struct segment part;
	bool known;
};

static bool descend(struct descent descent);

static bool parse_linear(const struct mapper_target *target, dev_t *lower, uint64_t *sector)
{
	char device[32], offset[32];
	int words = 0;

	if (!strcmp(target->type, "linear"))
		words = sscanf(target->parameters, "%31s %31s", device, offset);
	else if (!strcmp(target->type, "crypt"))
		words = sscanf(target->parameters, "%*s %*s %*s %31s %31s", device, offset);
	return words == 2 && sysfs_parse_device(device, lower) && text_parse_number(offset, sector);
}

static void follow_target(const struct mapper_target *target, void *context)
{
	struct descent *upper = context, lower = *upper;
	uint64_t first = target->start * GC_SECTOR_SIZE, sector;
	uint64_t from = MAX(first, upper->part.on_volume);
	uint64_t to = MIN(first + target->sectors * GC_SECTOR_SIZE,
			  upper->part.on_volume + upper->part.length);

	if (from >= to)
		return;
	if (!parse_linear(target, &lower.device, &sector)) {
		upper->known = false;
		return;
	}
	lower.part.start += from - upper->part.on_volume;
	lower.part.length = to - from;
	lower.part.on_volume = sector * GC_SECTOR_SIZE + (from - first);
	upper->known &= descend(lower);
}

/* A dm device has no partitions of the kernel's, unless 'losetup -P' gives it some. */
static dev_t under_loop(dev_t device)
{
	char path[PATH_MAX];
	struct stat status;

	if (!sysfs_read(device, "loop/backing_file", path, sizeof(path)) || stat(path, &status))
		return 0;
	return S_ISBLK(status.st_mode) ? status.st_rdev : 0;
}

static bool descend(struct descent descent)
{
	struct placement *placement = descent.placement;
	dev_t disk = sysfs_whole_disk(descent.device), looped = under_loop(descent.device);

	if (descent.device == descent.volume) {
		placement->segments =
			cli_grow(placement->segments, placement->count, sizeof(descent.part));
		placement->segments[placement->count++] = descent.part;
		return true;
	}
	if (!topology_contains(descent.device, descent.volume))
		return true;
	if (disk) {
		descent.part.on_volume += sysfs_number(descent.device, "start") * GC_SECTOR_SIZE;
		descent.device = disk;
		return descend(descent);
	}
	if (looped) {
		descent.part.on_volume += sysfs_number(descent.device, "loop/offset");
		descent.device = looped;
		return descend(descent);
	}
	descent.known = true;
	return !mapper_table(descent.device, follow_target, &descent) && descent.known;
}

bool placement_find(struct placement *placement, dev_t device, const struct volume *volume)
{
	*placement = (struct placement){ .volume_blocks = volume->sectors / GC_BLOCK_SECTORS };
	return descend((struct descent){
		.placement = placement,
		.volume = volume->info.number,
		.device = device,
		.part.length = sysfs_number(device, "size") * GC_SECTOR_SIZE,
	});
}

uint64_t placement_add(const struct placement *placement, struct blockset *set, uint64_t start,
		       uint64_t length)
{
	uint64_t elsewhere = length;

	for (size_t i = 0; i < placement->count && elsewhere; i++) {
		const struct segment *segment = &placement->segments[i];
		uint64_t from = MAX(start, segment->start);
		uint64_t to = MIN(start + length, segment->start + segment->length);
		uint64_t at = segment->on_volume + (from - segment->start);

		if (from >= to)
			continue;
		/* A partial block at the volume's end is never cached. */
		blockset_add(
			set, at / GC_BLOCK_SIZE,
			MIN(placement->volume_blocks, howmany(at + (to - from), GC_BLOCK_SIZE)));
		elsewhere -= to - from;
	}
	return elsewhere;
}
