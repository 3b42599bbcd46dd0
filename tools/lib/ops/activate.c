// SPDX-License-Identifier: GPL-2.0
#include "ops/activate.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "blockdev/btrfs.h"
#include "blockdev/lvm.h"
#include "cache/md.h"
#include "cache/volume.h"
#include "registry/records.h"
#include "util/sibling.h"

#define WATCHER "gcache_watch"

static enum gc_error error_from_errno(int error)
{
	for (enum gc_error err = GC_OK + 1; err < GC_ERROR_COUNT; err++)
		if (gc_error_errno(err) == error)
			return err;
	return GC_OK;
}

static enum gc_error diagnose(struct device *ssd, struct device *origin)
{
	enum gc_error err = GC_OK;

	if (!device_open(ssd, DEVICE_EXCLUSIVE) && !device_open(origin, DEVICE_QUIET))
		err = ssd_try_origin(ssd, origin);
	device_close(origin);
	/* The kernel has its own errno for this, and does not refuse a clean cache for it. */
	return err == GC_ORIGIN_CHANGED ? GC_OK : err;
}

int activate_explain(const struct gc_super *super, struct device *ssd, struct device *origin,
		     int error)
{
	enum gc_error err = error_from_errno(error) ?: diagnose(ssd, origin);

	if (err == GC_ORIGIN_UNREADABLE || err == GC_ORIGIN_TOO_SMALL)
		cli_error("%s: %s", origin->path, gc_error_text(err));
	else if (err)
		ssd_explain(ssd, super, err);
	else
		cli_error("the kernel refused the cache: %s; its log (dmesg) says why",
			  strerror(-error));
	device_close(ssd);
	return -1;
}

void activate_finish(const char *name, const struct gc_super *super, dev_t origin)
{
	struct mapper_info info;

	/* The caller's report must be out before it drops its mark of an unfinished command. */
	setlinebuf(stdout);
	mapper_make_node(name);
	md_prepare(origin, super);
	btrfs_forget(origin);
	if (!mapper_status(name, &info, NULL, NULL))
		btrfs_scan(info.number);
	lvm_list_volumes();
}

int activate_cache(const char *name, const struct gc_super *super, struct device *ssd,
		   struct device *origin, bool accept_changed_origin)
{
	struct volume_table table = volume_cache_table(ssd->number, origin->number, origin->sectors,
						       super->uuid, accept_changed_origin);
	int error;

	cli_detail("table: 0 %llu %s %s", table.sectors, table.type, table.parameters);
	error = volume_create(name, super->uuid, &table, super->flags & GC_SUPER_READ_ONLY_ORIGIN);
	if (error)
		return activate_explain(super, ssd, origin, error);
	activate_finish(name, super, origin->number);
	return 0;
}

/* The volume's directory in sysfs lasts just as long as the volume, so the mark is a lock on it. */
static int open_watch_lock(dev_t volume)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/dev/block/%u:%u/dm", sysfs_root, major(volume),
		 minor(volume));
	return open(path, O_RDONLY | O_CLOEXEC);
}

void activate_mark_watched(dev_t volume)
{
	int lock = open_watch_lock(volume);

	if (lock >= 0)
		flock(lock, LOCK_SH | LOCK_NB);
}

static bool is_watched(const char *name)
{
	struct mapper_info info;
	int lock = mapper_status(name, &info, NULL, NULL) ? -1 : open_watch_lock(info.number);
	bool watched = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;

	if (lock >= 0)
		close(lock);
	return watched;
}

void activate_watcher(const char *name)
{
	if (!access("/run/systemd/system", F_OK) || records_lie_in_ram() || is_watched(name))
		return;
	if (!sibling_detach((const char *[]){ WATCHER, "--kernel-log", name, NULL }))
		cli_warn("cannot start " WATCHER
			 "; if the SSD fails, writes fail until 'gcache_ctl %s retire'",
			 name);
}
