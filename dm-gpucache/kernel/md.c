// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/slab.h>
#include <linux/xxhash.h>

#include "md.h"

static const char *const file_names[GC_MD_FILE_COUNT] = {
	[GC_MD_LEVEL] = "md/level",
	[GC_MD_RAID_DISKS] = "md/raid_disks",
	[GC_MD_CHUNK_SIZE] = "md/chunk_size",
	[GC_MD_LAYOUT] = "md/layout",
	[GC_MD_RESHAPE_POSITION] = "md/reshape_position",
	[GC_MD_SYNC_ACTION] = "md/sync_action",
	[GC_MD_DEGRADED] = "md/degraded",
	[GC_MD_CONSISTENCY_POLICY] = "md/consistency_policy",
};

void gc_md_close(struct gc_md *md)
{
	for (int i = 0; i < GC_MD_FILE_COUNT; i++)
		if (md->files[i])
			fput(md->files[i]);
	kfree(md);
}

static int open_file(struct gc_md *md, const char *folder, enum gc_md_file which)
{
	struct file *file = gc_sysfs_open(folder, file_names[which]);
	char value[GC_SYSFS_VALUE_SIZE];
	int error;

	if (IS_ERR(file))
		return PTR_ERR(file);
	md->files[which] = file;
	error = gc_sysfs_read(file, value);
	if (which == GC_MD_SYNC_ACTION)
		md->was_frozen = !strcmp(value, "frozen");
	return error;
}

struct gc_md *gc_md_open(const char *folder)
{
	struct gc_md *md = kzalloc(sizeof(*md), GFP_KERNEL);
	int error;

	if (!md)
		return ERR_PTR(-ENOMEM);
	error = open_file(md, folder, GC_MD_LEVEL);
	for (int i = GC_MD_LEVEL + 1; i < GC_MD_FILE_COUNT && !error && md->files[GC_MD_LEVEL]; i++)
		error = open_file(md, folder, i);
	if (!error && md->files[GC_MD_LEVEL])
		return md;
	gc_md_close(md);
	return error ? ERR_PTR(error) : NULL;
}

static bool says(const struct gc_md *md, enum gc_md_file which, const char *text)
{
	char value[GC_SYSFS_VALUE_SIZE];

	gc_sysfs_read(md->files[which], value);
	return !strcmp(value, text);
}

/* 0 if it is none, as "4 (3)" during a reshape. */
static u32 number_in(const struct gc_md *md, enum gc_md_file which)
{
	char value[GC_SYSFS_VALUE_SIZE];
	u32 number;

	gc_sysfs_read(md->files[which], value);
	return kstrtou32(value, 10, &number) ? 0 : number;
}

static bool is_reshaping(const struct gc_md *md)
{
	return !says(md, GC_MD_RESHAPE_POSITION, "none");
}

bool gc_md_is_redundant(const struct gc_md *md)
{
	return !says(md, GC_MD_LEVEL, "raid0") && !says(md, GC_MD_LEVEL, "linear");
}

static u32 parity_disks(const struct gc_md *md)
{
	if (says(md, GC_MD_LEVEL, "raid5") || says(md, GC_MD_LEVEL, "raid4"))
		return 1;
	return says(md, GC_MD_LEVEL, "raid6") ? 2 : 0;
}

u64 gc_md_stripe_bytes(const struct gc_md *md)
{
	u32 parity = parity_disks(md), disks = number_in(md, GC_MD_RAID_DISKS);

	/* With one data disk, parity is a copy. */
	if (!parity || disks < parity + 2 || is_reshaping(md))
		return 0;
	return (u64)number_in(md, GC_MD_CHUNK_SIZE) * (disks - parity);
}

/*
 * The partial parity log covers only what is not being written. And with a disk missing, a cut in a
 * stripe's write spoils that disk's chunk, which is then in no other place if it was padding.
 */
bool gc_md_tolerates_padding(const struct gc_md *md)
{
	return says(md, GC_MD_DEGRADED, "0") && !says(md, GC_MD_CONSISTENCY_POLICY, "ppl");
}

/*
 * mdadm freezes an array before it starts a reshape. md thaws it, switches its geometry, and shows
 * the reshape only once its I/O has drained. Until then it looks like any array that has gone idle.
 */
bool gc_md_may_be_starting(struct gc_md *md)
{
	struct file *file = md->files[GC_MD_SYNC_ACTION];
	char action[GC_SYSFS_VALUE_SIZE];

	if (!md->was_frozen && !gc_sysfs_has_changed(file))
		return false;
	gc_sysfs_read(file, action);
	md->was_frozen = !strcmp(action, "frozen");
	return !strcmp(action, "idle") && parity_disks(md);
}

u64 gc_md_hash_shape(const struct gc_md *md, u64 hash)
{
	char value[GC_SYSFS_VALUE_SIZE];

	hash += is_reshaping(md);
	for (int i = GC_MD_RAID_DISKS; i <= GC_MD_LAYOUT; i++) {
		gc_sysfs_read(md->files[i], value);
		hash = xxh64(value, strlen(value), hash);
	}
	return hash;
}
