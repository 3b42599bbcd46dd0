// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/gpucache, for people without root: device-mapper answers nobody else. A file in sysfs holds
 * only one page, and dm would remove it under us. docs/reference/target.md has the formats.
 */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "volume.h"

#define LINE_SIZE 8192

static struct proc_dir_entry *folder;

struct report {
	struct gc_status status;
	char line[LINE_SIZE];
};

static int print_status(struct gc_volume *volume, void *file)
{
	dev_t ssd = volume->bdev[GC_SSD]->bd_dev, origin = volume->bdev[GC_ORIGIN]->bd_dev;
	struct report *report = kmalloc(sizeof(*report), GFP_NOIO);

	if (!report)
		return -ENOMEM;
	gc_get_status(volume->cache, &report->status);
	gc_status_format(&report->status, report->line, sizeof(report->line));
	seq_printf(file, "%s %u:%u %u:%u %s\n", dm_device_name(volume->md), MAJOR(ssd), MINOR(ssd),
		   MAJOR(origin), MINOR(origin), report->line);
	kfree(report);
	return 0;
}

static int print_jobs(struct gc_volume *volume, void *file)
{
	for (u32 slot = 0; slot < GC_JOB_SLOTS; slot++) {
		struct gc_job_counts counts;
		u64 cgroup = gc_jobs_read(&volume->jobs, slot, &counts);

		if (counts.reads || counts.writes)
			seq_printf(file, "%s %llu %llu %llu %llu %llu %llu %llu\n",
				   dm_device_name(volume->md), cgroup, counts.reads, counts.hits,
				   counts.read_sectors << SECTOR_SHIFT,
				   counts.hit_sectors << SECTOR_SHIFT, counts.writes,
				   counts.write_sectors << SECTOR_SHIFT);
	}
	return 0;
}

static int show_status(struct seq_file *file, void *unused)
{
	return gc_volumes_visit(print_status, file);
}

static int show_jobs(struct seq_file *file, void *unused)
{
	return gc_volumes_visit(print_jobs, file);
}

int gc_proc_init(void)
{
	folder = proc_mkdir("gpucache", NULL);
	if (folder && proc_create_single("status", 0444, folder, show_status) &&
	    proc_create_single("jobs", 0444, folder, show_jobs))
		return 0;
	gc_proc_exit();
	return -ENOMEM;
}

void gc_proc_exit(void)
{
	proc_remove(folder);
}
