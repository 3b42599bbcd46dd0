// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a RAM disk the timing of a hard disk or of an NVMe SSD.
 *
 * Table: <start> <length> model <device> hdd|ssd
 * Status: <reads> <sectors read> <writes> <sectors written> <flushes and FUA writes>
 *
 * Data moves at once; only the completion waits, and comes from a timer interrupt.
 */
#include <linux/device-mapper.h>
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/version.h>

/* 7200 rpm, 170 MB/s, no write cache. The device, however small, spans the whole stroke. */
#define HDD_NS_PER_SECTOR 3012
#define HDD_HALF_TURN_NS 4170000
#define HDD_SETTLE_NS 1000000
#define HDD_FULL_STROKE_NS 14000000
#define HDD_SORT_WINDOW 64
#define HDD_DEADLINE_NS 500000000

/* A consumer drive: 2.5 GB/s read, 1.5 GB/s write, a volatile write cache. */
#define SSD_READ_NS_PER_SECTOR 205
#define SSD_WRITE_NS_PER_SECTOR 341
#define SSD_READ_LATENCY_NS 80000
#define SSD_WRITE_LATENCY_NS 20000
#define SSD_FLUSH_NS 1000000

struct model {
	struct dm_dev *dev;
	sector_t length;
	bool is_hdd;
	spinlock_t lock;
	struct list_head waiting;
	bool arm_busy;
	sector_t arm;
	u64 bus_free_at;
	u64 ios[2], sectors[2], flushes;
};

struct model_io {
	struct model *model;
	struct list_head link;
	struct hrtimer timer;
	sector_t start;
	unsigned int sectors;
	bool write, flush, timed;
	u64 arrived;
};

static void finish_at(struct model_io *io, u64 when)
{
	hrtimer_start(&io->timer, ns_to_ktime(when), HRTIMER_MODE_ABS);
}

static u64 positioning_ns(const struct model *m, sector_t to)
{
	u64 distance = to > m->arm ? to - m->arm : m->arm - to;
	u64 seek =
		HDD_SETTLE_NS + HDD_HALF_TURN_NS +
		(u64)HDD_FULL_STROKE_NS * int_sqrt64(div64_u64(distance << 20, m->length)) / 1024;

	return to >= m->arm ? min(seek, distance * HDD_NS_PER_SECTOR) : seek;
}

static void hdd_start_next(struct model *m, u64 now)
{
	struct model_io *io, *best = list_first_entry_or_null(&m->waiting, struct model_io, link);
	u64 cost;
	int seen = 0;

	m->arm_busy = best;
	if (!best)
		return;
	cost = positioning_ns(m, best->start);
	if (now < best->arrived + HDD_DEADLINE_NS) {
		list_for_each_entry(io, &m->waiting, link) {
			if (!cost || ++seen > HDD_SORT_WINDOW)
				break;
			if (positioning_ns(m, io->start) < cost) {
				best = io;
				cost = positioning_ns(m, io->start);
			}
		}
	}
	list_del(&best->link);
	m->arm = best->start + best->sectors;
	finish_at(best, now + cost + (u64)best->sectors * HDD_NS_PER_SECTOR);
}

static void ssd_start(struct model *m, struct model_io *io)
{
	u64 per_sector = io->write ? SSD_WRITE_NS_PER_SECTOR : SSD_READ_NS_PER_SECTOR;
	u64 latency = io->write ? SSD_WRITE_LATENCY_NS : SSD_READ_LATENCY_NS;

	m->bus_free_at = max(m->bus_free_at, io->arrived) + io->sectors * per_sector;
	finish_at(io, m->bus_free_at + (io->flush ? SSD_FLUSH_NS : latency));
}

static enum hrtimer_restart io_due(struct hrtimer *timer)
{
	struct model_io *io = container_of(timer, struct model_io, timer);
	struct model *m = io->model;

	if (m->is_hdd) {
		spin_lock(&m->lock);
		hdd_start_next(m, hrtimer_get_expires(timer));
		spin_unlock(&m->lock);
	}
	bio_endio(dm_bio_from_per_bio_data(io, sizeof(*io)));
	return HRTIMER_NORESTART;
}

