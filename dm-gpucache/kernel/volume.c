// SPDX-License-Identifier: GPL-2.0
#include <linux/kobject.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "bio.h"

static LIST_HEAD(volumes);
static DEFINE_MUTEX(volumes_lock);

void gc_env_warn(struct gc_disks *disks, const char *format, ...)
{
	struct va_format message = { .fmt = format };
	va_list arguments;

	va_start(arguments, format);
	message.va = &arguments;
	DMWARN_LIMIT("%s: %pV", dm_device_name(gc_volume_of(disks)->md), &message);
	va_end(arguments);
}

void gc_env_update_stripe(struct gc_disks *disks)
{
	gc_arrays_update_stripe(&gc_volume_of(disks)->arrays);
}

void gc_env_state_changed(struct gc_disks *disks)
{
	schedule_work(&gc_volume_of(disks)->event_work);
}

static void send_event(struct work_struct *work)
{
	struct gc_volume *volume = container_of(work, struct gc_volume, event_work);
	char state[32], *environment[] = { state, NULL };
	/* A resume waits for the lock, and reclaim may wait for the resume. */
	unsigned int scope = memalloc_noio_save();
	struct gc_status status;

	mutex_lock(&volume->event_lock);
	if (volume->table) {
		gc_get_status(volume->cache, &status);
		snprintf(state, sizeof(state), "GPUCACHE_STATE=%s", gc_state_name(status.state));
		dm_table_event(volume->table);
		kobject_uevent_env(&disk_to_dev(dm_disk(volume->md))->kobj, KOBJ_CHANGE,
				   environment);
	}
	mutex_unlock(&volume->event_lock);
	memalloc_noio_restore(scope);
}

static u32 buffer_mask(struct block_device *ssd, struct block_device *origin)
{
	u32 mask = queue_dma_alignment(bdev_get_queue(ssd));

	if (bdev_logical_block_size(ssd) > bdev_logical_block_size(origin))
		return mask | (bdev_logical_block_size(ssd) - 1);
	return mask > queue_dma_alignment(bdev_get_queue(origin)) ? mask : 0;
}

static void describe_disks(struct gc_volume *volume, sector_t length)
{
	struct block_device *ssd = volume->bdev[GC_SSD], *origin = volume->bdev[GC_ORIGIN];
	struct gc_disks *disks = &volume->disks;

	disks->ssd_sectors = bdev_nr_sectors(ssd);
	disks->origin_sectors = length;
	disks->ssd_sector_size = bdev_logical_block_size(ssd);
	disks->origin_sector_size = bdev_logical_block_size(origin);
	disks->ssd_volatile = gc_bdev_has_write_cache(ssd);
	disks->origin_discards = gc_bdev_discards(origin);
	volume->buffer_mask = buffer_mask(ssd, origin);
}

static void destroy(struct gc_volume *volume)
{
	cancel_work_sync(&volume->event_work);
	if (volume->cache)
		gc_close(volume->cache);
	gc_jobs_exit(&volume->jobs);
	gc_io_exit(volume);
	gc_arrays_exit(&volume->arrays);
	kfree(volume);
}

static int refuse(struct dm_target *ti, enum gc_error err)
{
	ti->error = (char *)gc_error_text(err);
	return gc_error_errno(err);
}

static struct gc_volume *add(struct dm_target *ti, struct block_device *ssd,
			     struct block_device *origin)
{
	struct gc_volume *volume = kzalloc(sizeof(*volume), GFP_KERNEL);

	lockdep_assert_held(&volumes_lock);
	if (!volume)
		return ERR_PTR(refuse(ti, GC_NO_MEMORY));
	volume->md = dm_table_get_md(ti->table);
	volume->bdev[GC_SSD] = ssd;
	volume->bdev[GC_ORIGIN] = origin;
	mutex_init(&volume->control);
	mutex_init(&volume->event_lock);
	gc_bios_init(volume);
	INIT_WORK(&volume->event_work, send_event);
	gc_arrays_init(&volume->arrays, &volume->disks, volume->bdev);
	describe_disks(volume, ti->len);
	list_add(&volume->link, &volumes);
	return volume;
}

/* Until a later look succeeds, the SSD counts as a mirror, and no stripe is padded. */
static void look_for_arrays(struct gc_volume *volume)
{
	int error;

	volume->disks.ssd_mirrored = true;
	error = gc_arrays_scan(&volume->arrays);
	if (error)
		gc_env_warn(
			&volume->disks,
			"cannot see in sysfs what the devices are built on (error %d); do not reshape an array under them",
			error);
}

/* Outside the list's lock, since it may take long. dm loads one table of a device at a time. */
static enum gc_error open_cache(struct gc_volume *volume)
{
	u64 memory_limit = (u64)si_mem_available() * PAGE_SIZE / 8 * 7;
	enum gc_error err;
	struct gc_cache *cache;

	if (gc_io_init(volume) || gc_jobs_init(&volume->jobs))
		return GC_NO_MEMORY;
	look_for_arrays(volume);
	err = gc_open(&volume->disks, memory_limit, &volume->report, &cache);
	mutex_lock(&volumes_lock);
	volume->cache = cache;
	mutex_unlock(&volumes_lock);
	return err;
}

