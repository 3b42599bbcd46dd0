// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/slab.h>
#include <linux/xxhash.h>

#include "md.h"

static const char *const file_names[] = {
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

static int open_file(struct gc_md *md, const char *folder, enum gc_md_file which, const char *name)
{
	struct file *file = gc_sysfs_open(folder, name);
	char value[GC_SYSFS_VALUE_SIZE];

	if (IS_ERR(file))
		return PTR_ERR(file);
	md->files[which] = file;
	return gc_sysfs_read(file, value);
}

static int open_files(struct gc_md *md, const char *folder)
{
	/* Two members may be missing. */
	static const char *const offsets[] = { "md/rd0/new_offset", "md/rd1/new_offset",
					       "md/rd2/new_offset" };
	int error = 0;

	for (int i = 0; i < ARRAY_SIZE(file_names) && !error; i++) {
		error = open_file(md, folder, i, file_names[i]);
		if (!md->files[GC_MD_LEVEL])
			return error;
	}
	for (int i = 0; i < ARRAY_SIZE(offsets) && !error && !md->files[GC_MD_NEW_OFFSET]; i++)
		error = open_file(md, folder, GC_MD_NEW_OFFSET, offsets[i]);
	return error;
}

struct gc_md *gc_md_open(const char *folder)
{
	struct gc_md *md = kzalloc(sizeof(*md), GFP_KERNEL);
	int error;

	if (!md)
		return ERR_PTR(-ENOMEM);
	error = open_files(md, folder);
	if (error || !md->files[GC_MD_LEVEL]) {
		gc_md_close(md);
		return error ? ERR_PTR(error) : NULL;
	}
	md->frozen = says(md, GC_MD_SYNC_ACTION, "frozen");
	md->new_offset = number_in(md, GC_MD_NEW_OFFSET);
	return md;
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
 * mdadm freezes an array before it starts a reshape, and gives the members a new data offset if
 * they have the room. md thaws it, switches its geometry, and shows the reshape only once its I/O
 * has drained. The offset stays for us to see, even if we have missed the freeze.
 */
bool gc_md_may_be_starting(struct gc_md *md)
{
	u32 new_offset = number_in(md, GC_MD_NEW_OFFSET);
	bool prepared = md->frozen || new_offset != md->new_offset;

	md->new_offset = new_offset;
	md->frozen = says(md, GC_MD_SYNC_ACTION, "frozen");
	return prepared && !md->frozen && parity_disks(md) && !is_reshaping(md);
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
