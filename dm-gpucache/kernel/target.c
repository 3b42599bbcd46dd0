// SPDX-License-Identifier: GPL-2.0
/* The dm target, which docs/reference/target.md describes. */
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "bio.h"
#include "control/table.h"

/* As much as a bio can hold. */
#define MAX_DISCARD_SECTORS (UINT_MAX >> SECTOR_SHIFT)
#define REPLY_SIZE 4096

struct gc_target {
	struct gc_volume *volume;
	struct dm_dev *ssd, *origin;
	struct gc_table table; /* without its paths */
};

static struct gc_target *target_of(struct dm_target *ti)
{
	return ti->private;
}

static void gpucache_dtr(struct dm_target *ti)
{
	struct gc_target *target = target_of(ti);

	if (target->volume)
		gc_volume_put(target->volume, ti);
	if (target->origin)
		dm_put_device(ti, target->origin);
	if (target->ssd)
		dm_put_device(ti, target->ssd);
	kfree(target);
}

static int refuse(struct dm_target *ti, int error, const char *reason)
{
	ti->error = (char *)reason;
	return error;
}

static bool is_writable(struct dm_target *ti)
{
	return dm_table_get_mode(ti->table) & GC_OPEN_WRITE;
}

static int open_devices(struct dm_target *ti, struct gc_target *target)
{
	/* Even the cache of a read-only volume writes its SSD. */
	int error = dm_get_device(ti, target->table.ssd,
				  dm_table_get_mode(ti->table) | GC_OPEN_WRITE, &target->ssd);

	if (error)
		return refuse(ti, error, "Cannot open the SSD; is it there, and not in use?");
	error = dm_get_device(ti, target->table.origin, dm_table_get_mode(ti->table),
			      &target->origin);
	if (error)
		return refuse(ti, error, "Cannot open the origin; is it there, and not in use?");
	/* The block layer would only warn, and then write. */
	if (bdev_read_only(target->ssd->bdev))
		return refuse(ti, -EACCES, "The SSD is read-only");
	if (is_writable(ti) && bdev_read_only(target->origin->bdev))
		return refuse(ti, -EACCES, "The origin is read-only, and the table is not");
	if (ti->len > bdev_nr_sectors(target->origin->bdev))
		return refuse(ti, -EINVAL, "The table is longer than the origin");
	return 0;
}

static int check_cache(struct dm_target *ti, struct gc_target *target)
{
	const struct gc_super *super = &target->volume->report.super;

	if (target->table.has_uuid && memcmp(target->table.uuid, super->uuid, GC_UUID_SIZE))
		return refuse(ti, -ENXIO, "The SSD holds another cache than the table's uuid");
	if (is_writable(ti) == !!(super->flags & GC_SUPER_READ_ONLY_ORIGIN))
		return refuse(
			ti, -EINVAL,
			"The table must be read-only for a cache of a read-only origin, and only then");
	if (!gc_fits(target->volume->cache, ti->len))
		return refuse(ti, gc_error_errno(GC_ORIGIN_TOO_SMALL),
			      gc_error_text(GC_ORIGIN_TOO_SMALL));
	return 0;
}

static int construct(struct dm_target *ti, struct gc_target *target, unsigned int argc, char **argv)
{
	const char *mistake = gc_table_parse(argc, argv, &target->table);
	struct gc_volume *volume;
	int error;

	if (mistake)
		return refuse(ti, -EINVAL, mistake);
	error = open_devices(ti, target);
	target->table.ssd = NULL;
	target->table.origin = NULL;
	if (error)
		return error;
	volume = gc_volume_get(ti, target->ssd->bdev, target->origin->bdev);
	if (IS_ERR(volume))
		return PTR_ERR(volume);
	target->volume = volume;
	error = check_cache(ti, target);
	return error ? error : dm_set_target_max_io_len(ti, GC_BOUNDARY_SECTORS);
}

static int gpucache_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	int error;

	ti->private = kzalloc(sizeof(struct gc_target), GFP_KERNEL);
	if (!ti->private)
		return refuse(ti, -ENOMEM, "Out of memory");
	ti->per_io_data_size = sizeof(struct gc_bio);
	ti->num_flush_bios = 1;
	ti->flush_supported = true;
	ti->num_discard_bios = 1;
	ti->discards_supported = true;
	ti->limit_swap_bios = true;
	error = construct(ti, target_of(ti), argc, argv);
	if (error)
		gpucache_dtr(ti);
	return error;
}

static int gpucache_map(struct dm_target *ti, struct bio *bio)
{
	return gc_bio_map(target_of(ti)->volume, bio);
}

static int gpucache_end_io(struct dm_target *ti, struct bio *bio, blk_status_t *status)
{
	return gc_bio_end(target_of(ti)->volume, bio, *status);
}

static int gpucache_preresume(struct dm_target *ti)
{
	struct gc_target *target = target_of(ti);

	return gc_volume_start(target->volume, ti, target->table.accept_changed_origin);
}

static void gpucache_postsuspend(struct dm_target *ti)
{
	gc_volume_stop(target_of(ti)->volume);
}

