// SPDX-License-Identifier: GPL-2.0
/*
 * A disk for tests, which loses unflushed writes, fails and lags on command.
 *
 * Table:    0 <sectors> testdisk <sector size>
 * Messages: fail read|write|flush|all [<start> <sectors>]
 *           heal
 *           delay <ms>          each request takes up to this long, so they overtake each other
 *           rate <KiB/s>        with no delay, reads and writes then keep their order
 *           ignore_flushes 0|1  and FUA
 *
 * All test disks share one power supply, worked through /sys/module/dm_testdisk/parameters:
 *   seed      chooses what each disk keeps of its unflushed sectors
 *   cut_in    cuts the power before the Nth write, discard or flush from now; 0 cuts it at once
 *   powered   reads 0 after a cut; writing 1 takes the disks back to what survived
 */
#include <linux/device-mapper.h>
#include <linux/hash.h>
#include <linux/module.h>

#include "medium.h"

enum kind {
	READS,
	WRITES,
	FLUSHES,
	KINDS
};

static const char *const kind_names[KINDS] = { "read", "write", "flush" };

struct disk {
	struct list_head link;
	struct medium medium;
	struct {
		sector_t start, end;
	} failing[KINDS];
	unsigned int delay_ms, rate_kb, ignore_flushes;
	u64 busy_until_ns;
	/* Timers of their own would not keep requests in order: the wheel rounds them up unevenly. */
	struct list_head line;
	struct delayed_work turn;
	u64 requests[KINDS], bytes[KINDS], errors;
	sector_t last_write;
	u64 backward_writes;
};

struct disk_io {
	struct delayed_work work;
	struct list_head in_line;
	unsigned long due;
	struct disk *disk;
	u64 flush_begun;
};

/* One lock for all disks makes a cut hit them at the same instant. */
static DEFINE_MUTEX(lock);
static LIST_HEAD(disks);
static struct workqueue_struct *workqueue;
static unsigned int seed, cut_in, powered = 1;

static void cut_power(void)
{
	struct disk *disk;
	u64 number = 0;

	cut_in = 0;
	if (!powered)
		return;
	powered = 0;
	list_for_each_entry(disk, &disks, link)
		medium_cut(&disk->medium, hash_64(seed + (++number << 32), 32));
}

static int set_cut_in(const char *text, const struct kernel_param *param)
{
	int error;

	mutex_lock(&lock);
	error = param_set_uint(text, param);
	if (!error && !cut_in)
		cut_power();
	mutex_unlock(&lock);
	return error;
}

static int set_powered(const char *text, const struct kernel_param *param)
{
	struct disk *disk;

	if (!sysfs_streq(text, "1") || powered)
		return -EINVAL;
	mutex_lock(&lock);
	list_for_each_entry(disk, &disks, link)
		medium_power_on(&disk->medium);
	powered = 1;
	mutex_unlock(&lock);
	return 0;
}

module_param(seed, uint, 0644);
module_param_call(cut_in, set_cut_in, param_get_uint, &cut_in, 0644);
module_param_call(powered, set_powered, param_get_uint, &powered, 0644);

static enum kind kind_of(struct bio *bio)
{
	if (bio->bi_opf & REQ_PREFLUSH)
		return FLUSHES;
	return bio_op(bio) == REQ_OP_READ ? READS : WRITES;
}

static bool must_fail(const struct disk *disk, struct bio *bio)
{
	enum kind kind = kind_of(bio);

	/* A disk that cannot flush cannot honour FUA either. */
	if (disk->failing[FLUSHES].end && op_is_flush(bio->bi_opf))
		return true;
	return bio->bi_iter.bi_sector < disk->failing[kind].end &&
	       bio_end_sector(bio) > disk->failing[kind].start;
}

static void transfer(struct disk *disk, struct bio *bio)
{
	bool fua = (bio->bi_opf & REQ_FUA) && !disk->ignore_flushes;
	struct bvec_iter iter;
	struct bio_vec vec;

	bio_for_each_segment(vec, bio, iter) {
		u64 offset = (u64)iter.bi_sector << SECTOR_SHIFT;
		u8 *data = (u8 *)page_address(vec.bv_page) + vec.bv_offset;

		if (bio_op(bio) == REQ_OP_READ)
			medium_read(&disk->medium, offset, data, vec.bv_len);
		else
			medium_write(&disk->medium, offset, data, vec.bv_len, fua);
	}
}

