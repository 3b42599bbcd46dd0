// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "arrays.h"

#define RESCAN_SECONDS 5
/* A start takes as long as the array's slowest I/O. After this long, there was none. */
#define START_LIMIT_MS 5000

static void replace_topology(struct gc_arrays *arrays, enum gc_dev dev, struct gc_topology *found)
{
	struct gc_topology *topology = &arrays->under[dev];
	LIST_HEAD(old);

	/* Only the old files know of a change from before the new ones were opened. */
	gc_arrays_are_steady(arrays);
	mutex_lock(&arrays->lock);
	list_splice_init(&topology->arrays, &old);
	list_splice_init(&found->arrays, &topology->arrays);
	topology->on_array = found->on_array;
	/* As by pvmove. */
	if (dev == GC_ORIGIN && topology->layers != found->layers)
		WRITE_ONCE(arrays->disks->array_start_known, false);
	topology->layers = found->layers;
	WRITE_ONCE(arrays->present[dev], !list_empty(&topology->arrays));
	if (dev == GC_SSD)
		WRITE_ONCE(arrays->disks->ssd_mirrored, found->may_be_mirrored);
	mutex_unlock(&arrays->lock);
	list_splice(&old, &found->arrays);
	gc_topology_release(found);
}

int gc_arrays_scan(struct gc_arrays *arrays)
{
	unsigned int scope = memalloc_noio_save();
	int error = 0;

	for (int dev = 0; dev < GC_DEV_COUNT && !error; dev++) {
		struct gc_topology found;

		error = gc_topology_scan(&found, arrays->bdev[dev]->bd_dev);
		if (!error)
			replace_topology(arrays, dev, &found);
	}
	memalloc_noio_restore(scope);
	gc_arrays_update_stripe(arrays);
	gc_arrays_are_steady(arrays);
	queue_delayed_work(system_long_wq, &arrays->rescan, RESCAN_SECONDS * HZ);
	return error;
}

/* If it fails, what was found before stays. */
static void rescan(struct work_struct *work)
{
	gc_arrays_scan(container_of(work, struct gc_arrays, rescan.work));
}

void gc_arrays_init(struct gc_arrays *arrays, struct gc_disks *disks,
		    struct block_device *const *bdev)
{
	arrays->disks = disks;
	arrays->bdev = bdev;
	mutex_init(&arrays->lock);
	INIT_DELAYED_WORK(&arrays->rescan, rescan);
	for (int dev = 0; dev < GC_DEV_COUNT; dev++)
		INIT_LIST_HEAD(&arrays->under[dev].arrays);
}

void gc_arrays_exit(struct gc_arrays *arrays)
{
	cancel_delayed_work_sync(&arrays->rescan);
	for (int dev = 0; dev < GC_DEV_COUNT; dev++)
		gc_topology_release(&arrays->under[dev]);
}

/* Good enough to cut writes by. Plain disks report an optimal size too, which is no stripe. */
static u32 hinted_stripe_blocks(struct block_device *bdev)
{
	unsigned int stripe = bdev_io_opt(bdev), chunk = bdev_io_min(bdev);

	if (chunk <= GC_BLOCK_SIZE || stripe <= chunk || stripe % chunk || chunk % GC_BLOCK_SIZE)
		return 0;
	return stripe / GC_BLOCK_SIZE;
}

/* sysfs does not say where a dm device lies on the one beneath, so that takes a message. */
static u64 start_on_array(const struct gc_arrays *arrays)
{
	if (arrays->under[GC_ORIGIN].on_array)
		return get_start_sect(arrays->bdev[GC_ORIGIN]);
	return READ_ONCE(arrays->disks->array_start_known) ? READ_ONCE(arrays->disks->array_start) :
							     U64_MAX;
}

void gc_arrays_update_stripe(struct gc_arrays *arrays)
{
	struct gc_stripe stripe = { .blocks = hinted_stripe_blocks(arrays->bdev[GC_ORIGIN]) };
	const struct gc_md *md;
	u64 blocks, start;

	mutex_lock(&arrays->lock);
	md = list_first_entry_or_null(&arrays->under[GC_ORIGIN].arrays, struct gc_md, link);
	blocks = md ? gc_md_stripe_bytes(md) / GC_BLOCK_SIZE : 0;
	start = start_on_array(arrays);
	if (blocks && blocks <= U32_MAX / 2) {
		stripe.blocks = blocks;
		if (start % GC_BLOCK_SECTORS == 0) {
			stripe.offset = start / GC_BLOCK_SECTORS % blocks;
			stripe.may_pad = gc_md_tolerates_padding(md);
		}
	}
	gc_set_stripe(arrays->disks, stripe);
	mutex_unlock(&arrays->lock);
}

bool gc_arrays_are_steady(struct gc_arrays *arrays)
{
	u64 shape = 0;
	struct gc_md *md;
	bool steady;

	mutex_lock(&arrays->lock);
	for (int dev = 0; dev < GC_DEV_COUNT; dev++) {
		list_for_each_entry(md, &arrays->under[dev].arrays, link) {
			if (gc_md_may_be_starting(md))
				arrays->unsure_until_ms = gc_env_now_ms() + START_LIMIT_MS;
			shape = gc_md_hash_shape(md, shape);
		}
	}
	if (shape != arrays->shape) {
		arrays->shape = shape;
		arrays->unsure_until_ms = 0;
		WRITE_ONCE(arrays->shape_changes, arrays->shape_changes + 1);
	}
	steady = gc_env_now_ms() >= arrays->unsure_until_ms;
	mutex_unlock(&arrays->lock);
	return steady;
}