static void emit_table(const struct gc_target *target, char *result, unsigned int maxlen)
{
	const struct gc_table *table = &target->table;
	unsigned int sz = 0;

	DMEMIT("%s %s", target->ssd->name, target->origin->name);
	if (table->has_uuid || table->accept_changed_origin)
		DMEMIT(" %d", table->has_uuid + table->accept_changed_origin);
	if (table->has_uuid)
		DMEMIT(" uuid=%*phN", GC_UUID_SIZE, table->uuid);
	if (table->accept_changed_origin)
		DMEMIT(" accept_changed_origin");
}

static void gpucache_status(struct dm_target *ti, status_type_t type, unsigned int flags,
			    char *result, unsigned int maxlen)
{
	struct gc_status status;

	*result = '\0';
	if (type == STATUSTYPE_TABLE) {
		emit_table(target_of(ti), result, maxlen);
	} else if (type == STATUSTYPE_INFO) {
		gc_env_update_stripe(&target_of(ti)->volume->disks);
		gc_get_status(target_of(ti)->volume->cache, &status);
		gc_status_format(&status, result, maxlen);
	}
}

static int run_message(struct gc_volume *volume, unsigned int argc, char **argv, char *reply)
{
	int error;

	/* Another message, or a suspend, may be waiting for just this one. */
	if (!strcmp(argv[0], "retire"))
		return gc_message(volume->cache, argc, argv, reply, REPLY_SIZE);
	error = mutex_lock_killable(&volume->control);
	if (error)
		return error;
	if (volume->started) {
		error = gc_message(volume->cache, argc, argv, reply, REPLY_SIZE);
	} else {
		strscpy(reply, "The cache is suspended; resume it first", REPLY_SIZE);
		error = -EBUSY;
	}
	mutex_unlock(&volume->control);
	return error;
}

static int gpucache_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
			    unsigned int maxlen)
{
	struct gc_volume *volume = target_of(ti)->volume;
	/* @result is the buffer that @argv points into. */
	char *reply = kzalloc(REPLY_SIZE, GFP_NOIO);
	int outcome;

	if (!reply)
		return -ENOMEM;
	outcome = run_message(volume, argc, argv, reply);
	if (outcome) {
		gc_env_warn(&volume->disks, "%s", reply);
	} else if (*reply) {
		strscpy(result, reply, maxlen);
		outcome = 1;
	}
	kfree(reply);
	return outcome;
}

/* The origin alone: the volume keeps its sector size and RAID hints whatever the SSD's are. */
static int gpucache_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	return fn(ti, target_of(ti)->origin, 0, ti->len, data);
}

static void gpucache_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	struct gc_target *target = target_of(ti);

	/* Each device splits what it must. The origin's limit would cut hits, and even blocks. */
	limits->max_hw_sectors = GC_BOUNDARY_SECTORS;
	limits->max_sectors = GC_BOUNDARY_SECTORS;
	limits->max_dev_sectors = 0;
	gc_forget_user_limit(limits);
	limits->max_hw_discard_sectors = MAX_DISCARD_SECTORS;
	limits->max_discard_sectors = MAX_DISCARD_SECTORS;
	if (!gc_bdev_discards(target->origin->bdev) ||
	    limits->discard_granularity < GC_BLOCK_SIZE) {
		limits->discard_granularity = GC_BLOCK_SIZE;
		limits->discard_alignment = 0;
	}
	gc_take_nowait_from(target->ssd->bdev, limits);
	if (gc_bdev_needs_stable_writes(target->ssd->bdev))
		gc_ask_for_stable_writes(ti, limits);
}

static struct target_type gpucache_target = {
	.name = "gpucache",
	.version = { 1, 0, 0 },
	.features = DM_TARGET_SINGLETON | DM_TARGET_NOWAIT,
	.module = THIS_MODULE,
	.ctr = gpucache_ctr,
	.dtr = gpucache_dtr,
	.map = gpucache_map,
	.end_io = gpucache_end_io,
	.preresume = gpucache_preresume,
	.postsuspend = gpucache_postsuspend,
	.status = gpucache_status,
	.message = gpucache_message,
	.iterate_devices = gpucache_iterate_devices,
	.io_hints = gpucache_io_hints,
};

static int __init gpucache_init(void)
{
	int error = gc_sysfs_init();

	if (error)
		return error;
	error = gc_power_init();
	if (error)
		goto exit_sysfs;
	error = gc_proc_init();
	if (error)
		goto exit_power;
	gc_crc_init();
	error = dm_register_target(&gpucache_target);
	if (!error)
		return 0;
	gc_crc_exit();
	gc_proc_exit();
exit_power:
	gc_power_exit();
exit_sysfs:
	gc_sysfs_exit();
	return error;
}

static void __exit gpucache_exit(void)
{
	dm_unregister_target(&gpucache_target);
	gc_crc_exit();
	gc_proc_exit();
	gc_power_exit();
	gc_sysfs_exit();
}

static unsigned int format = GC_FORMAT_VERSION;
module_param(format, uint, 0444);
MODULE_PARM_DESC(format,
		 "The latest on-SSD format that it reads; for the tools, and not to be set");

module_init(gpucache_init);
module_exit(gpucache_exit);
MODULE_DESCRIPTION("Device-mapper target that caches a RAID volume on an SSD");
MODULE_VERSION(GC_VERSION);
MODULE_LICENSE("GPL");