static blk_status_t execute(struct disk_io *io, struct bio *bio)
{
	struct disk *disk = io->disk;
	enum kind kind = kind_of(bio);

	/* A real driver would refuse these; RAM would hide them. */
	if (WARN_ON_ONCE(((bio->bi_iter.bi_sector << SECTOR_SHIFT) | bio->bi_iter.bi_size) &
			 (disk->medium.sector_size - 1)))
		return BLK_STS_IOERR;
	if (kind != READS && cut_in && !--cut_in)
		cut_power();
	if (must_fail(disk, bio)) {
		disk->errors++;
		return BLK_STS_IOERR;
	}
	disk->requests[kind]++;
	if (kind == FLUSHES) {
		medium_end_flush(&disk->medium, io->flush_begun);
	} else if (bio_op(bio) == REQ_OP_DISCARD) {
		medium_discard(&disk->medium, (u64)bio->bi_iter.bi_sector << SECTOR_SHIFT,
			       bio->bi_iter.bi_size);
	} else {
		disk->bytes[kind] += bio->bi_iter.bi_size;
		transfer(disk, bio);
	}
	return BLK_STS_OK;
}

static void serve(struct disk_io *io)
{
	struct bio *bio = dm_bio_from_per_bio_data(io, sizeof(*io));

	mutex_lock(&lock);
	bio->bi_status = execute(io, bio);
	mutex_unlock(&lock);
	/* As in an interrupt, the callers' completions may not sleep. */
	local_bh_disable();
	bio_endio(bio);
	local_bh_enable();
}

static void serve_alone(struct work_struct *work)
{
	serve(container_of(work, struct disk_io, work.work));
}

/* Returns the first request in line if it is due, and otherwise sets the timer for it. */
static struct disk_io *take_turn(struct disk *disk)
{
	unsigned long now;
	struct disk_io *io;

	mutex_lock(&lock);
	now = jiffies;
	io = list_first_entry_or_null(&disk->line, struct disk_io, in_line);
	if (io && time_before(now, io->due)) {
		mod_delayed_work(workqueue, &disk->turn, io->due - now);
		io = NULL;
	} else if (io) {
		list_del(&io->in_line);
	}
	mutex_unlock(&lock);
	return io;
}

static void serve_line(struct work_struct *work)
{
	struct disk *disk = container_of(work, struct disk, turn.work);
	struct disk_io *io;

	while ((io = take_turn(disk)))
		serve(io);
}

static void enqueue(struct disk_io *io, struct bio *bio, unsigned long lag)
{
	struct disk *disk = io->disk;

	if (disk->rate_kb && !disk->delay_ms && bio_has_data(bio)) {
		io->due = jiffies + lag;
		list_add_tail(&io->in_line, &disk->line);
		queue_delayed_work(workqueue, &disk->turn, lag);
	} else {
		INIT_DELAYED_WORK(&io->work, serve_alone);
		queue_delayed_work(workqueue, &io->work, lag);
	}
}

static unsigned long lag_jiffies(struct disk *disk, struct bio *bio)
{
	u64 now = ktime_get_ns(), lag = 0;

	if (disk->rate_kb && bio_has_data(bio)) {
		disk->busy_until_ns = max(disk->busy_until_ns, now) +
				      bio_sectors(bio) * NSEC_PER_SEC / 2 / disk->rate_kb;
		lag = disk->busy_until_ns - now;
	}
	if (disk->delay_ms)
		lag += prandom_u32_state(&disk->medium.random) % (disk->delay_ms * NSEC_PER_MSEC);
	return nsecs_to_jiffies(lag);
}

static int disk_map(struct dm_target *ti, struct bio *bio)
{
	struct disk_io *io = dm_per_bio_data(bio, sizeof(*io));
	struct disk *disk = ti->private;

	io->disk = disk;
	io->flush_begun = 0;
	mutex_lock(&lock);
	if (kind_of(bio) == FLUSHES && !disk->ignore_flushes)
		io->flush_begun = medium_begin_flush(&disk->medium);
	if (bio_op(bio) == REQ_OP_WRITE && bio_sectors(bio)) {
		disk->backward_writes += bio->bi_iter.bi_sector < disk->last_write;
		disk->last_write = bio->bi_iter.bi_sector;
	}
	enqueue(io, bio, lag_jiffies(disk, bio));
	mutex_unlock(&lock);
	return DM_MAPIO_SUBMITTED;
}

static int start_failing(struct disk *disk, unsigned int argc, char **argv)
{
	u64 start = 0, sectors = U64_MAX;
	int kind, error = -EINVAL;

	if (argc != 1 &&
	    (argc != 3 || kstrtou64(argv[1], 10, &start) || kstrtou64(argv[2], 10, &sectors)))
		return -EINVAL;
	for (kind = 0; kind < KINDS; kind++) {
		if (strcmp(argv[0], "all") && strcmp(argv[0], kind_names[kind]))
			continue;
		disk->failing[kind].start = start;
		disk->failing[kind].end = start + sectors;
		error = 0;
	}
	return error;
}