static bool share_sectors(struct block_device *a, struct block_device *b)
{
	return a->bd_disk == b->bd_disk &&
	       get_start_sect(a) < get_start_sect(b) + bdev_nr_sectors(b) &&
	       get_start_sect(b) < get_start_sect(a) + bdev_nr_sectors(a);
}

static bool uses(const struct gc_volume *volume, struct block_device *bdev)
{
	return share_sectors(volume->bdev[GC_SSD], bdev) ||
	       share_sectors(volume->bdev[GC_ORIGIN], bdev);
}

/* All dm devices are one holder to the block layer, so it would let two of them in. */
static struct gc_volume *find(struct dm_target *ti, struct block_device *ssd,
			      struct block_device *origin)
{
	struct gc_volume *volume;

	lockdep_assert_held(&volumes_lock);
	if (share_sectors(ssd, origin)) {
		ti->error = "The SSD and the origin are the same device, or overlap";
		return ERR_PTR(-EINVAL);
	}
	list_for_each_entry(volume, &volumes, link) {
		if (volume->md == dm_table_get_md(ti->table) && volume->bdev[GC_SSD] == ssd &&
		    volume->bdev[GC_ORIGIN] == origin)
			return volume;
		if (uses(volume, ssd) || uses(volume, origin)) {
			ti->error = "A device belongs to a loaded cache; remove that first";
			return ERR_PTR(-EBUSY);
		}
	}
	return NULL;
}

struct gc_volume *gc_volume_get(struct dm_target *ti, struct block_device *ssd,
				struct block_device *origin)
{
	struct gc_volume *volume;
	enum gc_error err;

	mutex_lock(&volumes_lock);
	volume = find(ti, ssd, origin);
	if (!volume)
		volume = add(ti, ssd, origin);
	if (!IS_ERR(volume))
		volume->tables++;
	mutex_unlock(&volumes_lock);
	if (IS_ERR(volume) || volume->cache)
		return volume;
	err = open_cache(volume);
	if (!err)
		return volume;
	gc_volume_put(volume, ti);
	return ERR_PTR(refuse(ti, err));
}

void gc_volume_put(struct gc_volume *volume, struct dm_target *ti)
{
	bool last;

	mutex_lock(&volume->event_lock);
	if (volume->table == ti->table)
		volume->table = NULL;
	mutex_unlock(&volume->event_lock);

	mutex_lock(&volumes_lock);
	last = !--volume->tables;
	if (last)
		list_del(&volume->link);
	mutex_unlock(&volumes_lock);
	if (last) {
		gc_volume_stop(volume);
		destroy(volume);
	}
}

int gc_volume_start(struct gc_volume *volume, struct dm_target *ti, bool accept_changed_origin)
{
	/* Reclaim could write to this very device, which is suspended. */
	unsigned int scope = memalloc_noio_save();
	enum gc_error err = GC_OK;

	mutex_lock(&volume->event_lock);
	volume->table = ti->table;
	mutex_unlock(&volume->event_lock);

	mutex_lock(&volume->control);
	if (!volume->started) {
		describe_disks(volume, ti->len);
		gc_env_update_stripe(&volume->disks);
		err = gc_start(volume->cache, accept_changed_origin);
		volume->started = !err;
	}
	mutex_unlock(&volume->control);
	memalloc_noio_restore(scope);
	if (err)
		DMERR("%s: %s", dm_device_name(volume->md), gc_error_text(err));
	return gc_error_errno(err);
}

void gc_volume_stop(struct gc_volume *volume)
{
	unsigned int scope = memalloc_noio_save();

	mutex_lock(&volume->control);
	if (volume->started)
		gc_stop(volume->cache);
	volume->started = false;
	mutex_unlock(&volume->control);
	memalloc_noio_restore(scope);
}

bool gc_volumes_exist(void)
{
	bool any;

	mutex_lock(&volumes_lock);
	any = !list_empty(&volumes);
	mutex_unlock(&volumes_lock);
	return any;
}

int gc_volumes_visit(int (*visit)(struct gc_volume *volume, void *arg), void *arg)
{
	int error = mutex_lock_killable(&volumes_lock);
	struct gc_volume *volume;

	if (error)
		return error;
	list_for_each_entry(volume, &volumes, link)
		if (!error && READ_ONCE(volume->table))
			error = visit(volume, arg);
	mutex_unlock(&volumes_lock);
	return error;
}

void gc_volumes_pause_writeback(void)
{
	u64 deadline = gc_env_now_ms() + GC_PAUSE_LIMIT_MS;
	struct gc_volume *volume;

	mutex_lock(&volumes_lock);
	list_for_each_entry(volume, &volumes, link)
		if (volume->cache)
			volume->paused_for_power = !gc_pause_writeback(volume->cache, true);
	list_for_each_entry(volume, &volumes, link)
		if (volume->cache && !gc_await_writeback(volume->cache, deadline))
			gc_env_warn(&volume->disks,
				    "a device does not answer; not waiting for writeback");
	mutex_unlock(&volumes_lock);
}

void gc_volumes_resume_writeback(void)
{
	struct gc_volume *volume;

	mutex_lock(&volumes_lock);
	list_for_each_entry(volume, &volumes, link) {
		if (volume->paused_for_power)
			gc_pause_writeback(volume->cache, false);
		volume->paused_for_power = false;
	}
	mutex_unlock(&volumes_lock);
}