static int model_map(struct dm_target *ti, struct bio *bio)
{
	struct model *m = ti->private;
	struct model_io *io = dm_per_bio_data(bio, sizeof(*io));

	io->model = m;
	io->start = dm_target_offset(ti, bio->bi_iter.bi_sector);
	io->sectors = bio_sectors(bio);
	io->write = op_is_write(bio_op(bio));
	io->flush = op_is_flush(bio->bi_opf);
	io->timed = false;
	bio_set_dev(bio, m->dev->bdev);
	if (io->sectors)
		bio->bi_iter.bi_sector = io->start;
	return DM_MAPIO_REMAPPED;
}

static int model_end_io(struct dm_target *ti, struct bio *bio, blk_status_t *error)
{
	struct model *m = ti->private;
	struct model_io *io = dm_per_bio_data(bio, sizeof(*io));
	unsigned long flags;

	if (io->timed || (m->is_hdd && !io->sectors))
		return DM_ENDIO_DONE;
	io->timed = true;
	io->arrived = ktime_get_ns();
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(&io->timer, io_due, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
#else
	hrtimer_init(&io->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
	io->timer.function = io_due;
#endif

	spin_lock_irqsave(&m->lock, flags);
	m->ios[io->write] += !!io->sectors;
	m->sectors[io->write] += io->sectors;
	m->flushes += io->flush;
	if (m->is_hdd) {
		list_add_tail(&io->link, &m->waiting);
		if (!m->arm_busy)
			hdd_start_next(m, io->arrived);
	} else {
		ssd_start(m, io);
	}
	spin_unlock_irqrestore(&m->lock, flags);
	return DM_ENDIO_INCOMPLETE;
}

static int model_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	struct model *m;
	int r;

	if (argc != 2 || (strcmp(argv[1], "hdd") && strcmp(argv[1], "ssd"))) {
		ti->error = "Expected <device> hdd|ssd";
		return -EINVAL;
	}
	m = kzalloc(sizeof(*m), GFP_KERNEL);
	if (!m)
		return -ENOMEM;
	r = dm_get_device(ti, argv[0], dm_table_get_mode(ti->table), &m->dev);
	if (r) {
		kfree(m);
		return r;
	}
	m->length = ti->len;
	m->is_hdd = !strcmp(argv[1], "hdd");
	spin_lock_init(&m->lock);
	INIT_LIST_HEAD(&m->waiting);
	ti->private = m;
	ti->per_io_data_size = sizeof(struct model_io);
	ti->num_flush_bios = 1;
	ti->flush_supported = true;
	return 0;
}

static void model_dtr(struct dm_target *ti)
{
	struct model *m = ti->private;

	dm_put_device(ti, m->dev);
	kfree(m);
}

static void model_status(struct dm_target *ti, status_type_t type, unsigned int flags, char *result,
			 unsigned int maxlen)
{
	struct model *m = ti->private;

	if (type == STATUSTYPE_INFO)
		scnprintf(result, maxlen, "%llu %llu %llu %llu %llu", m->ios[0], m->sectors[0],
			  m->ios[1], m->sectors[1], m->flushes);
	else
		scnprintf(result, maxlen, "%s %s", m->dev->name, m->is_hdd ? "hdd" : "ssd");
}

static int model_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data)
{
	struct model *m = ti->private;

	return fn(ti, m->dev, 0, ti->len, data);
}

static struct target_type model_target = {
	.name = "model",
	.version = { 1, 0, 0 },
	.module = THIS_MODULE,
	.ctr = model_ctr,
	.dtr = model_dtr,
	.map = model_map,
	.end_io = model_end_io,
	.status = model_status,
	.iterate_devices = model_iterate_devices,
};

static int __init model_init(void)
{
	return dm_register_target(&model_target);
}

static void __exit model_exit(void)
{
	dm_unregister_target(&model_target);
}

module_init(model_init);
module_exit(model_exit);
MODULE_DESCRIPTION("Disk timing model for benchmarks");
MODULE_LICENSE("GPL");