static int obey(struct disk *disk, unsigned int argc, char **argv)
{
	if (!strcmp(argv[0], "fail"))
		return start_failing(disk, argc - 1, argv + 1);
	if (argc == 1 && !strcmp(argv[0], "heal")) {
		memset(disk->failing, 0, sizeof(disk->failing));
		return 0;
	}
	if (argc == 2 && !strcmp(argv[0], "delay"))
		return kstrtouint(argv[1], 10, &disk->delay_ms);
	if (argc == 2 && !strcmp(argv[0], "rate"))
		return kstrtouint(argv[1], 10, &disk->rate_kb);
	if (argc == 2 && !strcmp(argv[0], "ignore_flushes"))
		return kstrtouint(argv[1], 10, &disk->ignore_flushes);
	return -EINVAL;
}

static int disk_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
			unsigned int maxlen)
{
	int error;

	mutex_lock(&lock);
	error = obey(ti->private, argc, argv);
	mutex_unlock(&lock);
	return error;
}

static void disk_status(struct dm_target *ti, status_type_t type, unsigned int flags, char *result,
			unsigned int maxlen)
{
	const struct disk *disk = ti->private;

	if (type != STATUSTYPE_INFO) {
		scnprintf(result, maxlen, "%u", disk->medium.sector_size);
		return;
	}
	scnprintf(
		result, maxlen,
		"reads=%llu read_bytes=%llu writes=%llu write_bytes=%llu flushes=%llu errors=%llu dropped_sectors=%llu backward_writes=%llu",
		disk->requests[READS], disk->bytes[READS], disk->requests[WRITES],
		disk->bytes[WRITES], disk->requests[FLUSHES], disk->errors,
		disk->medium.dropped_sectors, disk->backward_writes);
}

static int disk_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	unsigned int sector_size;
	struct disk *disk;

	if (argc != 1 || kstrtouint(argv[0], 10, &sector_size) || ti->begin ||
	    (sector_size != 512 && sector_size != 4096)) {
		ti->error = "Expected: 0 <sectors> testdisk 512|4096";
		return -EINVAL;
	}
	disk = kzalloc(sizeof(*disk), GFP_KERNEL);
	if (!disk)
		return -ENOMEM;
	medium_init(&disk->medium, sector_size);
	INIT_LIST_HEAD(&disk->line);
	INIT_DELAYED_WORK(&disk->turn, serve_line);
	ti->private = disk;
	ti->per_io_data_size = sizeof(struct disk_io);
	ti->num_flush_bios = 1;
	ti->flush_supported = true;
	ti->num_discard_bios = 1;
	ti->discards_supported = true;
	mutex_lock(&lock);
	list_add_tail(&disk->link, &disks);
	mutex_unlock(&lock);
	return 0;
}

static void disk_dtr(struct dm_target *ti)
{
	struct disk *disk = ti->private;

	cancel_delayed_work_sync(&disk->turn);
	mutex_lock(&lock);
	list_del(&disk->link);
	if (list_empty(&disks)) {
		cut_in = 0;
		powered = 1;
	}
	mutex_unlock(&lock);
	medium_free(&disk->medium);
	kfree(disk);
}

static void disk_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	const struct disk *disk = ti->private;

	limits->logical_block_size = disk->medium.sector_size;
	limits->physical_block_size = disk->medium.sector_size;
	limits->io_min = disk->medium.sector_size;
	limits->discard_granularity = disk->medium.sector_size;
	limits->max_hw_discard_sectors = 1 << 22;
	limits->max_discard_sectors = 1 << 22;
}

/* There are none, but some kernels ask for I/O hints only if this exists. */
static int disk_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	return 0;
}

static struct target_type disk_target = {
	.name = "testdisk",
	.version = { 1, 0, 0 },
	.features = DM_TARGET_SINGLETON,
	.module = THIS_MODULE,
	.ctr = disk_ctr,
	.dtr = disk_dtr,
	.map = disk_map,
	.message = disk_message,
	.status = disk_status,
	.io_hints = disk_io_hints,
	.iterate_devices = disk_iterate_devices,
};

static int __init testdisk_init(void)
{
	int error;

	workqueue = alloc_workqueue("testdisk", WQ_MEM_RECLAIM | WQ_UNBOUND, 1);
	if (!workqueue)
		return -ENOMEM;
	error = dm_register_target(&disk_target);
	if (error)
		destroy_workqueue(workqueue);
	return error;
}

static void __exit testdisk_exit(void)
{
	dm_unregister_target(&disk_target);
	destroy_workqueue(workqueue);
}

module_init(testdisk_init);
module_exit(testdisk_exit);
MODULE_DESCRIPTION("A disk for tests that loses unflushed writes and fails on command");
MODULE_LICENSE("GPL");
